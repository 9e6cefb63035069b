-- Prints the shape of a result as TypeScript, for checking the dashboard's pages.
local tables = require "bench.util.tables"
local validate = require "bench.core.validate"

---@param kind string
---@return string
local function spelt(kind)
  return (
    kind
      :gsub("bench%.", "")
      :gsub("integer", "number")
      :gsub("^table$", "table<string, unknown>")
      :gsub("table<", "Record<")
  )
end

print "declare namespace bench {"
for name, kind in tables.sorted(validate.aliases) do
  print(("type %s = %s;"):format(spelt(name), spelt(kind)))
end
for name, fields in tables.sorted(validate.classes) do
  print(("interface %s {"):format(spelt(name)))
  for _, field in ipairs(fields) do
    print(("  %s%s: %s;"):format(field.name, field.optional and "?" or "", spelt(field.type)))
  end
  print "}"
end
print "}"

-- Pieces of Markdown in which a user's words stay text.
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.markdown
local markdown = {}

---A code span, in which no markup, HTML, mention or link is live. Only a table's pipes are read
---before it is.
---@param words string
---@param in_table? boolean
---@return string
function markdown.code(words, in_table)
  words = text.shorten(words, in_table and 300 or 1000)
  if not words:find "%S" then
    return ""
  end
  local fence = "`"
  while words:find(fence, 1, true) do
    fence = fence .. "`"
  end
  -- Renderers disagree on whether a backslash before an escaped pipe escapes the escape.
  words = in_table and words:gsub("\\|", "\\ |"):gsub("|", "\\|") or words
  local space = (#fence > 1 or words:find "\\$") and " " or ""
  return fence .. space .. words .. space .. fence
end

---Running text that may hold a user's words.
---@param words string
---@return string
function markdown.plain(words)
  words = text
    .shorten(words, 500)
    :gsub("[\\`*_%[%]|~$!]", "\\%0")
    :gsub("[<>&]", { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;" })
  -- A zero-width space keeps a mention, a reference or an address from becoming a link.
  return (words:gsub("[@#]", "%0&#8203;"):gsub("://", ":&#8203;//"):gsub("([Ww][Ww][Ww])%.", "%1&#8203;."))
end

---A paragraph. At the start of a line, a slash would be a command to GitLab, and a dash a list.
---@param words string
---@return string
function markdown.line(words)
  return (words:find "^%w" and "" or "&#8203;") .. markdown.plain(words) .. "\n"
end

---@param header string[]
---@param sides string "l" or "r" for each column
---@param rows string[][]
---@return string
function markdown.table(header, sides, rows)
  local rule = {}
  for side in sides:gmatch "." do
    rule[#rule + 1] = side == "r" and "---:" or "---"
  end
  return table.concat(tables.map(tables.extend({ header, rule }, rows), function(cells)
    return "| " .. table.concat(cells, " | ") .. " |\n"
  end))
end

return markdown

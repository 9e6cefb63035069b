-- The files that workloads left for people. Each is artifacts/FOLDER/NAME in the store.
local errors = require "bench.util.errors"
local fs = require "bench.fs"

local artifacts = {}

---A result may come from anywhere, so its paths are not trusted, and no link is followed.
---@param folder string a store, or an output folder
---@param path string as a result has it
---@return string? file
function artifacts.find(folder, path)
  local is_plain = path:find "^artifacts/[^/.%z][^/%z]*/[^/%z]+$"
  local parent, file =
    is_plain and fs.lstat(fs.parent(folder .. "/" .. path)), is_plain and fs.lstat(folder .. "/" .. path)
  return parent and parent.type == "folder" and file and file.type == "file" and folder .. "/" .. path or nil
end

---@param owners { artifacts?: string[] }[] cases, or explanations
---@param from string
---@param to string
function artifacts.copy(owners, from, to)
  for _, owner in ipairs(owners) do
    for _, path in ipairs(owner.artifacts or {}) do
      if artifacts.find(from, path) and not fs.exists(to .. "/" .. path) then
        errors.must(fs.copy(from .. "/" .. path, to .. "/" .. path))
      end
    end
  end
end

return artifacts

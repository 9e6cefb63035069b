-- `--output-dir`: a folder for each commit, with its JSON, Markdown, logs and artifacts.
local artifacts = require "bench.store.artifacts"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local output_dirs = {}

---@param folder string
---@param report bench.Report
function output_dirs.write(folder, report)
  errors.must(fs.write(folder .. "/report.json", report:render "json"))
  errors.must(fs.write(folder .. "/report.md", report:render("markdown", { limit = math.huge })))
end

---@param head bench.Result
---@return string name of its folder
local function folder_of(head)
  local variant = head.variant ~= "default" and "-" .. head.variant or ""
  return text.file_name(head.commit or head.project) .. (head.dirty and "-dirty" or "") .. variant:gsub("[^%w_.-]", "_")
end

---@param output_dir string
---@param report bench.Report
---@param store_dir string
function output_dirs.write_commits(output_dir, report, store_dir)
  for _, head in ipairs(report:heads()) do
    local own, folder = report:about(head), output_dir .. "/" .. folder_of(head)
    output_dirs.write(folder, own)
    local logs = { head.failure and head.failure.log or head.build_log }
    for _, log in ipairs(tables.extend(logs, tables.pluck(tables.pluck(head.cases, "failure"), "log"))) do
      if fs.exists(log) then
        errors.must(fs.copy(log, ("%s/logs/%s"):format(folder, log == head.build_log and "build.log" or fs.name(log))))
      end
    end
    artifacts.copy(tables.flatten(head.cases, own:explanations()), store_dir, folder)
  end
end

---Brings along the artifacts that an output folder holds for a result.
---@param subject bench.Result
---@param output_dir string the whole, or one commit's
---@param store_dir string
function output_dirs.take_artifacts(subject, output_dir, store_dir)
  artifacts.copy(subject.cases, output_dir, store_dir)
  artifacts.copy(subject.cases, output_dir .. "/" .. folder_of(subject), store_dir)
end

return output_dirs

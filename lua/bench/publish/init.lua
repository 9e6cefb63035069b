-- Calls publishers.
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local sandbox = require "bench.sandbox"
local secrets = require "bench.util.secrets"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local publish = {}

---@class bench.Publisher
---@field name string
---@field send fun(report: bench.Report, options: table, context: bench.PublishContext): string? returns a problem
---@field options? table<string, "string"|"number"|"boolean"|"function"|"table"> what it takes; anything by default
---@field required? string[] options
---@field token_env? string the variable with its token, unless the recipe names another
---@field each? boolean it gets a report for each result, not one for the run
---@field comments? boolean it keeps one comment up to date, and sees to only_interesting itself
---@field findings? boolean it gets no results, but each finding whenever that has changed
---@field ancestry? boolean its context tells where the head lay in the repository
---@field restore? fun(options: table, context: bench.PublishContext): string[] files with results that the store lacks
---@field exchange? fun(acceptances: bench.Acceptance[], options: table, context: bench.PublishContext): bench.Acceptance[] takes these, and gives its own

---@class bench.PublishContext
---@field project? string whose acceptances are exchanged
---@field store_dir string
---@field recipe_dir string
---@field token? string
---@field pull_request? integer
---@field force? boolean
---@field ancestry? bench.Ancestry of the last head, if the publisher asks for it
---@field has_result fun(id: string): boolean
---@field artifact fun(path: string): string? the file of an artifact that a case names
---@field acceptances fun(): table[]
---@field findings_on fun(heads: bench.Result[]): bench.Finding[] those that rest on one of them
---@field footprints_with fun(files: string[]): bench.StoredFootprint[], bench.FootprintPart[] the store's, once it has those of the files
---@field write_site fun(files: string[], folder: string) the dashboard of some result files

---@param publication bench.Publication
---@param context bench.PublishContext
---@return bench.PublishContext
local function with_token(publication, context)
  local variable = publication.options.token_env
  return tables.merge(context, { token = variable and secrets.read(variable) })
end

---@param publication bench.Publication
---@param report bench.Report
---@param context bench.PublishContext
---@return string? problem
function publish.send(publication, report, context)
  local publisher, options = publication.publisher, publication.options
  if options.only_interesting and not publisher.comments and not publisher.findings and not report:has_news() then
    return nil
  end
  local ok, returned = sandbox.outside(errors.try, publisher.send, report, options, with_token(publication, context))
  local problem = not ok and returned.message or type(returned) == "string" and returned
  return problem and text.redact(problem) or nil
end

---@param publication bench.Publication
---@param context bench.PublishContext
---@return string[]? files with results that the store lacks
---@return string? problem
function publish.restore(publication, context)
  local publisher = publication.publisher
  local restore = publisher.restore --[[@as function]]
  local ok, files = sandbox.outside(errors.try, restore, publication.options, with_token(publication, context))
  if not ok then
    return nil, text.redact(files.message)
  elseif files ~= nil and not tables.is_list(files) then
    plugins.reject("publisher", publisher, restore, "must restore a list of files, not %s", check.shown(files))
  end
  return files or {}
end

---@param publication bench.Publication
---@param own bench.Acceptance[] to give it
---@param context bench.PublishContext
---@return bench.Acceptance[]? theirs
---@return string? problem
function publish.exchange(publication, own, context)
  local exchange = publication.publisher.exchange --[[@as function]]
  local ok, theirs = sandbox.outside(errors.try, exchange, own, publication.options, with_token(publication, context))
  if not ok then
    return nil, text.redact(theirs.message)
  end
  local document = { results = {}, acceptances = theirs or {} }
  local path, problem = result.validate(document)
  return not path and document.acceptances or nil, path and ("%s: %s"):format(path, problem)
end

return publish

-- Keeps one issue for a finding, on any forge. A marker in the issue's text says which finding it is,
-- and in which state bench last left it.
local dates = require "bench.util.dates"
local findings = require "bench.report.findings"
local forge = require "bench.publish.forge"
local http = require "bench.http"
local result = require "bench.core.result"
local text = require "bench.util.text"

---@class bench.issue
local issue = {}

---@class bench.IssueChange
---@field title string
---@field body string
---@field state? "open"|"closed" if that is to change
---@field is_fixed boolean

---@class bench.Tracker: bench.Account
---@field list fun(since: string): string the URL of all issues that changed after a date
---@field text fun(item: table): any an issue's text; nil for whatever else is in the list
---@field create fun(change: bench.IssueChange): bench.Request
---@field update fun(item: table, change: bench.IssueChange): bench.Request

local DAY = 86400

---@param finding bench.Finding
---@return string title in which nothing is a mention or a reference
local function title_of(finding)
  local place = finding.commit and "in " .. result.short_commit(finding.commit) or "within " .. findings.place(finding)
  local title = ("%s: regression %s: %s"):format(text.shorten(finding.project, 40), place, findings.worst(finding))
  return text.shorten((title:gsub("[@#]", "%0\u{200b}")), 240)
end

---@param tracker bench.Tracker
---@param finding bench.Finding
---@param options { mention?: string }
---@return string? problem
function issue.keep(tracker, finding, options)
  local marker, is_open = ("<!-- bench finding %s "):format(finding.id), finding.state == "open"
  local mention = options.mention and "\ncc " .. options.mention .. "\n" or ""
  local body = ("%s%s -->\n%s%s"):format(marker, finding.state, findings.markdown(finding), mention)
  -- A new store finds it again on a later day. But no issue is older than the commits, unless their dates are wrong.
  local found_at = math.min(dates.parse(finding.date) or 0, dates.parse(finding.moments[1].date) or 0)
  local since = dates.format(found_at <= os.time() and math.max(found_at - DAY, DAY) or DAY)
  -- Each attempt looks again, since a post whose answer was lost may have arrived.
  local _, problem = http.retry(function()
    local own, failure = forge.find_own(tracker, tracker.list(since), function(item)
      return type(tracker.text(item)) == "string" and tracker.text(item):sub(1, #marker) == marker
    end)
    local change, request = { title = title_of(finding), body = body, is_fixed = finding.state == "fixed" }, nil
    if failure then
      return failure[1], failure[2], failure[3]
    elseif own and text.trim((tracker.text(own):gsub("\r\n", "\n"))) ~= text.trim(body) then
      -- Only a change of the finding's state opens or closes it, so one that a person closed stays closed.
      local was_open = tracker.text(own):match("^%a+", #marker + 1) == "open"
      change.state = was_open ~= is_open and (is_open and "open" or "closed") or nil
      request = tracker.update(own, change)
    elseif not own and is_open then
      request = tracker.create(change)
    end
    if request then
      request.headers = tracker.headers
      return http.request(request)
    end
  end)
  return problem
end

return issue

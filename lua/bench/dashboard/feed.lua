-- The latest findings, as an Atom feed (RFC 4287).
local finding_words = require "bench.report.findings"
local names = require "bench.dashboard.names"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local feed = {}

feed.PATH, feed.TYPE = "feed.xml", "application/atom+xml; charset=utf-8"

local MOST_ENTRIES = 100
-- An entry stays when its regression is dealt with, and says so.
local TITLES = { open = "Regressed", changed = "Changed", accepted = "Accepted", fixed = "Fixed" }

local ENTRY = [[
<entry><id>%s</id><title>%s</title><published>%s</published><updated>%s</updated>
<link href="index.html#/finding/%s"/><category term="%s"/>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><pre>%s</pre></div></content></entry>
]]

local FEED = [[
<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>%s</id><title>%s</title><updated>%s</updated><author><name>bench</name></author><link href="index.html"/>
%s</feed>
]]

---@class bench.FeedEntry
---@field updated string
---@field xml string

---@param name string
---@return string urn that stays the same, wherever the site is
local function urn_of(name)
  local parts = { text.sha256(name):match "^(........)(....)(...)(...)(............)" }
  return ("urn:uuid:%s-%s-8%s-8%s-%s"):format(table.unpack(parts))
end

---@generic T
---@param list T[]
---@param key_of fun(item: T): string
---@return T[]
local function latest(list, key_of)
  table.sort(list, function(a, b)
    return key_of(a) > key_of(b)
  end)
  return tables.slice(list, 1, MOST_ENTRIES)
end

---@param finding bench.Finding
---@return string date
local function updated(finding)
  return finding.accepted or finding.date
end

---@param findings bench.Finding[]
---@return bench.FeedEntry[]
function feed.entries(findings)
  local told = tables.filter(findings, function(finding)
    return TITLES[finding.state]
  end)
  told = latest(told, function(finding)
    return updated(finding) .. finding.id
  end)
  return tables.map(told, function(finding)
    local name, worst = names.finding(finding), finding_words.worst(finding)
    local title = ("%s: %s: %s, in %s"):format(
      TITLES[finding.state],
      finding.project,
      worst,
      finding_words.place(finding)
    )
    local xml = ENTRY:format(
      urn_of(name),
      text.escape_xml(title),
      finding.date,
      updated(finding),
      name,
      finding.state,
      text.escape_xml(finding_words.text(finding, {}))
    )
    return { updated = updated(finding), xml = xml }
  end)
end

---@param overviews bench.Overview[]
---@param project? string the only one
---@return string xml
function feed.of(overviews, project)
  local all = {}
  for _, overview in ipairs(overviews) do
    tables.extend(all, overview.feed)
  end
  local entries = latest(all, function(entry)
    return entry.updated .. entry.xml:sub(1, 60)
  end)
  local title = "bench: findings" .. (project and " in " .. project or "")
  local date = entries[1] and entries[1].updated or "1970-01-01T00:00:00Z"
  return FEED:format(urn_of(title), text.escape_xml(title), date, table.concat(tables.pluck(entries, "xml")))
end

return feed

-- Shortens a case's name for a report. A suite's names begin alike, and differ in the middle or at the end.
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local case_names = {}

---@param name string
---@return string[] words each with the punctuation that follows it
local function words_of(name)
  local words = { name:match "^[^%w_\128-\255]+" }
  for word in name:gmatch "[%w_\128-\255]+[^%w_\128-\255]*" do
    table.insert(words, word)
  end
  return words
end

---@param words string[]
---@param is_kept table<integer, boolean>
---@return string
local function spelt(words, is_kept)
  local parts = {}
  for index, word in ipairs(words) do
    if is_kept[index] then
      table.insert(parts, word)
    elseif index == 1 or is_kept[index - 1] then
      table.insert(parts, "…")
    end
  end
  return table.concat(parts)
end

---@param words string[]
---@param neighbours string[]
---@return integer[] places of the words, the most telling first
local function by_importance(words, neighbours)
  local places, last_of_stem = {}, #words
  for _, neighbour in ipairs(neighbours) do
    local others, place = words_of(neighbour), 1
    while words[place] and words[place] == others[place] do
      place = place + 1
    end
    tables.append(places, words[place] and place)
  end
  table.sort(places, function(a, b)
    return a > b -- the nearest neighbour's first
  end)
  for place = #words, 1, -1 do
    last_of_stem = words[place]:find("[", 1, true) and place or last_of_stem
  end
  table.insert(places, last_of_stem)
  -- The parameters from both ends, and then the path backwards.
  for step = 0, #words - last_of_stem - 1 do
    table.insert(places, step % 2 == 0 and #words - step // 2 or last_of_stem + 1 + step // 2)
  end
  for place = last_of_stem - 1, 1, -1 do
    table.insert(places, place)
  end
  return places
end

---@param name string
---@param width integer
---@param neighbours? string[] names from which it must still differ
---@return string
function case_names.shorten(name, width, neighbours)
  name = text.one_line(name)
  if utf8.len(name) <= width then
    return name
  end
  local words, is_kept = words_of(name), {}
  for _, place in ipairs(by_importance(words, neighbours or {})) do
    if next(is_kept) and utf8.len(spelt(words, tables.merge(is_kept, { [place] = true }))) > width then
      break
    end
    is_kept[place] = true
  end
  return text.shorten(spelt(words, is_kept), width)
end

return case_names

-- A differential flame graph, as one page that needs nothing else.
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local THINNEST, DEEPEST = 0.002, 200 -- of the whole; frames

local PAGE = [[
<!doctype html>
<html lang="en"><meta charset="utf-8"><title>%s</title>
<style>
:root { color-scheme: light dark; --page: light-dark(#fff, #1c2128) }
body { font: 13px sans-serif; margin: 0; padding: 0.2em 1em 1em; color: light-dark(#111, #e4e8ee); background: var(--page) }
h1, h2 { font-size: 1.1em }
.frame { min-width: 0 }
.callees { display: flex }
.frame > button { display: block; width: 100%%; height: 20px; padding: 0 2px; border: 1px solid var(--page); overflow: hidden;
  font: inherit; color: inherit; text-align: left; white-space: nowrap; cursor: pointer }
.frame.zoomed { width: 100%% !important }
.callees:has(> .zoomed) > :not(.zoomed) { display: none }
</style>
<h1>%s</h1>
<p>Callers are above what they call. Red takes more in the head than in the base, and blue less; the colour is of a
function's own part. Point at a frame for its figures, and click it to zoom.</p>
<h2>As wide as in the head</h2>
%s
<h2>As wide as in the base</h2>
%s
<script>
// A page that embeds this one passes its theme and the zoom in the address, and hears of the zoom and the height.
const frames = [...document.querySelectorAll(".frame")], given = new URLSearchParams(location.hash.slice(1));
let zoom = Number(given.get("zoom") ?? -1);
function draw() {
  for (const frame of frames) frame.classList.toggle("zoomed", frame.contains(frames[zoom] ?? null));
  parent.postMessage({ zoom, height: document.body.offsetHeight }, "*");
}
document.documentElement.style.colorScheme = given.get("theme") ?? "";
addEventListener("click", (event) => {
  zoom = frames.indexOf(event.target.closest(".frame"));
  draw();
});
new ResizeObserver(draw).observe(document.body);
draw();
</script>
]]

---@class bench.FlameNode
---@field name string
---@field base number with its callees
---@field head number
---@field own number its own difference
---@field callees table<string, bench.FlameNode>

---@param name string
---@return bench.FlameNode
local function new_node(name)
  return { name = name, base = 0, head = 0, own = 0, callees = {} }
end

---@param sides { base: bench.Profile, head: bench.Profile }
---@param functions bench.Function[]
---@return bench.FlameNode root
---@return number largest own difference
local function tree_of(sides, functions)
  local root, leaves, largest = new_node "all", {}, 0
  for side, sign in pairs { base = -1, head = 1 } do
    for stack, weight in pairs(sides[side]) do
      local node = root
      root[side] = root[side] + weight
      for depth = 1, math.min(#stack, DEEPEST) do
        local name = functions[stack[depth]].name
        node.callees[name] = node.callees[name] or new_node(name)
        node = node.callees[name]
        node[side] = node[side] + weight
      end
      node.own, leaves[node] = node.own + sign * weight, true
    end
  end
  for node in pairs(leaves) do
    largest = math.max(largest, math.abs(node.own))
  end
  return root, largest
end

---@param title string
---@param sides { base: bench.Profile, head: bench.Profile }
---@param functions bench.Function[]
---@param unit string
---@return string html
local function flame_graph(title, sides, functions, unit)
  local root, largest = tree_of(sides, functions)
  ---@param node bench.FlameNode
  ---@param side "base"|"head"
  ---@param room number the weight of its caller
  ---@return string
  local function draw(node, side, room)
    local callees = tables.map(tables.keys(node.callees), function(name)
      local callee = node.callees[name]
      return callee[side] > 0 and callee[side] >= root[side] * THINNEST and draw(callee, side, node[side]) or nil
    end)
    local strength = largest > 0 and math.abs(node.own) / largest or 0
    local tint = ("%d,%.0f%%"):format(node.own > 0 and 0 or 215, math.sqrt(strength) * 90)
    local colour = ("light-dark(hsl(%s,%.0f%%),hsl(%s,%.0f%%))"):format(
      tint,
      88 - 20 * strength,
      tint,
      24 + 12 * strength
    )
    local figures = ("%s: %s → %s; its own part %s"):format(
      node.name,
      units.format(node.base, unit),
      units.format(node.head, unit),
      units.difference(node.own, unit)
    )
    local frame =
      '<div class="frame" style="width:%.3f%%"><button style="background:%s" title="%s">%s</button><div class="callees">%s</div></div>\n'
    return frame:format(
      room > 0 and node[side] / room * 100 or 100,
      colour,
      text.escape_xml(figures),
      text.escape_xml(node.name),
      table.concat(callees)
    )
  end
  local heading = text.escape_xml(title)
  return PAGE:format(heading, heading, draw(root, "head", root.head), draw(root, "base", root.base))
end

return flame_graph

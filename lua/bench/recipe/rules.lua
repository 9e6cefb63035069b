-- Gathers the rules of a command, in the order in which they override each other.
local check = require "bench.core.check"
local log = require "bench.util.log"
local recipes = require "bench.recipe"
local system = require "bench.host.system"
local tables = require "bench.util.tables"

local rules = {}

---The defaults, then the recipe's rules, then those of the command line.
---@param recipe? bench.Recipe
---@param options { rules?: string[], set?: table, threshold?: bench.Amount }
---@return bench.Rule[]
function rules.of(recipe, options)
  local own = tables.extend({}, recipe and recipe.rules)
  for _, path in tables.each(options.rules) do
    tables.extend(own, recipes.load(path, options.set).rules)
  end
  tables.append(own, options.threshold and { threshold = options.threshold })
  local folder = recipes.require_from(nil)
  -- Loaded last, since a user's file may replace a plugin that they name.
  local defaults = recipes.load(system.prefix .. "/share/bench/lua/default_rules.lua").rules
  for _, rule in ipairs(defaults) do
    rule.default = true
  end
  recipes.require_from(recipe and recipe.dir or folder)
  return tables.extend(defaults, own)
end

---A rule that applies to nothing is most likely misspelt, and would never fire.
---@param list bench.Rule[]
---@param used table<bench.Rule, boolean>
function rules.warn_of_unused(list, used)
  for _, rule in ipairs(list) do
    if not rule.default and rule.where and not used[rule] and not rule.ignore and not rule.when then
      log.warn("%s: this rule applies to no case and metric here", check.position(rule.where))
    end
  end
end

return rules

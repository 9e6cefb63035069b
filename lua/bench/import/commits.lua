-- What the repository at hand knows of the commits that files name. Only that can tell a commit from a range.
local lookup = require "bench.store.lookup"

local MOST_STRANGERS = 20 -- commits in a row, after which the files are taken to be of another project

---@param store bench.Store
---@return fun(subject: bench.Result) describe
local function describer(store)
  local repository, strangers = nil, 0
  return function(subject)
    local name = subject.commit or ""
    local sha
    if subject.position or #name < 7 or name:find "%X" or strangers >= MOST_STRANGERS then
      return
    elseif repository then
      sha = repository:resolve(name)
    else
      repository, sha = lookup.commit(store, name)
      strangers = sha and 0 or strangers + 1
    end
    if repository and sha then
      subject.commit_info, subject.position = repository:commit(sha), repository:position(sha)
    end
  end
end

return describer

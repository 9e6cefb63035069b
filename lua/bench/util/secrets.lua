-- Tokens, and passwords in URLs. Builds and workloads do not inherit the tokens, and no text shows either.
local secrets = {}

---@type table<string, boolean>
secrets.names = { GITHUB_TOKEN = true, GITLAB_TOKEN = true, MEMORY_TRACKER_TOKEN = true, BENCH_TOKEN = true }

local SHORTEST = 6 -- hiding "1" everywhere would garble every number

local IS_SECRET_PARAMETER = {}
for name in ("password passwd pwd secret token access_token private_token api_key apikey sig signature"):gmatch "%S+" do
  IS_SECRET_PARAMETER[name] = true
end

---@param name string
---@return string? value
function secrets.read(name)
  secrets.names[name] = true
  return (os.getenv(name) or ""):match "%S.*%S" -- a pasted token often ends with a line break
end

---@return string[] tokens that are set
local function tokens()
  local found = {}
  for name in pairs(secrets.names) do
    local token = secrets.read(name)
    found[#found + 1] = token and #token >= SHORTEST and not tonumber(token) and token or nil
  end
  return found
end

---Over HTTP the name can be a token too. Elsewhere it is needed, as in ssh://git@host.
---@param scheme string
---@param rest string all up to the next space or quote
---@return string rest
local function without_password(scheme, rest)
  local login, place = rest:match "^([^/]*)@(.*)$"
  if not login and not rest:find "^[^/]*:%d+/" then -- people do not escape a "/" in a password
    login, place = rest:match "^([^/:]*:[^@]+)@(.*)$"
  end
  if login then
    local name = not scheme:lower():find "https?$" and login:match "^[^:]+"
    rest = (name and name .. "@" or "") .. place
  end
  return (
    rest:gsub("([?&;])([%a_]+)=([^&;#,%]]+)", function(mark, name)
      return IS_SECRET_PARAMETER[name:lower()] and mark .. name .. "=***" or nil
    end)
  )
end

---@param value string
---@param known string[] the tokens
---@return string
local function hide(value, known)
  for _, token in ipairs(known) do
    if value:find(token, 1, true) then
      value = value:gsub(token:gsub("%p", "%%%0"), "***")
    end
  end
  local pieces, at = {}, 1
  local mark = value:find("://", 1, true)
  while mark do
    -- One URL can follow another with no space between them.
    local following = value:find("://", mark + 3, true)
    local rest = value:sub(mark + 3, (following or 0) - 1):match '^[^%s"<>\\]*'
    pieces[#pieces + 1] = value:sub(at, mark + 2)
    pieces[#pieces + 1] = without_password(value:sub(math.max(mark - 5, 1), mark - 1), rest)
    at, mark = mark + 3 + #rest, following
  end
  return pieces[1] and table.concat(pieces) .. value:sub(at) or value
end

---It is safe on JSON too, since it changes nothing but the inside of strings.
---@param value string
---@return string
function secrets.hide(value)
  return hide(value, tokens())
end

---@param values any[] their strings lose their secrets
---@param count integer of them, of which some may be nil
function secrets.hide_each(values, count)
  local known = tokens()
  for index = 1, count do
    local value = values[index]
    if type(value) == "string" and (known[1] or value:find("://", 1, true)) then
      values[index] = hide(value, known)
    end
  end
end

return secrets

-- Who may ask the server what.
local errors = require "bench.util.errors"
local tokens = require "bench.store.tokens"
local units = require "bench.util.units"

local access = {}

local BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

---A program sends its token as a bearer; a browser, as the password of basic authentication, or as its name.
---@param header string
---@return string
local function token_of(header)
  local scheme, credentials = header:match "^%s*(%a+)%s+(%S+)"
  if (scheme or ""):lower() ~= "basic" then
    return credentials or ""
  end
  local bits, count = 0, 0
  local decoded = credentials:gsub("[^%w+/]", ""):gsub(".", function(letter)
    bits, count = (bits << 6 | BASE64:find(letter, 1, true) - 1) & 0xffff, count % 8 + 6
    return count >= 8 and string.char(bits >> count - 8 & 255) or ""
  end)
  return decoded:match ":(.+)$" or decoded:match "^(.*):$" or ""
end

local WHERE = 'A program sends it in the header "Authorization: Bearer TOKEN". '
  .. "A browser asks for a name and a password: the token is the password, with any name."

---@param request bench.ServerRequest
---@return boolean
function access.is_reading(request)
  return request.method == "GET" or request.method == "HEAD"
end

---A browser sends the password that it remembers even if another site made the request. It also says who did.
---@param headers table<string, string>
---@return boolean
local function is_cross_site(headers)
  local site, origin = headers["sec-fetch-site"], headers.origin
  if site then
    return site ~= "same-origin" and site ~= "none"
  end
  return origin ~= nil and origin:match "^https?://(.*)$" ~= (headers.host or "")
end

---@param request bench.ServerRequest
---@param hashes bench.TokenHash[]
---@return bench.TokenHash?
function access.token(request, hashes)
  local header = request.headers.authorization
  return header and tokens.find(hashes, token_of(header))
end

---Raises the refusal, if there is one. It needs only the headers, so that a refused body is never read.
---@param request bench.ServerRequest
---@param hashes bench.TokenHash[]
---@param options { private?: boolean, max_body: number }
---@return string? name of its token
function access.check(request, hashes, options)
  local headers, is_reading, token = request.headers, access.is_reading(request), access.token(request, hashes)
  if not is_reading and is_cross_site(headers) then
    errors.raise(403, "this request comes from a page of another site")
  elseif not token and (options.private or not is_reading) then
    local cause = headers.authorization and "this token was revoked, or is mistyped. bench token add makes another"
      or "this needs a token from bench token add"
    errors.raise(401, "%s. %s", cause, WHERE)
  elseif not is_reading and token and token.may_write ~= 1 then
    errors.raise(403, "this token may only read")
  elseif is_reading and (headers["transfer-encoding"] or (headers["content-length"] or "0") ~= "0") then
    errors.raise(400, "a GET has no body")
  elseif (tonumber(headers["content-length"] or "") or request.body_size) > options.max_body then
    errors.raise(413, "the body is larger than %s", units.format(options.max_body, "B"))
  end
  return token and token.name
end

---@param request bench.ServerRequest
---@return string challenge for a 401. Only one for a password makes a browser ask its user
function access.challenge(request)
  local is_bearer = (request.headers.authorization or ""):lower():find "^%s*bearer"
  return (is_bearer and "Bearer" or "Basic") .. ' realm="bench"'
end

return access

-- Errors that are meant for the user: a message and an exit status, without a traceback.
local errors = {}

errors.REGRESSION, errors.USAGE, errors.FAILED, errors.FATAL = 1, 2, 3, 4

---@class bench.Error
---@field status integer
---@field message string
---@field traceback? string shown with -vv
---@field cause? "missing"|"conflict" of a wrong call, where a server tells them apart
---@field is_unexpected? boolean a recipe's or plugin's code raised it; the message starts with the place
local Error = {}

function Error:__tostring()
  return self.message
end

---@param status integer
---@param message string
---@param traceback? string
---@return bench.Error
local function new(status, message, traceback)
  return setmetatable({ status = status, message = message, traceback = traceback }, Error)
end

---@param status integer
---@param format string
---@param ... any
---@return any never
function errors.raise(status, format, ...)
  error(new(status, format:format(...), debug.traceback(nil, 2)))
end

---A wrong call, recipe or input.
---@param format string
---@param ... any
---@return any never
function errors.usage(format, ...)
  return errors.raise(errors.USAGE, format, ...)
end

---A call that is well formed, but names what is not there, or does not fit the state of what is.
---@param cause "missing"|"conflict"
---@param format string
---@param ... any
---@return any never
function errors.refuse(cause, format, ...)
  local raised = new(errors.USAGE, format:format(...), debug.traceback(nil, 2))
  raised.cause = cause
  error(raised)
end

---bench itself cannot go on.
---@param format string
---@param ... any
function errors.fatal(format, ...)
  errors.raise(errors.FATAL, format, ...)
end

---Like assert, for a primitive's `nil, message`, when bench cannot go on without the value.
---@generic T
---@param value T?
---@param message? any
---@return T
function errors.must(value, message)
  if value == nil then
    errors.fatal("%s", message)
  end
  return value
end

---@param value any
---@return boolean
function errors.is(value)
  return getmetatable(value) == Error
end

-- The folder that holds bench/, plugins/ and default_rules.lua.
local INSTALLED = debug.getinfo(1, "S").source:match "^@(.*/)bench/util/errors%.lua$"

---@param path string
---@return string path short, if it is one of the files that bench ships
function errors.shown_path(path)
  return path:sub(1, #INSTALLED) == INSTALLED and path:sub(#INSTALLED + 1) or path
end

---@param callback function
---@return boolean
function errors.is_shipped(callback)
  return debug.getinfo(callback, "S").source:sub(2, #INSTALLED + 1) == INSTALLED
end

---@param callback function
---@return string place where it is written, as "file:line"
function errors.place_of(callback)
  local about = debug.getinfo(callback, "S")
  return ("%s:%d"):format(errors.shown_path(about.source:sub(2)), about.linedefined)
end

---The innermost line on the stack that is a recipe's or a plugin's.
---@return string? path
---@return integer? line
---@return string? shortened the path as Lua's own messages spell it
function errors.user_position()
  local own = "@" .. INSTALLED .. "bench/"
  for level = 2, 200 do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      break
    end
    if frame.source:sub(1, 1) == "@" and frame.source:sub(1, #own) ~= own then
      return frame.source:sub(2), frame.currentline, frame.short_src
    end
  end
end

---@return boolean is_inside a function that bench does not ship is on the stack
function errors.is_in_user_code()
  for level = 2, 200 do
    local source = (debug.getinfo(level, "S") or {}).source
    if not source or source:sub(1, 1) == "@" and source:sub(2, #INSTALLED + 1) ~= INSTALLED then
      return source ~= nil
    end
  end
  return false
end

---@param raised any
---@return bench.Error
local function blame_user(raised)
  if errors.is(raised) then
    return raised
  end
  -- "module not found" goes on to list every place that was searched.
  local message = tostring(raised):gsub(":\n\tno field package%.preload.*", "")
  local path, line, shortened = errors.user_position()
  if path and shortened and message:sub(1, #shortened + 1) == shortened .. ":" then
    message = errors.shown_path(path) .. message:sub(#shortened + 1)
  elseif path then
    message = ("%s:%d: %s"):format(errors.shown_path(path), line, message)
  end
  local blamed = new(errors.USAGE, message, debug.traceback(nil, 2))
  blamed.is_unexpected = true
  return blamed
end

---@param ok boolean
---@param ... any
---@return boolean ok
---@return any ...
local function unless_interrupted(ok, ...)
  if not ok and errors.is(...) and (...).status > 128 then
    error((...))
  end
  return ok, ...
end

---Calls a user's function. A failure comes back as an error that names their file and line. An
---interruption is not its failure, and is raised.
---@param callback function
---@param ... any
---@return boolean ok
---@return any ...
function errors.try(callback, ...)
  return unless_interrupted(xpcall(callback, blame_user, ...))
end

---Calls a user's function, and raises its failure as a mistake in the recipe.
---@param callback function
---@param ... any
---@return any ...
function errors.call(callback, ...)
  local results = table.pack(errors.try(callback, ...))
  if not results[1] then
    error(results[2])
  end
  return table.unpack(results, 2, results.n)
end

---Calls bench's own code. Whatever it raises comes back as a bench.Error.
---@param callback function
---@param ... any
---@return boolean ok
---@return any ...
function errors.catch(callback, ...)
  return xpcall(callback, function(raised)
    if errors.is(raised) then
      return raised
    end
    local message = ("internal error: %s (-vv shows where)"):format(raised)
    return new(errors.FATAL, message, debug.traceback(nil, 2))
  end, ...)
end

---A value for a `<close>` variable, which calls the function when its scope ends in any way.
---@param callback fun()
---@return table
function errors.finally(callback)
  return setmetatable({}, { __close = callback })
end

return errors

local placeholders = require "bench.recipe.placeholders"
local process = require "bench.process"
local support = require "support"

local function output(script, values, shell)
  local folder, command = support.folder(), placeholders.command(script, values)
  if shell then
    command = type(command) == "string" and { shell, "-c", command } or { shell, table.unpack(command, 2) }
  end
  local printed = assert(process.output(command, { cwd = folder.path }))
  assert.is_nil(folder:read "ran")
  return printed
end

describe("a placeholder in a shell command", function()
  local VALUES = { [[a b'c"d$(touch ran)`touch ran`\g;touch ran;*]], "END", "one\nEND\ntouch ran", "plain", "" }
  for _, script in ipairs {
    "printf %s {x}",
    'printf %s "{x}"',
    "printf %s '{x}'",
    'printf %s "$(printf %s {x})"',
    "printf %s \"$(printf %s '{x}')\"",
    'printf %s "`printf %s {x}`"',
    'printf %s "${missing:-{x}}"',
    "# it's a comment on {x}\nprintf %s {x}",
    "cat <<END\n{x}\nEND",
    "cat <<'END'\n{x}\nEND",
    "cat <<-\\END\n\t{x}\n\tEND\n",
    "cat <<'END' >/dev/null\nit's\nEND\nprintf %s {x}",
    "cat <<A >/dev/null; cat <<B\nit's\nA\n{x}\nB",
    "cat <<END\n$(printf %s {x})\nEND",
    "n=2; : $((1<<(n)))\nprintf %s {x}",
    'printf %s "$(case a in a) printf %s {x};; esac)"',
    "f() { printf %s {x}; }; set -- other; f",
  } do
    it("stays one word of text in: " .. script, function()
      for _, value in ipairs(VALUES) do
        assert.same({ value, value }, { output(script, { x = value }), output(script, { x = value }, "bash") })
      end
    end)
  end

  it("is never part of the command's text, unless it has no meaning there", function()
    local command = placeholders.command("echo {x} '{x}' {n}", { x = "a;b", n = 5 })
    support.lacks(command[3], "a;b")
    support.contains(command[3], " 5")
  end)

  it("works in awk, in arithmetic, in a name, and as several words", function()
    assert.equal("a b 6", output([[echo | awk '{ print "{x}", {n} * 2 }']], { x = "a b", n = 3 }))
    assert.equal("7 9", output("echo $(({n} + 4)) $((({sum}) * 3))", { n = 3, sum = "1 + 2" }))
    assert.equal("5", output("SIZE_big=5; echo $SIZE_{kind}", { kind = "big" }))
    assert.equal(
      "<-a><b c><-a b c>",
      output([[printf '<%s>' {flags} {none} "{flags}"]], { flags = { "-a", "b c" }, none = {} })
    )
    assert.equal("/bin/sh 0 a b", output("echo $0 $# {x}", { x = "a b" }))
  end)

  it("leaves the rest of a quoted here-document as it is", function()
    assert.equal("$HOME ${x} `a` \\n a b\\", output("cat <<'END'\n$HOME ${x} `a` \\n {x}\\\nEND", { x = "a b" }))
  end)

  it("is refused in arithmetic if a shell could run it there", function()
    assert.error_matches(function()
      error(tostring(select(2, pcall(placeholders.command, "echo $(({x}))", { x = "a[$(touch ran)]" }))))
    end, "cannot be used in the arithmetic")
  end)

  it("leaves other braces alone", function()
    assert.equal(
      "awk '{print}' ${x} '${x}' {y} 1 false",
      placeholders.command("awk '{print}' ${x} '${x}' {y} {x} {z}", { x = 1, z = false })
    )
  end)
end)

local placeholders = require "bench.recipe.placeholders"
local process = require "bench.process"

describe("a placeholder in a shell command", function()
  local value = [[a b'c"d$(echo e)`echo f`\g;*]]
  for _, script in ipairs {
    "printf %s {x}",
    'printf %s "{x}"',
    "printf %s '{x}'",
    'printf %s "$(printf %s {x})"',
    "printf %s \"$(printf %s '{x}')\"",
    "# it's a comment\nprintf %s {x}",
    "cat <<END\n{x}\nEND",
    "cat <<'END' >/dev/null\nit's\nEND\nprintf %s {x}",
  } do
    it("stays one word of text in: " .. script, function()
      assert.equal(value, process.output(placeholders.command(script, { x = value })))
    end)
  end

  it("leaves other braces alone", function()
    assert.equal(
      "awk '{print}' ${x} {y} 1 false",
      placeholders.command("awk '{print}' ${x} {y} {x} {z}", { x = 1, z = false })
    )
  end)
end)

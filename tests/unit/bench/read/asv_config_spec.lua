local asv_config = require "bench.read.asv_config"
local errors = require "bench.util.errors"
local support = require "support"
local tables = require "bench.util.tables"

local function environments(content)
  return asv_config.environments(asv_config.read(support.folder({ conf = content }).path .. "/conf"))
end

describe("asv's environments", function()
  it("are each Python with each choice of the matrix, less exclude, and with include", function()
    local found = environments [[{
      "pythons": ["3.9", "3.12"],
      "matrix": {"req": {"numpy": ["1.26", "2.1", null], "six": []}, "env": {"FAST": "1"}},
      "exclude": [
        {"python": "3\\.1\\d", "req": {"numpy": "1.*"}}, {"python": "3.9", "req": {"numpy": null}},
        {"sys_platform": "win32"}, {"python": "3"}
      ],
      "include": [
        {"python": "3.13", "req": {"six": "", "gone": null}, "env": {"FAST": "1"}},
        {"python": "3.8", "environment_type": "conda"}
      ]
    }]]
    assert.same(
      { "py3.9-numpy1.26", "py3.9-numpy2.1", "py3.12-numpy2.1", "py3.12", "py3.13" },
      tables.pluck(found, "name")
    )
    assert.same({ { numpy = "2.1", six = "" }, { FAST = "1" } }, { found[3].req, found[3].env })
    assert.same({ six = "" }, found[5].req)
  end)

  it("have their mistakes named", function()
    for content, message in pairs {
      ['{"include": [{"numpy": "1"}]}'] = 'needs a "python"',
      ['{"matrix": {"req": {}, "numpy": []}}'] = '"matrix" has "numpy" beside',
      ['{"exclude": ["a"]}'] = '"exclude" must hold objects',
      ['{"exclude": [{"sys_platform": "linux"}]}'] = "leaves no environment",
    } do
      support.contains(select(2, errors.catch(environments, content)).message, message)
    end
  end)
end)

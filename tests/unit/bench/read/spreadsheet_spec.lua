local Input = require "bench.read.input"
local reader = require "bench.read"
local support = require "support"

local function read(content, options)
  local input, found = Input.from_text("in.csv", content, options), {}
  for _, case in ipairs(reader.read_input(input, reader.format_of(input, "csv")).results[1].cases) do
    found[case.name] = case.metrics.value.values
  end
  return found
end

local function refusal(...)
  return select(2, pcall(read, ...)).message
end

describe("a spreadsheet", function()
  for how, content in pairs {
    ["plain"] = "case,value\na b,1.5\nc,2\n",
    ["with no last line end"] = 'case,value\na b,1.5\nc,"2"',
    ["with every cell quoted"] = '"case","value"\n"a b","1.5"\n"c","2"\n',
    ["with spaces around its cells"] = 'case , value\n "a b" ,\t1.5\nc\u{a0},\u{200b}2\n',
    ["with semicolons and a title"] = "Results\n\ncase;value\na b;1,5\n;\nc;2\n",
    ["with tabs and an empty column"] = "case\t\tvalue\na b\t\t1.5\nc\t\t2\t\n",
    ["joined from two, with a comment"] = "case,value\na b,1.5\n# more\n\u{feff}Case,Value\nc,2\n",
    ["with a note of two lines"] = 'case,note,value\na b,"one\n""two"",",1.5\nc,5",2\n',
  } do
    it("is read " .. how, function()
      assert.same({ ["a b"] = { 1.5 }, c = { 2 } }, read(content))
    end)
  end

  it("is refused at the line of its mistake", function()
    support.contains(refusal 'case,note,value\na,"x\ny",1\nb,,1,5\n', "in.csv:4: 4 cells under a header of 3")
    support.contains(refusal 'case,value\na,1\n"b,2\nc,3\n', "in.csv:3: a quote is never closed")
    support.contains(refusal 'case,value\n"a" x,1\n"b",2\n', "in.csv:2: a quote is never closed")
  end)

  it("from Excel is refused with its line and the flag, and read with that", function()
    local content = "case,value\r\nplain,1\r\ngr\246\223e,2\r\ngr\252\223e,3\r\n"
    support.contains(
      refusal(content),
      "in.csv:3: this line is not UTF-8. Name its encoding, such as --encoding windows-1252"
    )
    assert.same(
      { plain = { 1 }, ["größe"] = { 2 }, ["grüße"] = { 3 } },
      read(content, { encoding = "windows-1252" })
    )
    assert.equal(3, #require("bench.util.tables").keys(read(content, { encoding = "utf-8" })))
  end)

  it("that is read in pieces is refused at the same line", function()
    local line = "a,1," .. ("x"):rep(1000) .. "\n"
    local folder = support.folder { ["in.csv"] = "case,value,note\n" .. line:rep(9000) .. "\246,1,\n" }
    local input = assert(Input.peek(folder.path .. "/in.csv", {}))
    support.contains(select(2, pcall(reader.stream, input, type)).message, "in.csv:9002: this line is not UTF-8")
  end)
end)

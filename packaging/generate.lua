-- Writes the man page and the completions: generate.lua MAN BASH ZSH FISH
local bench = require "bench"
local cli = require "bench.cli"

---@param words string
---@return string
local function verbatim(words)
  return ".nf\n" .. words:gsub("\\", "\\e"):gsub("-", "\\-"):gsub("'", "\\(aq"):gsub("[^\n]+", "\\&%0") .. "\n.fi"
end

local page = {
  ('.TH BENCH 1 "" "bench %s"'):format(bench.version),
  ".SH NAME\nbench \\- " .. cli.PURPOSE,
  ".SH SYNOPSIS\n.B bench\n.I RECIPE\n[flags]\n.br\n.B bench\n.I COMMAND\n[arguments] [flags]",
  ".SH COMMANDS",
}
for _, name in ipairs(cli.COMMANDS) do
  page[#page + 1] = (".SS bench %s\n%s"):format(
    name,
    verbatim(cli.parser(name):help_max_width(72):usage_max_width(72):get_help())
  )
end
page[#page + 1] = [[
.SH EXIT STATUS
.TP
0
Nothing interesting got worse.
.TP
1
An interesting regression.
.TP
2
A wrong call, recipe or input.
.TP
3
A build, workload or publication failed. Everything else was done and kept.
.TP
4
bench itself could not go on.
.SH SEE ALSO
The manual is in
.IR share/doc/bench/docs ,
below the prefix that bench is installed in.
]]

-- `bench RECIPE` takes the flags of run.
local whole = cli.parser("run"):name("bench"):require_command(false)
for _, name in ipairs(cli.COMMANDS) do
  cli.parser(name, whole)
end

local contents =
  { table.concat(page, "\n"), whole:get_bash_complete(), whole:get_zsh_complete(), whole:get_fish_complete() }
for index, content in ipairs(contents) do
  assert(bench.fs.write(arg[index], content))
end

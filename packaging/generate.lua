-- Writes the man page and the completions: generate.lua MAN BASH ZSH FISH
local bench = require "bench"
local cli = require "bench.cli"
local quote = require("bench.util.text").shell_quote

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
A build, workload or publication failed, or a bisection stayed undecided. Everything else was done and kept.
.TP
4
bench itself could not go on.
.SH SEE ALSO
The manual is in
.IR share/doc/bench/docs ,
below the prefix that bench is installed in.
]]

-- argparse's own completions cannot say that `bench RECIPE` takes the flags of run.
local bash, zsh, fish, names, described = {}, {}, {}, table.concat(cli.COMMANDS, " "), {}
for _, name in ipairs(cli.COMMANDS) do
  local flags, specs, summary = {}, {}, cli.command(name).summary
  local when = name == "run" and "not __fish_seen_subcommand_from " .. names:gsub("^run ", "")
    or "__fish_seen_subcommand_from " .. name
  for _, option in ipairs(cli.parser(name)._options) do
    for _, flag in ipairs(option._aliases) do
      local words, takes_value = option._description or "", option._maxargs > 0
      flags[#flags + 1] = flag
      specs[#specs + 1] =
        quote(("*%s[%s]%s"):format(flag, words:gsub("[][:]", "\\%0"), takes_value and ":value:_files" or ""))
      local spelling = flag:gsub("^%-%-", "-l "):gsub("^%-(%a)$", "-s %1")
      fish[#fish + 1] = ("complete -c bench -n %s %s%s -d %s"):format(
        quote(when),
        spelling,
        takes_value and " -r" or "",
        quote(words)
      )
    end
  end
  local pattern, at = name == "run" and "*" or name, name == "run" and #bash + 1 or 1
  table.insert(bash, at, ("    %s) words=%s ;;"):format(pattern, quote(table.concat(flags, " "))))
  table.insert(zsh, at, ("  %s) _arguments %s '*:file:_files' ;;"):format(pattern, table.concat(specs, " ")))
  fish[#fish + 1] = ("complete -c bench -n __fish_use_subcommand -a %s -d %s"):format(name, quote(summary))
  described[#described + 1] = quote(name .. ":" .. summary)
end

local BASH = [[
_bench() {
    local word=${COMP_WORDS[COMP_CWORD]} words
    case ${COMP_WORDS[1]} in
%s
    esac
    if [ "${word:0:1}" = - ]; then
        COMPREPLY=($(compgen -W "$words" -- "$word"))
    elif [ "$COMP_CWORD" = 1 ]; then
        mapfile -t COMPREPLY < <(compgen -W "%s" -f -- "$word")
    fi
}
complete -F _bench -o filenames -o default bench
]]
local ZSH = [[
#compdef bench
local -a commands=(%s)
(( CURRENT == 2 )) && _describe command commands
case $words[2] in
%s
esac
]]
for index, content in ipairs {
  table.concat(page, "\n"),
  BASH:format(table.concat(bash, "\n"), names),
  ZSH:format(table.concat(described, " "), table.concat(zsh, "\n")),
  table.concat(fish, "\n") .. "\n",
} do
  assert(bench.fs.write(arg[index], content))
end

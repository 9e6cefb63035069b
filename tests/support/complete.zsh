# Prints what an interactive zsh makes of a line and a tab: complete.zsh FOLDER LINE
zmodload zsh/zpty
export FOLDER=$1
zpty shell zsh -f -i
zpty -w shell 'fpath=($FOLDER $fpath); autoload -U compinit; compinit -u -D; bench() { print -r "got: $*" }'
zpty -w shell "$2"$'\t'
zpty -w shell exit
zpty -r shell

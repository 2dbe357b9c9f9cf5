# Completion for blockfs. Commands and options come from its own help.
# shellcheck shell=bash

_blockfs() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices=''
    local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]}
    if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        choices="help --version $("$program" help | sed -n 's/^  \([a-z]\+\) .*/\1/p')"
    elif ((COMP_CWORD == 2)) && [[ $command == state ]]; then
        choices='list dump diff check mount'
    elif [[ $command == mount && $previous == @(-o|--options) ]]; then
        choices=$("$program" help mount | sed -n 's/^ \{6\}\([a-z_]\+=\?\).*/\1/p')
    elif [[ $word == -* ]]; then
        choices=$("$program" help "$command" 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
}

complete -o default -F _blockfs blockfs

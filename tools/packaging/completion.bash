# Completion for blockfs. Commands and options come from its own tables.
# shellcheck shell=bash

# _blockfs_labels KIND [COMMAND [SUBCOMMAND]]
_blockfs_labels() {
    "${COMP_WORDS[0]}" --table "${@:2}" 2>/dev/null | awk -F '\t' -v kind="$1" '$1 == kind { print $2 }'
}

_blockfs() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices=''
    local command=("${COMP_WORDS[@]:1:COMP_CWORD > 2 ? 2 : 1}")
    if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        choices="help --version $(_blockfs_labels command)"
    elif [[ $previous == @(-o|--options) ]]; then
        choices=$(_blockfs_labels choice "${command[@]}" | sed 's/=.*/=/')
    elif [[ $word == -* ]]; then
        choices=$(_blockfs_labels option "${command[@]}" | grep -o -- '--[a-z-]*')
    elif ((COMP_CWORD == 2)); then
        choices=$(_blockfs_labels command "${command[@]}")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
}

complete -o default -F _blockfs blockfs

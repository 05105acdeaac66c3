#compdef ftr
# Completion of ftr for zsh.
#
# The build adds `_ftr_describe COMMAND`, which fails if there is no such command. It sets
#   subcommands   all their names and summaries
#   arguments     what follows the options: files, function (then files), action or program
#   specs         the options, for _arguments

# _ftr_value KIND [CHOICE...]
_ftr_value() {
    local kind=$1 expl
    shift
    case $kind in
    file) _files ;;
    folder) _files -/ ;;
    choice) _wanted values expl value compadd -- "$@" ;;
    list)
        compset -P '*[,+]'
        _wanted values expl value compadd -q -S , -- "$@"
        ;;
    *) _message -e values value ;;
    esac
}

_ftr() {
    local curcontext=$curcontext arguments
    local -a subcommands specs

    if (( CURRENT > 2 )) && _ftr_describe "$words[2]"; then
        curcontext=${curcontext%:*:*}:ftr-$words[2]:
        shift words
        (( CURRENT-- ))
    else
        _ftr_describe live
        if (( CURRENT > 2 )) && [[ $words[2] == help ]]; then
            (( CURRENT == 3 )) && _describe -t commands 'ftr command' subcommands
            return
        fi
        if (( CURRENT == 2 )) && [[ $PREFIX != -* ]]; then
            subcommands+=('help:describe a command')
            _describe -t commands 'ftr command' subcommands && return
        fi
    fi

    case $arguments in
    program) specs+=('(-)1:program: _command_names -e' '*::argument: _normal') ;;
    action) specs+=('*:action:(on off snapshot finish status filter)') ;;
    function)
        # A mere message about the word would keep an option from being inserted.
        [[ $PREFIX == -* ]] || specs+=('1:function: ')
        specs+=('*:trace:_files')
        ;;
    *) specs+=('*:file:_files') ;;
    esac
    _arguments -s -S : "$specs[@]"
}

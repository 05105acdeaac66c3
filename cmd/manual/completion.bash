# shellcheck shell=bash
# Completion of ftr for bash-completion.
#
# The build adds `_ftr_describe COMMAND`, which fails if there is no such command. It sets
#   commands    all their names
#   arguments   what follows the options: files, function (then files), action or program
#   options     the long options, with = after those that need a value
#   values      by long option, the kind of its value and the choices; by letter, the long option

# The line is split at = and : in COMP_WORDS but not in `words`. This completes from words[$1] on.
_ftr_program()
{
    local before joined='' offset=0
    printf -v before %s "${words[@]:0:$1}"
    while ((${#joined} < ${#before})); do
        joined+=${COMP_WORDS[offset++]}
    done
    _command_offset "$offset"
}

# Sets `option` to the long option, if any, that takes the word after $1 as its value.
_ftr_pending()
{
    local i
    option=
    if [[ $1 == --* ]]; then
        [[ " $options " == *" $1= "* ]] && option=$1
        return
    fi
    for ((i = 1; i < ${#1}; i++)); do
        if [[ ${values[-${1:i:1}]-} ]]; then
            ((i == ${#1} - 1)) && option=${values[-${1:i:1}]}
            return
        fi
    done
}

# Completes `cur` as the value of the long option $1.
_ftr_value()
{
    local kind choices item=${cur##*[,+]}
    read -r kind choices <<<"${values[$1]-}"
    case $kind in
    file) _filedir ;;
    folder) _filedir -d ;;
    choice) mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur") ;;
    list)
        mapfile -t COMPREPLY < <(compgen -P "${cur%"$item"}" -W "$choices" -- "$item")
        # What is before the last colon is not part of the word that bash replaces.
        COMPREPLY=("${COMPREPLY[@]##*:}")
        ;;
    esac
}

_ftr_option()
{
    if [[ $cur == --*=* ]]; then
        local option=${cur%%=*}
        cur=${cur#*=}
        _ftr_value "$option"
    else
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$cur")
        [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *= ]] && compopt -o nospace
    fi
}

_ftr()
{
    # shellcheck disable=SC2034 # _init_completion sets prev.
    local cur prev words cword commands arguments options option
    local i=2 given=0 options_ended=
    local -A values=()
    _init_completion -n =: || return

    if ((cword == 1)) || ! _ftr_describe "${words[1]}"; then
        _ftr_describe live
        i=1
    fi
    if [[ ${words[1]} == help && $cword -gt 1 ]]; then
        ((cword == 2)) && mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$cur")
        return
    fi
    if [[ $cword == 1 && $cur != -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$commands help" -- "$cur")
        ((${#COMPREPLY[@]})) && return
    fi

    for (( ; i < cword; i++)); do
        if [[ ! $options_ended && ${words[i]} == -- ]]; then
            options_ended=yes
        elif [[ ! $options_ended && ${words[i]} == -?* ]]; then
            _ftr_pending "${words[i]}"
            if [[ $option ]] && ((++i == cword)); then
                _ftr_value "$option"
                return
            fi
        elif [[ $arguments == program ]]; then
            _ftr_program "$i"
            return
        else
            ((++given))
        fi
    done

    if [[ ! $options_ended && $cur == -* ]]; then
        _ftr_option
    elif [[ $arguments == program ]]; then
        _ftr_program "$cword"
    elif [[ $arguments == action ]]; then
        mapfile -t COMPREPLY < <(compgen -W 'on off snapshot finish status filter' -- "$cur")
    elif [[ $arguments == files ]] || ((given)); then
        _filedir
    fi
}

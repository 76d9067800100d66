# Bash completion for omos. Candidates come from the binary, so they follow your config.

# Splits the line before the cursor into `words`, with quoting removed. Sets `quote` to the quote
# that is still open, and `prefix` to the part of the last word before $1, the text that readline
# replaces. COMP_WORDS is unsuitable, because it keeps quotes and is also split at `:` and `=`.
_omos_split_line() {
    local line=${COMP_LINE:0:COMP_POINT} word='' character index
    local replaced_index=$((${#line} - ${#1}))
    for ((index = 0; index < ${#line}; index++)); do
        character=${line:index:1}
        if [[ $character == "\\" && $quote != "'" ]]; then
            index=$((index + 1))
            word+=${line:index:1}
        elif [[ $character == "$quote" ]]; then
            quote=''
        elif [[ -z $quote && $character == [\"\'] ]]; then
            quote=$character
        elif [[ -z $quote && $character == [[:space:]] ]]; then
            [[ -n $word ]] && words+=("$word")
            word=''
        else
            word+=$character
        fi
        ((index < replaced_index)) && prefix=$word
    done
    words+=("$word")
}

# Appends $1 to COMPREPLY, escaped for the open `quote`. A cloned project can choose a candidate.
_omos_add_candidate() {
    local text=$1 special
    if [[ $quote == "'" ]]; then
        special="'\\''"
        text=${text//\'/"$special"}
    elif [[ $quote == '"' ]]; then
        for special in "\\" '$' '`' '"'; do
            text=${text//"$special"/"\\$special"}
        done
        special='"\!"'
        text=${text//!/"$special"}
    elif [[ $text == \~/?* ]]; then
        printf -v text '%s%q' "${text:0:2}" "${text:2}"
    elif [[ -n $text ]]; then
        printf -v text %q "$text"
    fi
    # readline adds the closing quote, unless the text already ends with that character.
    [[ -n $quote && $text == *"$quote" ]] && text+=$quote
    COMPREPLY+=("$text")
}

_omos_complete() {
    local words=() quote='' prefix='' candidate
    _omos_split_line "$2"

    # The protocol for fish has one unescaped candidate on each line, then a tab and its help.
    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        _omos_add_candidate "${candidate#"$prefix"}"
    done < <(OMOS_COMPLETE=fish omos -- "${words[@]}" 2>/dev/null)

    if [[ ${COMPREPLY-} == *[=/:] ]]; then
        compopt -o nospace 2>/dev/null
    fi
    return 0
}

complete -o bashdefault -F _omos_complete omos

# shellcheck shell=bash
# Completion for dsctl and dsagent. It reads their own help, so it is never out of date.

_dsclient() {
  local tool=$1 current=$2 previous=$3 choices commands command=''
  commands=$("$tool" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]\)/\1/p' | sed 's/  .*//')
  if [ "$COMP_CWORD" -gt 2 ] && grep -qxF -- "${COMP_WORDS[1]} ${COMP_WORDS[2]}" <<<"$commands"; then
    command="${COMP_WORDS[1]} ${COMP_WORDS[2]}"
  elif [ "$COMP_CWORD" -gt 1 ] && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
    command=${COMP_WORDS[1]}
  fi

  if [ -n "$commands" ] && [ "$COMP_CWORD" -eq 1 ]; then
    choices=$(cut -d' ' -f1 <<<"$commands" | uniq)
  elif [ -n "$commands" ] && [ -z "$command" ]; then
    choices=$(awk -v group="$previous" '$1 == group { print $2 }' <<<"$commands")
  elif [[ $previous == -p || $previous == --process-id ]]; then
    choices=$("$tool" ps 2>/dev/null | awk 'NR > 1 { print $1 }')
  elif [[ $current == -* ]]; then
    # shellcheck disable=SC2086 # A command is one or two words.
    choices=$("$tool" $command --help | grep '^  -' | sed 's/^  //; s/  .*//' | grep -oE -- '--[a-z-]+')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$current")
}

complete -o default -F _dsclient dsctl dsagent

#!/usr/bin/env bash
# Makes a manual page from a tool's own help:  man.sh PROGRAM VERSION OUTPUT
set -euo pipefail
program=$1
name=$(basename "$program")

verbatim() {
  echo .nf
  "$program" "$@" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\&&/"
  echo .fi
}

{
  echo ".TH ${name^^} 1 \"\" \"dsclient $2\""
  printf '.SH NAME\n%s \\- diagnose running .NET processes\n.SH DESCRIPTION\n' "$name"
  verbatim
  "$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z -]*[a-z]\)  .*/\1/p' | sed 's/  .*//' |
    while read -ra words; do
      echo ".SH \"$name ${words[*]}\""
      verbatim "${words[@]}"
    done
} >"$3"

#!/usr/bin/env bash
# Checks the manual: its C compiles, its links lead somewhere, and the API reference is current.
# Also checks that each public header stands alone, in C and in C++.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
flags=(-fsyntax-only -Iinclude -Wall -Wextra -Wpedantic -Werror)

for header in include/dsclient/*.h; do
  echo "#include <${header#include/}>" >"$work/header.h"
  cc -std=c11 "${flags[@]}" -x c "$work/header.h"
  c++ -std=c++11 -Wold-style-cast "${flags[@]}" -x c++ "$work/header.h"
done
for header in include/dsclient/*.h; do
  name=${header##*/}
  [[ $name == dsclient.h || $name == uv.h ]] || grep -q "\"$name\"" include/dsclient/dsclient.h ||
    { echo "dsclient.h lacks $name" && exit 1; }
done

mapfile -t pages < <(git ls-files '*.md')
for page in "${pages[@]}"; do
  awk -v stem="$work/${page//\//-}" -v page="$page" '
    /^```c$/ { file = stem "-" NR ".block"; print "#line " NR + 1 " \"" page "\"" >file; next }
    /^```/ { file = "" }
    file { print >file }' "$page"
  while read -r link; do
    [ -e "$(dirname "$page")/$link" ] || { echo "$page: no such file: $link" && exit 1; }
  done < <(grep -oP '\]\(\K(?!https?:)[^)# ]+(?=[)#])' "$page" || true)
done

# A block with no #include is a run of statements, and may use the three variables declared here.
count=0
for block in "$work"/*.block; do
  if ! grep -q '^#include' "$block"; then
    printf '#include <%s.h>\n' dsclient/dsclient inttypes stdio stdlib string
    echo 'void fragment(ds_client *client, ds_error error, ds_status status) { {'
    cat "$block"
    echo '} }'
  else
    cat "$block"
  fi >"$block.c"
  cc -std=gnu11 "${flags[@]}" -Wno-unused -Wno-unused-parameter -Wno-missing-field-initializers "$block.c"
  count=$((count + 1))
done

scripts/api.sh | cmp -s - docs/api.md || { echo "run: scripts/api.sh >docs/api.md" && exit 1; }
echo "docs: ${#pages[@]} pages and $count blocks of C are sound"

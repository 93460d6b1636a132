#!/usr/bin/env bash
# Prints the API reference, from the public headers:  scripts/api.sh >docs/api.md
set -euo pipefail
cd "$(dirname "$0")/../include/dsclient"
mapfile -t headers < <(sed -n 's/^#include "\(.*\)"/\1/p' dsclient.h)
headers+=(uv.h)

cat <<'TEXT'
# API reference

Made from the headers by `scripts/api.sh`. `<dsclient/dsclient.h>` includes all of them but `uv.h`.

| Header | Topic |
|---|---|
TEXT
for header in "${headers[@]}"; do
  topic=$(sed -n '1,/\*\/\|^ \*$/p' "$header" | sed 's|^/\* ||; s|^ \*||' | tr -d '\n')
  topic=${topic%%. *}
  echo "| [$header](#${header/./}) | ${topic%[.:]} |"
done

for header in "${headers[@]}"; do
  printf '\n## %s\n\n```h\n' "$header"
  sed -e '/^#if defined/,/^#endif/d' -e '/^#ifdef __cplusplus/,/^#endif/d' -e '/^#ifndef DSCLIENT_/,+1d' \
    -e '/^#include/d' -e '/^DS_[A-Z]*_DECLS$/d' -e '$d' "$header" | cat -s | sed '${/^$/d}'
  echo '```'
done

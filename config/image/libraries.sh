#!/usr/bin/env bash
# Copies the shared libraries that these files load into DIR, each to the path that it has here.
set -euo pipefail
(($# > 1)) || { echo 'usage: libraries.sh DIR FILE...' >&2 && exit 2; }
root=$1

ldd "${@:2}" | sed -nE 's|^\s+(\S+ => )?(/.*) \(0x.*|\2|p' | sort -u | while read -r library; do
  install -D -m 755 "$library" "$root$library"
done

#!/usr/bin/env bash
# Builds an image that has no RUN step and pulls nothing, with no Docker engine and in a store that is thrown away.
set -euo pipefail
(($# > 2)) || { echo 'usage: buildah.sh docker-archive|oci-archive:FILE NAME BUILD-ARG...' >&2 && exit 2; }
archive=$1 name=$2

store=$(mktemp -d)
trap 'rm -rf "$store"' EXIT
buildah=(buildah --root "$store/root" --runroot "$store/run" --storage-driver vfs)
rm -f "${archive#*:}"
"${buildah[@]}" build -q --isolation chroot --pull-never -t "$name" "${@:3}" >/dev/null
"${buildah[@]}" push -q "$name" "$archive:$name"

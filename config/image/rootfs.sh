#!/usr/bin/env bash
# Gathers the image's whole file system: the binary, the libraries that it loads, and the CA roots.
set -euo pipefail
(($# == 2)) || { echo 'usage: rootfs.sh BINARY DIR' >&2 && exit 2; }
binary=$1 root=$2
# The image's user owns nothing in it.
umask 022

install -D -m 755 "$binary" "$root/usr/local/bin/kafkatest"
"$(dirname "$0")/libraries.sh" "$root" "$binary"
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
# Since glibc 2.34 these two resolvers are part of libc, so they need no library that ldd misses.
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"

#!/usr/bin/env bash
# Gathers the image's whole file system: the binary, the libraries that it loads, and the CA roots.
set -euo pipefail
(($# == 2)) || { echo 'usage: rootfs.sh BINARY DIR' >&2 && exit 2; }
binary=$1 root=$2
# The image's user owns nothing in it.
umask 022

install -D -m 755 "$binary" "$root/usr/local/bin/kafkatest"
ldd "$binary" | sed -nE 's|^\s+(\S+ => )?(/.*) \(0x.*|\2|p' | while read -r library; do
  install -D -m 755 "$library" "$root$library"
done
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
# Since glibc 2.34 these two resolvers are part of libc, so they need no library that ldd misses.
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"

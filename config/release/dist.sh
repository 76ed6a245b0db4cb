#!/usr/bin/env bash
# Builds the files of a release into dist/. `make dist` and the release workflow both use it.
#
#   dist.sh version              print the version, which the crate and the chart must agree on
#   dist.sh binary               the binary for this machine, with OpenSSL linked in, as a .tar.gz
#   dist.sh image                the image around that binary, as an OCI archive
#   dist.sh chart [REPOSITORY]   the chart, with REPOSITORY as its default image
#   dist.sh krew HOMEPAGE URL    a krew manifest for the binaries in dist/, which will be published under URL
#   dist.sh checksums            SHA256SUMS, of all the other files
source "$(dirname "$0")/../../e2e/lab/common.sh"
cd "$ROOT"

DIST=$ROOT/dist
BINARY=${CARGO_TARGET_DIR:-target}/release/kafkatest
VERSION=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
# In the words that krew and image indexes use, such as linux-arm64.
PLATFORM=$(uname -sm | tr 'A-Z ' 'a-z-' | sed 's/x86_64/amd64/; s/aarch64/arm64/')

version() {
  local field
  for field in version appVersion; do
    grep -qxF "$field: $VERSION" charts/kafkatest/Chart.yaml || die "Chart.yaml's $field is not $VERSION, as in Cargo.toml"
  done
  echo "$VERSION"
}

check_libraries() {
  local others
  others=$(objdump -p "$BINARY" | awk '$1 == "NEEDED" && $2 !~ /^(libc|libm|libgcc_s|ld-linux.*)\.so/ {print $2}')
  [[ -z $others ]] || die "the binary needs libraries that a machine may lack: ${others//$'\n'/ }"
  say "the binary needs $(objdump -p "$BINARY" | grep -oE 'GLIBC_[0-9.]+' | sort -V | tail -n 1) or later"
}

binary() {
  cargo build --release --locked --features vendored-openssl
  if [[ $PLATFORM == linux-* ]]; then check_libraries; fi
  "$BINARY" run --embedded
  cp "$BINARY" LICENSE "$work"
  tar -czf "$DIST/kafkatest-$VERSION-$PLATFORM.tar.gz" -C "$work" kafkatest LICENSE
}

# A folder stands in for the Dockerfile's build stage, so the image holds the very binary that is published.
image() {
  "$LAB/install.sh" buildah
  tar -xzf "$DIST/kafkatest-$VERSION-$PLATFORM.tar.gz" -C "$work"
  config/image/rootfs.sh "$work/kafkatest" "$work/build/rootfs"
  config/image/buildah.sh "oci-archive:$DIST/kafkatest-$VERSION-$PLATFORM.oci.tar" "localhost/kafkatest:$VERSION" \
    --build-context build="$work/build" -f Dockerfile "$work/build"
}

chart() {
  local repository=${1:-kafkatest}
  cp -RL charts/kafkatest "$work"
  sed "s|^  repository: kafkatest$|  repository: $repository|" charts/kafkatest/values.yaml >"$work/kafkatest/values.yaml"
  grep -qxF "  repository: $repository" "$work/kafkatest/values.yaml" || die "values.yaml has no image.repository to set"
  "$LAB/tool.sh" helm package "$work/kafkatest" --destination "$DIST"
}

# krew links the binary as kubectl-kafkatest, after the manifest's name.
krew() {
  local homepage=$1 url=$2 archive platform sum
  {
    sed "s|@VERSION@|$VERSION|; s|@HOMEPAGE@|$homepage|" config/release/krew.yaml
    for archive in "$DIST/kafkatest-$VERSION"-*.tar.gz; do
      platform=${archive##*/kafkatest-"$VERSION"-} platform=${platform%.tar.gz}
      sum=$(sha256sum <"$archive")
      cat <<END
    - selector:
        matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}
      uri: $url/${archive##*/}
      sha256: "${sum%% *}"
      bin: kafkatest
END
    done
  } >"$work/kafkatest.yaml"
  mv "$work/kafkatest.yaml" "$DIST"
}

checksums() { (cd "$DIST" && sha256sum kafkatest* | tee SHA256SUMS); }

version >/dev/null
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$DIST"
case ${1:-}:$# in
version:1 | binary:1 | image:1 | chart:[12] | krew:3 | checksums:1) "$@" ;;
*) usage ;;
esac

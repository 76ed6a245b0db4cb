# Publishes a release when a tag such as v0.2.0 is pushed. Started by hand, it builds the binaries and publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.read.outputs.version }}
    steps:
      - uses: actions/checkout@v5
      - id: read
        name: Check that the tag is the crate's and the chart's version
        run: |
          version=$(config/release/dist.sh version)
          if [[ $GITHUB_EVENT_NAME == push && $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but the version is $version"
            exit 1
          fi
          echo "version=$version" >>"$GITHUB_OUTPUT"

  linux:
    needs: version
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # Debian 12, and not the runner's newer glibc, sets the oldest system that the binary runs on.
    container:
      image: rust:1.95-bookworm
      # buildah makes mount namespaces.
      options: --privileged
    steps:
      - uses: actions/checkout@v5
      - run: config/release/dist.sh binary
      - run: config/release/dist.sh image
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: dist

  macos:
    needs: version
    strategy:
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    env:
      # The C libraries would otherwise be built for the runner's own version of macOS.
      MACOSX_DEPLOYMENT_TARGET: "13.0"
    steps:
      - uses: actions/checkout@v5
      - run: rustup default 1.95
      - run: config/release/dist.sh binary
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: dist

  publish:
    if: github.event_name == 'push'
    needs: [version, linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
      # The host of GitHub's container registry, which accepts the workflow's token. It differs on GitHub Enterprise.
      REGISTRY: ${{ vars.REGISTRY }}
      VERSION: ${{ needs.version.outputs.version }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Name the image, in lower case
        run: echo "IMAGE=${REGISTRY:?set the repository variable REGISTRY}/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - name: Add the chart, the krew manifest and the checksums
        run: |
          config/release/dist.sh chart "$IMAGE"
          config/release/dist.sh krew "$HOMEPAGE" "$HOMEPAGE/releases/download/$GITHUB_REF_NAME"
          config/release/dist.sh checksums
      - name: Push the image for both architectures
        run: |
          buildah login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$GH_TOKEN"
          buildah manifest create release
          for archive in dist/*.oci.tar; do buildah manifest add release "oci-archive:$archive"; done
          buildah manifest push --all release "docker://$IMAGE:$VERSION"
      - name: Create the release
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag \
            --notes "The image is \`$IMAGE:$VERSION\`. Before you upgrade, read the [changelog]($HOMEPAGE/blob/$GITHUB_REF_NAME/CHANGELOG.md)."

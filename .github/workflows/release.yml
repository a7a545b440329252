name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    # The oldest system that is supported, so that the tarball runs on the others.
    container: debian:12
    steps:
      - run: apt-get -qq update && apt-get -qq install --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # With CI set, a false alarm of the optimizer would be an error.
      - run: env -u CI scripts/package
      - run: scripts/release "$GITHUB_REF_NAME" build/packages release
      - uses: actions/upload-artifact@v4
        with: {name: release, path: release}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {name: release}
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." ./*
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

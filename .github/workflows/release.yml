name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # The musl targets link statically.
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl, binary: omos }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, binary: omos }
          - { os: macos-latest, target: aarch64-apple-darwin, binary: omos }
          - { os: macos-latest, target: x86_64-apple-darwin, binary: omos }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, binary: omos.exe }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: ${{ matrix.binary }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --release --locked --target "$TARGET"
      - name: Create the archive
        run: |
          mkdir "omos-$TARGET"
          cp -R "target/$TARGET/release/$BINARY" completions man README.md LICENSE CHANGELOG.md "omos-$TARGET"
          tar --create --gzip --file "omos-$TARGET.tar.gz" "omos-$TARGET"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: omos-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum omos-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag omos-*.tar.gz SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

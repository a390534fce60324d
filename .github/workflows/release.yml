name: Release
on:
  push: { tags: ["v[0-9]+.*"] }
permissions: { contents: write }
env:
  GH_TOKEN: ${{ github.token }}
  # `feedback init` names this repository in the files that it writes.
  FEEDBACK_SOURCE: ${{ github.repository }}

jobs:
  # It stays a draft until every file is there.
  draft:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: |
          sh deploy/source-hash.sh >source.txt
          release=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          sed "s|@RELEASE@|$release|" deploy/install.sh >install.sh
          gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md source.txt install.sh

  build:
    needs: draft
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl, wheel: manylinux2014 musllinux_1_2 }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, wheel: manylinux2014 musllinux_1_2 }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults: { run: { shell: bash } }
    env:
      TARGET: ${{ matrix.target }}
      TAGS: ${{ matrix.wheel }}
    steps:
      - uses: actions/checkout@v6
      - run: rustup default stable && rustup update stable && rustup target add "$TARGET"
      - if: runner.os == 'Linux'
        run: sudo apt-get install -y musl-tools
      - uses: taiki-e/upload-rust-binary-action@v1
        with:
          bin: feedback,feedback-api,feedback-backfill
          archive: review-feedback-loop-$target
          target: ${{ matrix.target }}
          build-tool: cargo
          locked: true
          tar: all
          checksum: sha256
          include: LICENSE
          token: ${{ github.token }}
      - name: Make the wheel
        run: |
          read -ra tags <<<"${TAGS:+--compatibility $TAGS}"
          pipx run maturin build --release --locked -m bins/feedback/Cargo.toml --target "$TARGET" -o wheels ${tags[@]+"${tags[@]}"}
          gh release upload "$GITHUB_REF_NAME" wheels/*.whl

  image:
    needs: draft
    runs-on: ubuntu-latest
    permissions: { contents: read, packages: write }
    steps:
      - uses: actions/checkout@v6
      - run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME
          docker build -t "$image" .
          docker run --rm "$image" feedback-api --version
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$image"

  publish:
    needs: [build, image]
    runs-on: ubuntu-latest
    steps:
      - run: gh release edit "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft=false

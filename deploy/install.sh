#!/bin/sh
# Installs feedback, feedback-api and feedback-backfill from a release, after checking their checksum.
set -eu

# The release workflow puts its own address here.
release=${FEEDBACK_RELEASE:-@RELEASE@}
folder=${FEEDBACK_INSTALL_DIR:-$HOME/.local/bin}

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

case "$(uname -s) $(uname -m)" in
    "Linux x86_64") target=x86_64-unknown-linux-musl ;;
    "Linux aarch64") target=aarch64-unknown-linux-musl ;;
    "Darwin x86_64") target=x86_64-apple-darwin ;;
    "Darwin arm64") target=aarch64-apple-darwin ;;
    MINGW*x86_64 | MSYS*x86_64) target=x86_64-pc-windows-msvc ;;
    *) fail "there is no build for $(uname -sm); use cargo install" ;;
esac

name=review-feedback-loop-$target
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for file in "$name.tar.gz" "$name.sha256"; do
    curl -fsSL --retry 3 -o "$work/$file" "$release/$file" || fail "$release/$file could not be fetched"
done

if command -v sha256sum >/dev/null; then set -- sha256sum; else set -- shasum -a 256; fi
sum=$("$@" <"$work/$name.tar.gz" | cut -d ' ' -f 1)
grep -q "^$sum [ *]$name.tar.gz" "$work/$name.sha256" || fail "$name.tar.gz does not match its checksum"

mkdir -p "$folder" "$work/bin"
tar -xzf - -C "$work/bin" <"$work/$name.tar.gz"
mv -f "$work"/bin/feedback* "$folder"
echo "Installed in $folder."
case ":$PATH:" in *":$folder:"*) ;; *) echo "Add that folder to your PATH." ;; esac

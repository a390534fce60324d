#!/bin/sh
# Prints a hash of all that the programs are built from. A release holds its own as source.txt.
set -eu
cd "$(dirname "$0")/.."
find Cargo.toml Cargo.lock bins crates -type f -exec git hash-object --no-filters {} + |
    LC_ALL=C sort | git hash-object --stdin

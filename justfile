# List the recipes
default:
    @just --list

# Run the server on feedback.db
serve *args:
    cargo run --release --bin feedback-api -- {{args}}

# Run every test
test *args:
    cargo test --workspace {{args}}

# Check formatting, lints and documentation
lint:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets -- -D warnings
    RUSTDOCFLAGS='-D warnings' cargo doc --workspace --no-deps --lib

# Time the release binaries; `just bench --help` lists the options
bench *args:
    cargo build --release --workspace
    target/release/bench {{args}}

# Kill the server 100 times under load, and run the other faults
faults:
    FEEDBACK_KILLS=100 cargo test --workspace --test stories faults -- --nocapture

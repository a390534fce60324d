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

# Replay Ruff and Bandit over a package from PyPI, such as `just track tornado 6.4.2`
track package version:
    python3 -m venv target/track
    target/track/bin/pip install -q ruff==0.17.9 'bandit[sarif]'
    target/track/bin/pip install -q --upgrade --no-deps --no-compile --target target/track/packages {{package}}=={{version}}
    PATH="$PWD/target/track/bin:$PATH" just bench --track target/track/packages/{{package}}

# Kill the server 100 times under load, and run the other faults
faults:
    FEEDBACK_KILLS=100 cargo test --workspace --test stories faults -- --nocapture

#!/bin/sh
# The smoke run: six processes, on a NATS and a Redis of its own. See --help.
set -eu
exec cargo run --release --locked --manifest-path "$(dirname "$0")/Cargo.toml" \
  --features runner --bin runner -- "$@"

# The smoke run: six processes, on a NATS and a Redis of its own. See --help.
$ErrorActionPreference = 'Stop'
$manifest = Join-Path $PSScriptRoot 'Cargo.toml'
cargo run --release --locked --manifest-path $manifest --features runner --bin runner '--' @args
exit $LASTEXITCODE

//! The project's own commands: `cargo xtask --help`.

mod contracts;
mod package;
mod typescript;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use xshell::{Shell, cmd};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the linters, every test and every example
    Test,
    /// Run the linters alone
    Lint,
    /// Lint and test the TypeScript client, and the sample's self-check and page
    TestTypescript,
    /// Simulate clusters under faults: `[--from N] [--seeds K] [--trace] [--scenario NAME]`
    #[command(disable_help_flag = true)]
    Simulate {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Overload a service for ten minutes: `[--duration TIME] [--clients N]`, or see `--help`
    #[command(disable_help_flag = true)]
    Soak {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Pack the last commit's crates, install the binaries from git, and build services on both
    Package,
    /// Time the contract commands and the official AsyncAPI parser
    BenchContracts,
    /// Time each feature at a small and a large size
    Timings {
        /// Run only the cases whose names start with this
        prefix: Option<String>,
    },
    /// Time callboard and its peers: `[WORKLOAD] [--peer NAME] [--json] [--chart FILE]`
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
}

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    match Task::parse() {
        Task::Test => lint(&shell).and_then(|()| test(&shell)),
        Task::TestTypescript => typescript::lint(&shell).and_then(|()| typescript::test(&shell)),
        Task::BenchContracts => contracts::bench(&shell),
        Task::Package => package::check(&shell),
        Task::Lint => lint(&shell),
        Task::Simulate { arguments } => {
            let run =
                cmd!(shell, "cargo run --quiet --locked --profile simulation -psimulation --");
            // It has said what failed, so its status is passed on with no more words.
            let status = std::process::Command::from(run.args(arguments)).status()?;
            std::process::exit(status.code().unwrap_or(1))
        }
        Task::Soak { arguments } => {
            callboard_servers::install_missing()?;
            let soak = cmd!(shell, "cargo run --release --locked --package soak -- {arguments...}");
            Ok(soak.quiet().run()?)
        }
        Task::Timings { prefix } => {
            callboard_servers::install_missing()?;
            let programs = ["-ptimings", "-pcallboard-cli", "-pdelivery-dispatch"];
            cmd!(shell, "cargo build --release --locked {programs...}").run()?;
            Ok(shell.cmd(target(&shell).join("release/timings")).args(prefix).quiet().run()?)
        }
        Task::Bench { arguments } => {
            let bench =
                cmd!(shell, "cargo run --release --locked --manifest-path bench/Cargo.toml");
            Ok(bench.arg("--").args(arguments).quiet().run()?)
        }
    }
}

fn target(shell: &Shell) -> PathBuf {
    shell.current_dir().join(shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn lint(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo fmt --all --check --manifest-path bench/Cargo.toml").run()?;
    typescript::lint(shell)?;
    cmd!(shell, "cargo clippy --locked --workspace --all-targets --all-features -- -D warnings")
        .run()?;
    // The peers apart, because together they would switch on each other's features.
    for packages in
        [&["-pbench"][..], &["-pkameo-pool"], &["-premote", "-pinteractions", "-ppushes"]]
    {
        let bench = ["--manifest-path", "bench/Cargo.toml", "--target-dir", "target"];
        cmd!(shell, "cargo clippy --locked {bench...} {packages...} -- -D warnings").run()?;
    }
    cmd!(shell, "cargo clippy --locked --package callboard -- -D warnings").run()?;
    let docs = cmd!(shell, "cargo doc --locked --workspace --all-features --no-deps");
    Ok(docs.env("RUSTDOCFLAGS", "-D warnings").run()?)
}

fn test(shell: &Shell) -> Result<()> {
    callboard_servers::install_missing()?;
    let everything = ["--locked", "--workspace", "--all-features"];
    // The longest tests wait for leases to run out, so more of them can run than there are cores.
    cmd!(shell, "cargo test {everything...} --all-targets -- --test-threads 4").run()?;
    cmd!(shell, "cargo test {everything...} --doc").run()?;
    typescript::test(shell)?;

    // Each example checks its own result.
    cmd!(shell, "cargo build {everything...} --examples").run()?;
    let built = target(shell).join("debug/examples");
    let sources = shell.read_dir("crates/callboard/examples")?;
    for name in sources.iter().filter_map(|source| source.file_stem()) {
        shell.cmd(built.join(name)).run()?;
    }
    Ok(())
}

//! Times the contract commands and the official AsyncAPI parser, each as a whole process.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

const VERSION: &str = "3.6.6";
const OFFICIAL: &str = "const { Parser, fromFile } = require('@asyncapi/parser');
fromFile(new Parser(), process.argv[1]).parse().then((it) => process.exit(it.document ? 0 : 1));";

const RUNS: usize = 5;
const LEAST_RATIO: f64 = 50.0;
/// How much longer ten times the channels may take.
const MOST_GROWTH: f64 = 15.0;

pub fn bench(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo build --release --locked --package callboard-cli").run()?;
    let target = crate::target(shell);
    let (callboard, review) =
        (target.join("release/callboard"), shell.read_file("contracts/review.yaml")?);
    shell.change_dir(shell.create_dir(target.join("contracts-bench"))?);
    cmd!(shell, "npm install --silent --ignore-scripts --prefix . @asyncapi/parser@{VERSION}")
        .run()?;

    shell.write_file("review.yaml", review)?;
    shell.write_file("1000.yaml", channels(1000))?;
    shell.write_file("10000.yaml", channels(10_000))?;
    let ours = |file: &str| fastest(|_| cmd!(shell, "{callboard} check {file}"));
    let compare = |name: &str, file: &str| -> Result<(Duration, f64)> {
        let (ours, theirs) =
            (ours(file)?, fastest(|_| cmd!(shell, "node --eval {OFFICIAL} {file}"))?);
        let ratio = theirs.div_duration_f64(ours);
        println!("| {name} | {ours:.1?} | {theirs:.2?} | {ratio:.0}x |");
        Ok((ours, ratio))
    };

    println!("| Document | callboard | `@asyncapi/parser` {VERSION} | Ratio |\n|---|---|---|---|");
    let (_, on_review) = compare("`review.yaml`", "review.yaml")?;
    let (thousand, on_thousand) = compare("1,000 channels", "1000.yaml")?;
    let ten_thousand = ours("10000.yaml")?;
    let growth = ten_thousand.div_duration_f64(thousand);
    println!("| 10,000 channels | {ten_thousand:.1?} | | |");
    println!("\nTen times the channels takes {growth:.1} times as long.");
    ensure!(on_review.min(on_thousand) >= LEAST_RATIO, "a ratio is below {LEAST_RATIO}x");
    ensure!(growth <= MOST_GROWTH, "that is more than {MOST_GROWTH} times");
    other_commands(shell, &callboard)?;
    commands_without_input(shell, &callboard)
}

fn other_commands(shell: &Shell, callboard: &Path) -> Result<()> {
    println!("\n| Command | `review.yaml` | 1,000 channels | 10,000 channels |\n|---|--:|--:|--:|");
    for command in [
        "explain FILE",
        "docs FILE --out docs.html",
        "diff FILE FILE",
        "bundle FILE",
        "generate rust FILE --out rust",
        "generate typescript FILE --out typescript",
    ] {
        let time =
            |file| fastest(|_| shell.cmd(callboard).args(command.replace("FILE", file).split(' ')));
        let (review, small, large) =
            (time("review.yaml")?, time("1000.yaml")?, time("10000.yaml")?);
        let name = command.split(" FILE").next().unwrap_or(command);
        println!("| `{name}` | {review:.1?} | {small:.1?} | {large:.1?} |");
        ensure!(large.div_duration_f64(small) <= MOST_GROWTH, "`{name}` grows too fast");
    }
    Ok(())
}

fn commands_without_input(shell: &Shell, callboard: &Path) -> Result<()> {
    let folder = shell.create_temp_dir()?;
    let _inside = shell.push_dir(folder.path());
    let new = fastest(|run| cmd!(shell, "{callboard} new").arg(format!("shop{run}")))?;
    let schema = fastest(|_| cmd!(shell, "{callboard} schema"))?;
    let completions = fastest(|_| cmd!(shell, "{callboard} completions bash"))?;
    println!("\n`new` takes {new:.1?}, `schema` {schema:.1?} and `completions` {completions:.1?}.");
    Ok(())
}

/// The wall time of its fastest run. Every run must succeed.
fn fastest<'a>(command: impl Fn(usize) -> Cmd<'a>) -> Result<Duration> {
    (0..RUNS).try_fold(Duration::MAX, |best, run| {
        let (command, start) = (command(run).quiet().ignore_stdout(), Instant::now());
        command.run()?;
        Ok(best.min(start.elapsed()))
    })
}

/// A document in which each channel has a parameter, a message, a schema and an operation.
fn channels(count: usize) -> String {
    let each =
        |entry: &str| (0..count).map(|n| entry.replace('N', &n.to_string())).collect::<String>();
    let channels = each(
        "  cN:\n    address: orders.kindN.{id}\n    \
         parameters: { id: {} }\n    messages: { m: { payload: { $ref: '#/components/schemas/SN' } } }\n",
    );
    let operations = each("  oN: { action: send, channel: { $ref: '#/channels/cN' } }\n");
    let schemas = each(
        "    SN:\n      type: object\n      required: [id]\n      \
         properties: { id: { type: string }, count: { type: integer } }\n",
    );
    format!(
        "asyncapi: 3.0.0\ninfo: {{ title: Many, version: 1.0.0 }}\n\
         channels:\n{channels}operations:\n{operations}components:\n  schemas:\n{schemas}"
    )
}

//! Times `callboard check` and the official AsyncAPI parser, each as a whole process.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

const OFFICIAL: &str = "const { Parser, fromFile } = require('@asyncapi/parser');
fromFile(new Parser(), process.argv[1]).parse().then((it) => process.exit(it.document ? 0 : 1));";

pub fn bench(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo build --release --locked --package callboard-cli").run()?;
    let target = shell.current_dir().join(shell.var("CARGO_TARGET_DIR").unwrap_or("target".into()));
    let (callboard, review) =
        (target.join("release/callboard"), shell.read_file("contracts/review.yaml")?);
    shell.change_dir(shell.create_dir(target.join("contracts-bench"))?);
    cmd!(shell, "npm install --silent --ignore-scripts --prefix . @asyncapi/parser@3.6.6").run()?;

    println!("| Document | callboard | @asyncapi/parser | Ratio |\n|---|---|---|---|");
    let documents = [
        ("review.yaml", review, true),
        ("1,000 channels", channels(1000), true),
        ("10,000 channels", channels(10_000), false),
    ];
    for (name, text, is_compared) in documents {
        let file = Path::new("contract.yaml");
        shell.write_file(file, text)?;
        let ours = fastest(20, cmd!(shell, "{callboard} check {file}"))?;
        let theirs = is_compared
            .then(|| fastest(2, cmd!(shell, "node --eval {OFFICIAL} {file}")))
            .transpose()?;
        let comparison = theirs.map(|it| format!("{it:.2?} | {:.0}x", it.div_duration_f64(ours)));
        println!("| {name} | {ours:.1?} | {} |", comparison.unwrap_or("|".into()));
    }
    Ok(())
}

fn fastest(runs: usize, command: Cmd<'_>) -> Result<Duration> {
    let command = command.quiet().ignore_stdout();
    (0..runs).try_fold(Duration::MAX, |best, _| {
        let start = Instant::now();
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

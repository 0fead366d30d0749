//! The examples at the end of each `--help`.

use clap::Command;

/// Each belongs to the command that it begins with.
const EXAMPLES: &str = "\
new shop --git file:///path/to/callboard
check contracts/review.yaml
check contracts/review.yaml contracts/patterns.yaml --format github
explain contracts/review.yaml review
docs contracts/review.yaml --out review.html
diff old.yaml contracts/review.yaml --strict
bundle contracts/review.yaml --out review.json
generate typescript contracts/review.yaml --out src/generated
generate rust contracts/review.yaml --out src/generated --check
provision contracts/patterns.yaml --nats nats://127.0.0.1:4222
verify contracts/patterns.yaml --nats nats://127.0.0.1:4222 --watch 30s
run contracts/review.yaml review --input team=docs --payload '{\"document\":\"rfc-7\"}' --directory contracts/directory.yaml
mock contracts/review.yaml --nats nats://127.0.0.1:4222
schema > callboard.schema.json
cluster nodes --redis redis://127.0.0.1:6379
cluster actors --lost --nats nats://127.0.0.1:4222
cluster release --lost --nats nats://127.0.0.1:4222
completions bash > ~/.local/share/bash-completion/completions/callboard
completions zsh > ~/.zfunc/_callboard
completions fish > ~/.config/fish/completions/callboard.fish";

const IN_THE_OVERVIEW: [&str; 4] = ["new", "check", "explain", "generate"];

pub fn added_to(callboard: Command) -> Command {
    let overview = IN_THE_OVERVIEW.iter().flat_map(|name| of(name).take(1));
    let callboard = with(callboard, overview);
    callboard.mut_subcommands(|command| {
        let name = command.get_name().to_owned();
        with(command, of(&name))
    })
}

fn of(command: &str) -> impl Iterator<Item = &'static str> {
    EXAMPLES.lines().filter(move |line| line.split(' ').next() == Some(command))
}

fn with(command: Command, examples: impl Iterator<Item = &'static str>) -> Command {
    let heading = *command.get_styles().get_header();
    let lines: String = examples.map(|example| format!("\n  callboard {example}")).collect();
    command.after_help(format!("{heading}Examples:{heading:#}{lines}"))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for command in crate::Command::command().get_subcommands() {
            assert!(of(command.get_name()).next().is_some(), "{command} has no example");
        }
        for example in EXAMPLES.lines() {
            let words = example.split(' ').take_while(|word| *word != ">");
            let parsed = crate::Command::try_parse_from(["callboard"].into_iter().chain(words));
            assert_eq!(parsed.err().map(|error| error.to_string()), None, "{example}");
        }
    }
}

//! The contract commands: what they print, and their exit statuses.

mod folder;

use std::process::Command;

use serde_json::Value;

use crate::folder::{Folder, REVIEW};

#[test]
fn the_commands_in_the_manual_succeed() {
    let (folder, manual) = (Folder::new(), include_str!("../../../docs/contracts.md"));
    let commands = manual.lines().filter_map(|line| line.strip_prefix("$ callboard "));
    commands.for_each(|arguments| _ = folder.run(arguments, 0));
    assert!(folder.read("target/patterns.html").starts_with("<!doctype html>"));
}

#[test]
fn check_prints_each_format() {
    let folder = Folder::new();
    let print =
        |format: &str| folder.run(&format!("check wrong.yaml --format {format}"), 1)[0].clone();
    assert!(print("text").starts_with("error[invalid-threshold]"));
    assert!(
        print("github")
            .starts_with("::error file=wrong.yaml,line=70,col=27,title=invalid-threshold::")
    );
    let [json, sarif] = ["json", "sarif"].map(|it| print(it).parse::<Value>().unwrap());
    assert_eq!(json["diagnostics"][0]["line"], 70);
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], "invalid-threshold");
}

#[test]
fn an_empty_file_is_invalid_and_a_missing_one_does_not_hide_the_others() {
    let folder = Folder::new();
    folder.write("empty.yaml", "");
    assert!(folder.run("check empty.yaml", 1)[0].contains("the file is empty"));
    let [out, errors] = folder.run("check missing.yaml wrong.yaml", 2);
    assert!(out.contains("invalid-threshold") && errors.contains("missing.yaml"));
}

#[test]
fn nothing_is_made_from_an_invalid_contract() {
    let folder = Folder::new();
    for command in ["explain", "docs", "bundle", "generate rust --out out"] {
        let [out, errors] = folder.run(&format!("{command} wrong.yaml"), 1);
        assert!(out.is_empty() && errors.contains("invalid-threshold"));
    }
    folder.run("diff contracts/review.yaml wrong.yaml", 2);
}

#[test]
fn diff_fails_on_a_breaking_change_and_if_strict_on_an_unknown_one() {
    let folder = Folder::new();
    folder.write("breaking.yaml", &REVIEW.replace("review.result.", "review.answer."));
    folder.write("unknown.yaml", &REVIEW.replace("lateResults: record", ""));
    assert!(folder.run("diff contracts/review.yaml breaking.yaml", 1)[0].starts_with("breaking: "));
    assert!(folder.run("diff contracts/review.yaml unknown.yaml", 0)[0].starts_with("unknown: "));
    folder.run("diff contracts/review.yaml unknown.yaml --strict", 1);
}

#[test]
fn stale_code_is_noticed_and_no_source_is_overwritten() {
    let folder = Folder::new();
    folder.run("generate rust contracts/patterns.yaml --out .", 0);
    folder.run("generate rust contracts/review.yaml --out . --check", 1);
    folder.write("contract.rs", "// Mine.");
    folder.run("generate rust contracts/review.yaml --out .", 2);
    folder.run("bundle contracts/review.yaml --out contracts/review.yaml", 2);
    assert_eq!(
        [folder.read("contract.rs"), folder.read("contracts/review.yaml")],
        ["// Mine.", REVIEW]
    );
}

#[test]
fn every_command_shows_a_warning_apart_from_its_result() {
    let folder = Folder::new();
    folder.write("misspelt.yaml", &REVIEW.replace("x-interactions", "x-interaction"));
    for command in ["explain", "docs", "bundle", "generate rust --out out", "diff misspelt.yaml"] {
        let [out, errors] = folder.run(&format!("{command} misspelt.yaml"), 0);
        assert!(errors.starts_with("warning[unknown-field]") && !out.contains("warning"));
    }
}

#[test]
fn a_manifest_is_explained_with_its_documents() {
    let folder = Folder::new();
    folder.write("manifest.yaml", "profile: 1\napis: { desk: contracts/review.yaml }");
    assert!(folder.run("explain manifest.yaml", 0)[0].starts_with("desk.review ("));
}

#[test]
fn the_name_of_the_file_to_write_chooses_its_format() {
    let folder = Folder::new();
    for (command, file, start) in [
        ("bundle", "a.JSON", "{"),
        ("bundle --format yaml", "b.json", "asyncapi:"),
        ("docs", "c.md", "# "),
        ("docs --format html", "d.md", "<!doctype"),
    ] {
        folder.run(&format!("{command} contracts/review.yaml --out {file}"), 0);
        assert!(folder.read(file).starts_with(start), "{file}");
    }
}

#[test]
fn the_examples_in_the_help_of_the_contract_commands_succeed() {
    let folder = Folder::new();
    folder.write("old.yaml", REVIEW);
    folder.run("generate rust contracts/review.yaml --out src/generated", 0);
    for topic in ["", " check", " explain", " docs", " diff", " bundle", " generate", " run"] {
        let [help, _] = folder.run(&format!("help{topic}"), 0);
        let examples = help.split_once("\nExamples:\n").unwrap().1;
        assert!(examples.starts_with(&format!("  callboard{topic} ")), "{help}");
        for example in examples.lines() {
            folder.run(&example.trim_start_matches("  callboard ").replace('\'', ""), 0);
        }
    }
}

#[test]
fn colour_is_for_a_terminal_and_no_color_overrules_even_a_demand_for_it() {
    let folder = Folder::new();
    for arguments in ["check wrong.yaml", "explain wrong.yaml", "--help", "--wrong"] {
        let has_colour = |variables: &[&str]| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_callboard"));
            command.env_clear().envs(variables.iter().map(|name| (name, "1")));
            let output =
                command.args(arguments.split(' ')).current_dir(&folder.0).output().unwrap();
            [output.stdout, output.stderr].concat().contains(&0x1b)
        };
        let seen = [&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(has_colour);
        assert_eq!(seen, [false, true, false], "{arguments}");
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_their_values() {
    let folder = Folder::new();
    folder.write("callboard.bash", &folder.run("completions bash", 0)[0]);
    let completed = |words: &str| {
        let script = format!(
            "source callboard.bash; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _callboard callboard ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}
            echo ${{COMPREPLY[@]}}"
        );
        let bash = Command::new("bash").args(["-c", &script]).current_dir(&folder.0).output();
        String::from_utf8(bash.unwrap().stdout).unwrap()
    };
    assert_eq!(completed("callboard gen"), "generate\n");
    assert_eq!(completed("callboard check --format s"), "sarif\n");
}

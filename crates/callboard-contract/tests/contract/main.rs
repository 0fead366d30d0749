//! Contracts, as their users meet them.

mod bundling;
mod corpus;
mod diagnostics;
mod diffing;
mod effort;
mod generating;
mod loading;
mod manifests;
mod manual;
mod model;
mod pages;
mod references;
mod subjects;
mod toolchain;

use std::path::{Path, PathBuf};

use callboard_contract::{Contract, Diagnostic};
use proptest::test_runner::{Config, RngSeed};

const REVIEW: &str = include_str!("../../../../contracts/review.yaml");
const PATTERNS: &str = include_str!("../../../../contracts/patterns.yaml");

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The project's own valid contracts.
fn examples() -> Vec<(&'static str, Contract)> {
    let paths = [
        ("review", "../../contracts/review.yaml"),
        ("patterns", "../../contracts/patterns.yaml"),
        ("awkward", "tests/fixtures/awkward.yaml"),
        ("split", "tests/fixtures/split/api.yaml"),
        ("manifest", "tests/fixtures/manifest/manifest.yaml"),
    ];
    paths.map(|(name, path)| (name, Contract::load(in_crate(path)).unwrap())).into()
}

fn example(name: &str) -> Contract {
    examples().into_iter().find(|it| it.0 == name).unwrap().1
}

#[track_caller]
fn valid(text: &str) -> Contract {
    Contract::parse("contract.yaml", text).unwrap()
}

/// The valid contract in the first of these files.
#[track_caller]
fn from_files(files: &[(&str, &str)]) -> Contract {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    Contract::load(folder.path().join(files[0].0)).unwrap()
}

fn findings(text: impl Into<Vec<u8>>) -> Vec<Diagnostic> {
    Contract::parse("contract.yaml", text)
        .map_or_else(|report| report, |it| it.warnings)
        .diagnostics
}

/// Each finding's code, after a `?` if it is only a warning.
fn codes(text: impl Into<Vec<u8>>) -> String {
    let mark = |it: &Diagnostic| {
        if it.severity == callboard_contract::Severity::Warning { "?" } else { "" }
    };
    findings(text).iter().map(|it| format!("{}{}", mark(it), it.code)).collect::<Vec<_>>().join(" ")
}

/// Applies edits of the form `old => new`, which `&&` joins, each to the first match.
#[track_caller]
fn edited(text: &str, edits: &str) -> String {
    edits.split(" && ").fold(text.to_owned(), |text, edit| {
        let (old, new) = edit.split_once(" =>").unwrap();
        assert!(text.contains(old), "no `{old}`");
        text.replacen(old, new.strip_prefix(' ').unwrap_or(new), 1)
    })
}

/// An AsyncAPI document with these further fields.
fn document(rest: &str) -> String {
    format!("asyncapi: 3.0.0\ninfo: {{ title: t, version: v }}\n{rest}\n")
}

/// A document with one message, which has this payload and goes in this direction.
fn carrying(action: &str, payload: &str) -> String {
    document(&format!(
        "channels:\n  c:\n    address: c\n    messages:\n      m:\n        payload: {payload}\n\
         operations: {{ o: {{ action: {action}, channel: {{ $ref: '#/channels/c' }} }} }}"
    ))
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}

//! `callboard new`.

use std::path::Path;
use std::process::ExitCode;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use crate::terminal;

/// Two have other names here, where Cargo and git would obey them.
const FILES: [(&str, &str); 10] = [
    (".gitignore", include_str!("../template/gitignore")),
    ("Cargo.toml", include_str!("../template/Cargo.toml.in")),
    ("README.md", include_str!("../template/README.md")),
    ("asyncapi.yaml", include_str!("../template/asyncapi.yaml")),
    ("build.rs", include_str!("../template/build.rs")),
    ("rustfmt.toml", include_str!("../template/rustfmt.toml")),
    ("src/edge.rs", include_str!("../template/src/edge.rs")),
    ("src/inbox.rs", include_str!("../template/src/inbox.rs")),
    ("src/main.rs", include_str!("../template/src/main.rs")),
    ("src/simulation.rs", include_str!("../template/src/simulation.rs")),
];

/// Cargo's own folders, beside which it would have to put the binary.
const TAKEN_BY_CARGO: [&str; 4] = ["build", "deps", "examples", "incremental"];

const NOT_PUBLISHED: &str = "
It takes callboard from crates.io, where it is not published yet. Until then, give `--git URL`.
";

#[derive(clap::Args)]
pub struct Args {
    /// The name of its folder, its package and its cluster
    #[arg(value_parser = name)]
    name: String,
    /// Take callboard from this git repository, instead of from crates.io
    #[arg(long, value_name = "URL", value_parser = repository)]
    git: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let Args { name, git } = self;
        let caveat = if git.is_some() { "" } else { NOT_PUBLISHED };
        let source = match git {
            // With no control character in it, a JSON string is a TOML string too.
            Some(url) => format!("git = {}", serde_json::to_string(&url)?),
            None => format!("version = \"{}\"", env!("CARGO_PKG_VERSION")),
        };
        // The URL goes in last, so that nothing in it is taken for a blank.
        let fill = |text: &str| text.replace("{{name}}", &name).replace("{{source}}", &source);
        create(Path::new(&name), &FILES.map(|(path, text)| (path, fill(text))))?;
        let steps = format!("  cd {name}\n  cargo test\n  cargo run\n");
        terminal::print(&format!("created {name}\n\n{steps}{caveat}"))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// What suits a folder, a package and a cluster alike, and needs no quoting anywhere.
fn name(text: &str) -> Result<String> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_');
    ensure!(
        text.starts_with(|it: char| it.is_ascii_alphabetic())
            && text.chars().all(is_allowed)
            && text.len() <= 64,
        "a name is 1 to 64 ASCII letters, digits, `-` and `_`, and begins with a letter"
    );
    ensure!(!TAKEN_BY_CARGO.contains(&text), "Cargo allows no program of this name");
    Ok(text.to_owned())
}

fn repository(text: &str) -> Result<String> {
    ensure!(
        Url::parse(text).is_ok_and(|it| !it.cannot_be_a_base()) && !text.contains(char::is_control),
        "Cargo needs a URL, such as https://host/path, ssh://git@host/path or file:///path"
    );
    Ok(text.to_owned())
}

/// Makes a new folder with all of `files`, or leaves nothing.
fn create(folder: &Path, files: &[(&str, String)]) -> Result<()> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            bail!("`{}` already exists, so nothing was written", folder.display())
        }
        made => made.with_context(|| format!("cannot make `{}`", folder.display()))?,
    }
    let written = files.iter().try_for_each(|(path, text)| {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write `{}`", path.display()))
    });
    written.inspect_err(|_| _ = fs::remove_dir_all(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_fails_leaves_nothing() {
        let parent = tempfile::tempdir().unwrap();
        let files = ["file", "file/below"].map(|path| (path, String::new()));
        let error = create(&parent.path().join("shop"), &files).unwrap_err();
        assert!(error.to_string().starts_with("cannot write"), "{error}");
        assert_eq!(fs::read_dir(&parent).unwrap().count(), 0);
    }
}

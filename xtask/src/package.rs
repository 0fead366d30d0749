//! Checks both ways in which users get callboard: from its packages, and from its repository.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

/// Of the last commit, because that is what would be released.
pub fn check(shell: &Shell) -> Result<()> {
    let root = shell.current_dir().canonicalize()?;
    let elsewhere = shell.create_temp_dir()?;
    // A new one, because Cargo takes a version that it has packed there before to be unchanged.
    let target = elsewhere.path().join("target");
    let _shared = shell.push_env("CARGO_TARGET_DIR", &target);
    let packages = package(shell, &root, &target)?;

    let _inside = shell.push_dir(elsewhere.path());
    run_a_program_on(shell, &packages, &root)?;
    let url = format!("file://{}", root.display());
    install_from_git(shell, &url, &root)?;
    test_new_services(shell, &url, &packages)
}

/// Packs and builds each published crate, and returns the `[patch]` that leads to the results.
fn package(shell: &Shell, root: &Path, target: &Path) -> Result<String> {
    let mut crates = shell.read_dir(root.join("crates"))?;
    crates.extend(shell.read_dir(root.join("samples"))?);
    let names: Vec<_> = crates.iter().filter_map(|folder| folder.file_name()?.to_str()).collect();
    let chosen = names.iter().map(|name| format!("--package={name}"));
    cmd!(shell, "cargo package --locked --all-features {chosen...}").run()?;

    let mut patch = "[patch.crates-io]\n".to_owned();
    for name in names {
        let unpacked = target.join(format!("package/{name}-{}", env!("CARGO_PKG_VERSION")));
        for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
            // Where git makes no links, a file holds only the path that it should lead to.
            ensure!(
                shell.read_file(unpacked.join(file))?.lines().count() > 1,
                "{name} lacks {file}"
            );
        }
        let manifest = shell.read_file(unpacked.join("Cargo.toml"))?;
        for field in ["description", "keywords", "categories", "license", "rust-version"] {
            ensure!(manifest.contains(&format!("\n{field} = ")), "{name} has no {field}");
        }
        patch += &format!("{name} = {{ path = {unpacked:?} }}\n");
    }
    Ok(patch)
}

/// The program is the README's, which checks its own result.
fn run_a_program_on(shell: &Shell, packages: &str, root: &Path) -> Result<()> {
    let readme = shell.read_file(root.join("README.md"))?;
    let program = readme.split("```").find_map(|block| block.strip_prefix("rust"));
    shell.write_file("user/src/main.rs", program.context("the README has no program")?)?;
    let version = env!("CARGO_PKG_VERSION");
    let manifest = format!(
        r#"[package]
name = "user"
edition = "2024"

[dependencies]
callboard = {{ version = "{version}", features = ["interact", "nats", "redis", "tls"] }}
tokio = {{ version = "1", features = ["macros", "rt-multi-thread"] }}

[profile.dev]
debug = "line-tables-only"

{packages}"#
    );
    shell.write_file("user/Cargo.toml", manifest)?;
    // The same versions and profile, so that what has been built is used again.
    shell.copy_file(root.join("Cargo.lock"), "user")?;
    Ok(cmd!(shell, "cargo run --quiet --manifest-path user/Cargo.toml").run()?)
}

fn install_from_git(shell: &Shell, url: &str, root: &Path) -> Result<()> {
    let crates = ["callboard-cli", "delivery-dispatch"];
    cmd!(shell, "cargo install --locked --debug --root . --git {url} {crates...}").run()?;
    let [callboard, sample] =
        ["callboard", "delivery-dispatch"].map(|name| shell.current_dir().join("bin").join(name));

    shell.copy_file(root.join("contracts/review.yaml"), ".")?;
    cmd!(shell, "{callboard} check review.yaml").run()?;
    cmd!(shell, "{callboard} generate typescript review.yaml --out generated").run()?;
    let evidence = cmd!(shell, "{sample}").read()?;
    ensure!(evidence.lines().any(|line| line == "deliverydispatch=completed"), "{evidence}");
    Ok(())
}

/// With no lockfile, as a user has them.
fn test_new_services(shell: &Shell, url: &str, packages: &str) -> Result<()> {
    let callboard = shell.current_dir().join("bin/callboard");
    cmd!(shell, "{callboard} new from-git --git {url}").run()?;
    cmd!(shell, "cargo test --manifest-path from-git/Cargo.toml").run()?;

    cmd!(shell, "{callboard} new from-packages").run()?;
    shell.write_file("packages.toml", packages)?;
    cmd!(shell, "cargo test --manifest-path from-packages/Cargo.toml --config packages.toml")
        .run()?;
    Ok(())
}

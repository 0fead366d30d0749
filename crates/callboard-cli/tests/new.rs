//! What `callboard new` writes and refuses. `tests/new-service` compiles and runs the service.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::tempdir;

/// Runs the command, which must end with `status`, and gives its standard error.
#[track_caller]
fn new(folder: impl AsRef<Path>, arguments: &[&str], status: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_callboard"));
    let output = command.arg("new").args(arguments).current_dir(folder).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{arguments:?}: {output:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// The dependencies of the package `name` in the folder of that name, as Cargo reads them.
fn dependencies(parent: impl AsRef<Path>, name: &str) -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1", "--manifest-path"]);
    let output = cargo.arg(parent.as_ref().join(name).join("Cargo.toml")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == name);
    package.unwrap()["dependencies"].as_array().unwrap().clone()
}

#[test]
fn the_service_has_every_file_of_the_template_and_the_versions_that_it_is_tested_with() {
    let folder = tempdir().unwrap();
    new(&folder, &["My-shop_2"], 0);
    let (service, template) = (folder.path().join("My-shop_2"), Path::new("template"));
    for part in ["", "src"] {
        let count = |root: &Path| fs::read_dir(root.join(part)).unwrap().count();
        assert_eq!(count(&service), count(template), "in `{part}`");
    }
    assert!(fs::read_to_string(service.join("README.md")).unwrap().starts_with("# My-shop_2"));

    let versions = |all: Vec<Value>| -> BTreeSet<_> {
        all.iter().map(|it| format!("{} {} {}", it["name"], it["req"], it["kind"])).collect()
    };
    let written = versions(dependencies(&folder, "My-shop_2"));
    let tested = versions(dependencies("../../tests", "new-service"));
    assert!(!written.is_empty() && written.is_subset(&tested), "{written:#?} {tested:#?}");
}

#[test]
fn a_url_stays_text_and_serves_every_crate_of_callboard() {
    let folder = tempdir().unwrap();
    let url = r#"file:///a", branch = "b\c/é/{{name}}/{{source}}'"#;
    new(&folder, &["shop", "--git", url], 0);
    let expected = format!("git+{}", url::Url::parse(url).unwrap());
    let mut ours = dependencies(&folder, "shop");
    ours.retain(|it| it["name"].as_str().unwrap().starts_with("callboard"));
    assert_eq!(Vec::from_iter(ours.iter().map(|it| &it["source"])), [expected.as_str(); 3]);
}

#[test]
fn a_service_inside_another_workspace_stands_alone() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("Cargo.toml"), "[workspace]").unwrap();
    new(&folder, &["shop"], 0);
    assert!(dependencies(&folder, "shop").iter().any(|it| it["name"] == "callboard"));
}

#[test]
fn a_bad_name_or_url_is_explained_and_nothing_is_written() {
    let (folder, long) = (tempdir().unwrap(), "a".repeat(65));
    for name in ["", ".", "a/b", "a b", "a\"b", "a\nb", "1st", "-a", "é", "a.b", &long] {
        assert!(new(&folder, &["--", name], 2).contains("a name is 1 to 64"), "{name}");
    }
    assert!(new(&folder, &["build"], 2).contains("Cargo allows no program"));
    for url in ["", "../callboard", "git@host:path", "host:path", "file:///a\nb"] {
        assert!(new(&folder, &["shop", "--git", url], 2).contains("Cargo needs a URL"), "{url}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn what_is_there_is_left_alone() {
    let folder = tempdir().unwrap();
    let files = ["file", "shop/README.md"].map(|it| folder.path().join(it));
    fs::create_dir(folder.path().join("shop")).unwrap();
    files.iter().for_each(|file| fs::write(file, "mine").unwrap());
    for name in ["file", "shop"] {
        assert!(new(&folder, &[name], 2).contains("already exists"));
    }
    assert_eq!(files.map(|file| fs::read_to_string(file).unwrap()), ["mine"; 2]);
    assert_eq!(fs::read_dir(folder.path().join("shop")).unwrap().count(), 1);
}

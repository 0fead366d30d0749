use std::fs;
use std::path::Path;

fn sources_under(directory: &Path) -> String {
    let read = |path: &Path| match path.extension() {
        None if path.is_dir() => sources_under(path),
        Some(extension) if extension == "rs" => fs::read_to_string(path).unwrap(),
        _ => String::new(),
    };
    fs::read_dir(directory).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn every_test_that_the_guarantees_name_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let sources = ["crates", "tests"].map(|it| sources_under(&root.join(it))).concat();
    let page = fs::read_to_string(root.join("docs/guarantees.md")).unwrap();
    let names = page.split('`').filter(|it| !it.contains(' ') && it.matches('_').count() > 2);
    let (found, missing): (Vec<_>, Vec<_>) =
        names.partition(|it| sources.contains(&format!("fn {it}(")));
    assert!(found.len() > 20 && missing.is_empty(), "{missing:?}");
}

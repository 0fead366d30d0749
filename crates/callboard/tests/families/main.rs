//! The supervisors, pools and wrappers: as pure folds, under random faults, and on the runtime.

mod assembly;
mod cast;
mod dynamic_entries;
mod lost_proxies;
mod pools;
mod properties;
mod recovery;
mod running;
mod scale;
mod wrappers;

/// After a deliberate change, run this with `TRYBUILD=overwrite` and read the new text.
#[test]
fn each_compile_error_names_the_missing_or_wrong_choice() {
    trybuild::TestCases::new().compile_fail("tests/families/diagnostics/*.rs");
}

#[test]
fn no_compile_error_shows_the_plumbing_of_a_family_or_a_wrapper() {
    let plumbing =
        ["FamilyEffect", "FamilyFact", "WrapperEffect", "WrapperFact", "Crew<", "Owner<"];
    let files =
        std::fs::read_dir("tests/families/diagnostics").unwrap().map(|it| it.unwrap().path());
    let messages = Vec::from_iter(files.filter(|path| path.extension() == Some("stderr".as_ref())));
    assert!(!messages.is_empty());
    for path in messages {
        let message = std::fs::read_to_string(&path).unwrap();
        assert_eq!(plumbing.iter().find(|name| message.contains(*name)), None, "in {path:?}");
    }
}

//! What the compiler says about a newcomer's commonest mistakes.
//!
//! After a deliberate change, run this with `TRYBUILD=overwrite` and read the new text.

#[test]
fn each_error_names_the_mistake() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/diagnostics/*.rs");
    #[cfg(feature = "cluster")]
    cases.compile_fail("tests/diagnostics/cluster/*.rs");
}

//! What the compiler says about a newcomer's commonest mistakes.
//!
//! After a deliberate change, run this with `TRYBUILD=overwrite` and read the new text.

#[test]
fn each_error_names_the_mistake() {
    trybuild::TestCases::new().compile_fail("tests/diagnostics/*.rs");
}

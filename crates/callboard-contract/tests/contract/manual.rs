//! The reference is complete, and its example is valid.

use crate::codes;

const REFERENCE: &str = include_str!("../../../../docs/interaction-profile.md");

#[test]
fn the_example_has_no_finding() {
    let (_, rest) = REFERENCE.split_once("```yaml\n").unwrap();
    assert_eq!(codes(rest.split_once("```").unwrap().0), "");
}

#[test]
fn every_field_of_the_schema_is_described() {
    let schema: serde_json::Value = callboard_contract::profile_schema().parse().unwrap();
    let words: Vec<_> = REFERENCE.split(|it: char| !it.is_alphabetic()).collect();
    let definitions = schema["definitions"].as_object().unwrap().values();
    for field in definitions.filter_map(|it| it["properties"].as_object()).flat_map(|it| it.keys())
    {
        assert!(words.contains(&field.as_str()), "{field}");
    }
}

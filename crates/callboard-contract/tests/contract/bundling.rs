//! A bundle is its contract, in one file.

use callboard_contract::{Contract, Report, Target};

use crate::{carrying, example, examples, from_files, valid};

pub fn assert_bundles_alike(name: &str, contract: &Contract) {
    let codes = |report: &Report| {
        let mut codes: Vec<_> = report.diagnostics.iter().map(|it| it.code).collect();
        codes.sort();
        codes
    };
    for text in [contract.bundle().to_yaml(), contract.bundle().to_json()] {
        let bundled =
            Contract::parse("elsewhere/bundle", text).unwrap_or_else(|it| panic!("{name}: {it}"));
        assert_eq!(bundled.files().count(), 1, "{name}");
        assert_eq!(codes(&bundled.warnings), codes(&contract.warnings), "{name}");
        assert_eq!(contract.diff(&bundled).to_string(), "no changes\n", "{name}");
        assert_eq!(bundled.bundle().to_json(), contract.bundle().to_json(), "{name}");
    }
}

#[test]
fn a_bundle_checks_the_same_and_differs_in_nothing() {
    examples().iter().for_each(|(name, contract)| assert_bundles_alike(name, contract));
}

#[test]
fn a_schema_from_another_file_becomes_a_component() {
    let bundle: serde_json::Value =
        serde_json::from_str(&example("split").bundle().to_json()).unwrap();
    let schemas = &bundle["components"]["schemas"];
    assert_eq!(
        schemas["Folder"]["properties"]["files"]["items"]["$ref"],
        "#/components/schemas/file"
    );
    assert_eq!(schemas["file"]["properties"]["folder"]["$ref"], "#/components/schemas/Folder");
}

#[test]
fn schemas_of_one_name_keep_their_types() {
    let payload =
        "{ properties: { a: { items: { $ref: x.yaml#/node } }, b: { $ref: y.yaml#/node } } }";
    let named = "components: { schemas: { first: { properties: { y: { $ref: y.yaml#/node } } } } }";
    let contract = from_files(&[
        ("api.yaml", &(carrying("send", payload) + named)),
        ("x.yaml", "node: { properties: { x: { type: string } } }"),
        ("y.yaml", "node: { properties: { y: { type: integer } } }"),
    ]);
    let bundled = valid(&contract.bundle().to_json());
    assert_eq!(contract.generate(Target::Rust), bundled.generate(Target::Rust));
}

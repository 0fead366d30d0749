//! Where `$ref` is a reference, and where it is a key like any other.

use callboard_contract::{Contract, Impact, Target};
use serde_json::{Value, json};

use crate::bundling::assert_bundles_alike;
use crate::{carrying, codes, document, from_files, valid};

const DATA: [&str; 5] =
    ["const: @", "default: @", "enum: [@]", "examples: [@]", "default: { inner: [@] }"];

fn holding(keyword: &str, target: &str) -> String {
    let data = keyword.replace('@', &format!("{{ $ref: '{target}' }}"));
    format!("{{ type: object, {data} }}")
}

fn payload(contract: &Contract) -> Value {
    contract.operations["o"].payload.to_json().unwrap()
}

#[test]
fn a_reference_in_a_schemas_data_is_kept_as_it_is_written() {
    for keyword in DATA {
        for target in ["#/nothing", "#/info", "missing.yaml", "https://example.com/a b"] {
            let contract = valid(&carrying("send", &holding(keyword, target)));
            let written = json!({ "$ref": target }).to_string();
            assert!(payload(&contract).to_string().contains(&written), "{keyword}");
            assert!(contract.bundle().to_json().contains(target));
            assert!(contract.operations["o"].payload.validator().is_ok());
            assert_bundles_alike(keyword, &contract);
            for target in [Target::Rust, Target::TypeScript] {
                assert!(contract.generate(target).is_ok());
            }
        }
    }
}

#[test]
fn examples_changes_and_pages_see_the_same_data() {
    let constant = |target| holding("const: @", target);
    let example =
        |value| format!("{}\n        examples: [{{ payload: {value} }}]", constant("#/info"));
    assert_eq!(codes(carrying("send", &example("{ $ref: '#/info' }"))), "");
    assert_eq!(codes(carrying("send", &example("{ title: t, version: v }"))), "?type-mismatch");

    let [old, new] = ["#/info", "#/%69nfo"].map(|it| valid(&carrying("send", &constant(it))));
    assert_eq!(old.diff(&new).worst(), Some(Impact::Breaking));
    assert!(old.to_markdown().contains(r##"`{"$ref":"#/info"}`"##));
}

#[test]
fn what_is_only_named_like_data_is_a_schema() {
    for holder in ["properties", "patternProperties", "dependencies", "definitions"] {
        for name in ["const", "default", "enum", "examples", "example", "x-a"] {
            let check = |inner: &str| {
                codes(carrying("send", &format!("{{ {holder}: {{ {name}: {inner} }} }}")))
            };
            assert_eq!(check("{ $ref: '#/nothing' }"), "unresolved-ref", "{holder} {name}");
            assert_eq!(check("{ items: { $ref: '#/nothing' } }"), "unresolved-ref");
            assert_eq!(check(&holding("default: @", "#/nothing")), "", "{holder} {name}");
        }
    }
    for section in ["schemas", "messages"] {
        let named = format!("components: {{ {section}: {{ default: {{ $ref: '#/nothing' }} }} }}");
        assert_eq!(codes(document(&named)), "unresolved-ref");
    }
}

#[test]
fn data_is_data_in_every_place_for_a_schema() {
    for place in [
        "components: { schemas: { properties: @ } }",
        "components: { messages: { m: { headers: @ } } }",
        "components: { messages: { m: { payload: { schemaFormat: application/schema+json;version=draft-07, schema: @ } } } }",
        "components: { messages: { m: { bindings: { kafka: { key: @ } } } } }",
        "components: { messageBindings: { b: { kafka: { key: @ } } } }",
        "components: { schemas: { s: { $ref: '#/x-shelf/s' } } }\nx-shelf: { s: @ }",
        "x-interactions: { profile: 1, ports: { p: { kind: handler, version: 1, input: @ } } }",
    ] {
        let schema = holding("default: @", "#/nothing");
        assert_eq!(codes(document(&place.replace('@', &schema))), "", "{place}");
    }
}

#[test]
fn another_file_is_read_as_what_refers_to_it() {
    let message = "{ $ref: schema.yaml }\n        examples: { $ref: shown.yaml }";
    let contract = from_files(&[
        ("api.yaml", &carrying("send", message)),
        ("schema.yaml", "{ default: { $ref: a }, enum: { $ref: values.yaml } }"),
        ("values.yaml", "[{ $ref: a }]"),
        ("shown.yaml", "- payload: { $ref: a }"),
    ]);
    assert!(contract.warnings.diagnostics.is_empty());
    assert_eq!(payload(&contract)["enum"], json!([{ "$ref": "a" }]));
    assert_bundles_alike("files", &contract);
}

#[test]
fn a_schema_in_another_format_is_bundled_in_its_place() {
    let avro =
        "{ schemaFormat: application/vnd.apache.avro;version=1.9.0, schema: { $ref: user.avsc } }";
    let contract = from_files(&[
        ("api.yaml", &carrying("send", avro)),
        ("user.avsc", "{ type: record, name: User, fields: [{ name: id, type: long }] }"),
    ]);
    assert_bundles_alike("avro", &contract);
}

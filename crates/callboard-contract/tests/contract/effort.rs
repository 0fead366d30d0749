//! No schema and no value makes validation hang, or overflow the stack.

use callboard_contract::limits::MAX_NESTED_SCHEMAS;
use callboard_contract::{Code, Impact, Target, UnusableSchema, Validator};
use serde_json::{Value, json};

use crate::{REVIEW, carrying, codes, edited, findings, valid};

fn to(index: usize) -> Value {
    json!({ "$ref": format!("#/components/schemas/S{index}") })
}

fn components(schemas: &[Value]) -> String {
    let entries = schemas.iter().enumerate().map(|(index, it)| format!("    S{index}: {it}\n"));
    format!("components:\n  schemas:\n{}", entries.collect::<String>())
}

/// A document whose payload is the first of these schemas.
fn with_examples(schemas: &[Value], examples: &[Value]) -> String {
    let examples: Value = examples.iter().map(|it| json!({ "payload": it })).collect();
    carrying("send", &format!("{}\n        examples: {examples}", to(0))) + &components(schemas)
}

fn validator(schemas: &[Value]) -> Result<Validator, UnusableSchema> {
    valid(&with_examples(schemas, &[])).operations["o"].payload.validator()
}

type Wrap = fn(Value) -> Value;

fn nested(levels: usize, core: Value, wrap: Wrap) -> Value {
    (0..levels).fold(core, |inner, _| wrap(inner))
}

fn in_object(inner: Value) -> Value {
    Value::from_iter([("a", inner)])
}

fn in_list(inner: Value) -> Value {
    vec![inner].into()
}

fn doubling(keyword: &str) -> Vec<Value> {
    let links = (1..=40).map(|next| json!({ keyword: [to(next), to(next)] }));
    links.chain([json!({ "type": "string" })]).collect()
}

#[test]
fn schemas_that_double_at_each_step_are_too_large() {
    for keyword in ["anyOf", "oneOf", "allOf"] {
        let schemas = doubling(keyword);
        assert_eq!(codes(with_examples(&schemas, &[json!(1)])), "too-large");
        assert_eq!(validator(&schemas).unwrap_err(), UnusableSchema::TooLarge);
        let contract = valid(&with_examples(&schemas, &[]));
        assert_eq!(contract.generate(Target::Rust).is_ok(), keyword != "oneOf");
    }
}

#[test]
fn schemas_that_all_refer_to_each_other_are_too_large() {
    let all: Vec<_> = (0..14).map(to).collect();
    let schemas = vec![json!({ "type": "string", "anyOf": all }); 14];
    assert_eq!(codes(with_examples(&schemas, &[json!(1)])), "too-large");
}

#[test]
fn work_that_doubles_at_each_level_of_a_value_is_too_large_only_if_the_value_is_invalid() {
    let ways: [(_, Wrap); 6] = [
        (json!({ "type": "object", "properties": { "a": to(0) } }), in_object),
        (json!({ "type": "object", "patternProperties": { "^a": to(0) } }), in_object),
        (json!({ "type": "object", "additionalProperties": to(0) }), in_object),
        (json!({ "type": "array", "items": to(0) }), in_list),
        (json!({ "type": "array", "items": [to(0)] }), in_list),
        (json!({ "type": "array", "contains": to(0) }), in_list),
    ];
    for (way, wrap) in ways {
        let schemas = [json!({ "anyOf": [way, way, { "type": "string" }] })];
        let check = |levels, core| codes(with_examples(&schemas, &[nested(levels, core, wrap)]));
        assert_eq!(check(100, json!(1)), "too-large", "{way}");
        assert_eq!(check(100, json!("text")), "", "{way}");
        assert_eq!(check(8, json!(1)), "?type-mismatch", "{way}");
    }
}

#[test]
fn a_large_value_is_told_where_its_fault_is() {
    let validator = validator(&[json!({ "items": { "type": "integer" } })]).unwrap();
    let value: Value = (0..300_000).map(Value::from).chain([json!("text")]).collect();
    assert_eq!(validator.validate(&value).unwrap_err().pointer, "/300000");
}

#[test]
fn the_deepest_value_that_is_allowed_fits_on_a_threads_stack() {
    for (keyword, chain) in [("allOf", 16), ("anyOf", 16), ("oneOf", 512), ("anyOf", 4)] {
        let links = (1..chain).map(|next| json!({ keyword: [to(next)], "minItems": 1 }));
        let schemas: Vec<_> = links.chain([json!({ "type": "array", "items": to(0) })]).collect();
        let (validator, levels) = (validator(&schemas).unwrap(), MAX_NESTED_SCHEMAS / chain);
        let verdict = |levels| validator.validate(&nested(levels, json!(1), in_list)).unwrap_err();
        assert_eq!([levels - 1, levels].map(|it| verdict(it).is_too_large), [false, true]);
    }
}

#[test]
fn a_schema_may_hold_itself_through_a_list_or_a_map() {
    let inner = json!({ "$ref": "#/components/schemas/S0/properties" });
    let by_map = json!({ "properties": { "a": { "type": "object", "properties": inner } } });
    let inner = json!({ "$ref": "#/components/schemas/S0/allOf" });
    let by_list =
        json!({ "allOf": [{ "type": "object", "properties": { "a": { "allOf": inner } } }] });
    for schema in [by_map, by_list] {
        let examples = [json!({}), json!(1)].map(|core| nested(3, core, in_object));
        assert_eq!(codes(with_examples(&[schema], &examples)), "?type-mismatch");
    }
}

#[test]
fn a_success_value_is_held_to_the_same_limits() {
    let edits = format!(
        "verdict: {{ => verdict: {{ allOf: [{}], && components:\n  schemas:\n => {}",
        to(0),
        components(&doubling("allOf"))
    );
    let text = edited(REVIEW, &edits);
    let line = text.lines().position(|it| it.contains("equals:")).unwrap() + 1;
    assert!(findings(text).iter().any(|it| (it.code, it.line) == (Code::TooLarge, line)));
}

#[test]
fn a_change_that_is_too_large_to_decide_is_unknown() {
    let version = |leaf: &str| {
        let way = json!({ "type": "array", "items": to(1) });
        let listed = json!({ "const": nested(60, json!(1), in_list), "allOf": [to(1)] });
        valid(&with_examples(&[listed, json!({ "anyOf": [way, way, { "type": leaf }] })], &[]))
    };
    assert_eq!(version("string").diff(&version("integer")).worst(), Some(Impact::Unknown));
}

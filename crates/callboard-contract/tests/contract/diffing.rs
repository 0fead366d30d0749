//! What is breaking, what is compatible, and what cannot be said.

use callboard_contract::Impact::{self, Breaking, Compatible, Unknown};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::{PATTERNS, REVIEW, carrying, edited, seeded, valid};

fn impact(old: &str, new: &str) -> Option<Impact> {
    valid(old).diff(&valid(new)).worst()
}

#[test]
fn each_change_has_its_impact() {
    let changes = [
        (REVIEW, "Document review => Another title", None),
        (REVIEW, "review.result. => review.answer.", Some(Breaking)),
        (REVIEW, "minLength: 1 => minLength: 2", Some(Compatible)),
        (REVIEW, "minLength: 1 => minLength: 0", Some(Breaking)),
        (REVIEW, "[approve, reject] => [approve, reject, abstain]", Some(Compatible)),
        (REVIEW, "[approve, reject] => [approve]", Some(Breaking)),
        (REVIEW, "required: [verdict] => required: [verdict, score]", Some(Breaking)),
        (REVIEW, "comment: { => tags: { type: array }\n        comment: {", Some(Compatible)),
        (REVIEW, "comment: { type: string => comment: { type: string, pattern: a", Some(Unknown)),
        (REVIEW, "TeamId: { alphabet: lower => TeamId: { alphabet: ascii", Some(Compatible)),
        (REVIEW, "TeamId: { alphabet: lower => TeamId: { alphabet: hex", Some(Breaking)),
        (REVIEW, "PeerId: { alphabet: lower => PeerId: { alphabet: ascii", Some(Breaking)),
        (REVIEW, "inputs: { => inputs: { site: TeamId,", Some(Breaking)),
        (REVIEW, "quorum: 2 => quorum: 3", Some(Breaking)),
        (REVIEW, "max: 5m => max: 10m", Some(Compatible)),
        (REVIEW, "max: 5m => max: 1m", Some(Breaking)),
        (REVIEW, "lateResults: record => lateResults: record\n      count: peers", None),
        (REVIEW, "resolver, version: 1 => resolver, version: 2", Some(Unknown)),
        (REVIEW, "action: send, => action: send, bindings: { nats: { queue: q } },", Some(Unknown)),
        (REVIEW, "    review:\n => \x20   renamed:\n", Some(Breaking)),
        (PATTERNS, "maxAge: 24h => maxAge: 1h", Some(Breaking)),
        (PATTERNS, "attempts: 3 => attempts: 4", Some(Unknown)),
        (PATTERNS, "onFailureOf: total => onFailureOf: cheapest", Some(Unknown)),
    ];
    for (base, edit, expected) in changes {
        assert_eq!(impact(base, &edited(base, edit)), expected, "{edit}");
    }
}

#[test]
fn the_same_change_breaks_in_one_direction_only() {
    let [narrow, wide] = ["{ type: integer }", "{ type: number }"];
    assert_eq!(impact(&carrying("send", narrow), &carrying("send", wide)), Some(Breaking));
    assert_eq!(impact(&carrying("receive", narrow), &carrying("receive", wide)), Some(Compatible));
}

fn schemas() -> impl Strategy<Value = Value> {
    let plain = select(vec![
        json!({}),
        json!({ "type": "integer" }),
        json!({ "type": "integer", "minimum": 1 }),
        json!({ "type": "number", "exclusiveMinimum": 0 }),
        json!({ "type": "number", "multipleOf": 2 }),
        json!({ "type": ["string", "null"] }),
        json!({ "type": "string", "maxLength": 1 }),
        json!({ "type": "string", "pattern": "a" }),
        json!({ "enum": ["a", 1] }),
    ]);
    plain.prop_recursive(2, 4, 2, |inner| {
        (inner.clone(), inner, 0..7).prop_map(|(a, b, form)| match form {
            0 => json!({ "oneOf": [a, b] }),
            1 => json!({ "anyOf": [a, b] }),
            2 => json!({ "allOf": [a, b] }),
            3 => json!({ "not": a }),
            4 => json!({ "type": "array", "items": a }),
            5 => json!({ "type": "object", "properties": { "a": a }, "additionalProperties": b }),
            _ => json!({
                "type": "object",
                "properties": { "a": a },
                "required": ["a"],
                "additionalProperties": false,
            }),
        })
    })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_compatible_change_refuses_nothing_that_was_accepted(old in schemas(), new in schemas()) {
        let [old, new] = [old, new].map(|it| valid(&carrying("receive", &it.to_string())));
        if old.diff(&new).worst().is_none_or(|worst| worst == Compatible) {
            let [before, after] =
                [&old, &new].map(|it| it.operations["o"].payload.validator().unwrap());
            for scalar in json!([null, 0, 0.5, 1, 2, "a", "b", "ab"]).as_array().unwrap() {
                let forms = json!([scalar, [scalar], { "a": scalar }, { "b": scalar }]);
                for value in forms.as_array().unwrap() {
                    let [was, is] = [&before, &after].map(|it| it.validate(value).is_ok());
                    prop_assert!(is || !was, "{value}");
                }
            }
        }
    }
}

#[test]
fn what_is_not_decided_is_not_passed() {
    let silent = |action| {
        edited(&carrying(action, "{}"), "    messages:\n      m:\n        payload: {}\n =>")
    };
    assert_eq!(impact(&silent("receive"), &carrying("receive", "{}")), Some(Unknown));
    assert_eq!(impact(&carrying("send", "{}"), &silent("send")), Some(Unknown));
    let with = |parameter: &str| {
        let edit =
            format!("address: c => address: c.{{p}}\n    parameters: {{ p: {{ {parameter} }} }}");
        edited(&carrying("send", "{}"), &edit)
    };
    for parameter in ["location: '$message.payload#/a'", "default: a"] {
        assert_eq!(impact(&with(""), &with(parameter)), Some(Unknown), "{parameter}");
    }
}

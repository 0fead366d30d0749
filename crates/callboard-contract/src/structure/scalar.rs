//! The keywords that look at one value, and not inside it.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use regress::Regex;
use serde_json::{Value, json};

use crate::source::Node;

thread_local! {
    static PATTERNS: RefCell<HashMap<&'static str, Regex>> = RefCell::default();
    static FORMATS: RefCell<HashMap<&'static str, jsonschema::Validator>> = RefCell::default();
}

pub(super) fn has_type(node: Node<'_>, expected: &Value) -> bool {
    match expected {
        Value::Array(types) => types.iter().any(|expected| has_type(node, expected)),
        _ if expected == "integer" => node.number().is_some_and(|number| number.fract() == 0.0),
        _ => expected == type_of(node),
    }
}

pub(super) fn type_of(node: Node<'_>) -> &'static str {
    match node.scalar() {
        Some(Value::Null) => "null",
        Some(Value::Bool(_)) => "boolean",
        Some(Value::Number(_)) => "number",
        Some(_) => "string",
        None if node.is_list() => "array",
        None => "object",
    }
}

pub(super) fn breaks(keyword: &str, argument: &'static Value, node: Node<'_>) -> bool {
    let length = || node.text().map(|text| text.chars().count() as f64);
    let size = |applies: bool| applies.then(|| node.children().count() as f64);
    let below = |value: Option<f64>| value.is_some() && value < argument.as_f64();
    let above = |value: Option<f64>| value > argument.as_f64();
    let text = || node.text().zip(argument.as_str());
    // JSON Schema does not tell `1` from `1.0`.
    let is = |allowed: &Value| match allowed.as_f64() {
        Some(number) => node.number() == Some(number),
        None => node.scalar() == Some(allowed),
    };
    match keyword {
        "const" => !is(argument),
        "enum" => !argument.as_array().is_some_and(|all| all.iter().any(is)),
        "minimum" => below(node.number()),
        "maximum" => above(node.number()),
        "exclusiveMinimum" => node.number().is_some() && !above(node.number()),
        "minLength" => below(length()),
        "maxLength" => above(length()),
        "minItems" => below(size(node.is_list())),
        "minProperties" => below(size(node.is_map())),
        "maxProperties" => above(size(node.is_map())),
        "uniqueItems" if argument == true && node.is_list() => {
            let mut seen = HashSet::new();
            !node.children().all(|item| seen.insert(item.resolved().to_json()))
        }
        "pattern" => text().is_some_and(|(text, pattern)| !matches_pattern(pattern, text)),
        "format" => text().is_some_and(|(text, format)| !has_format(format, text)),
        "propertyNames" if node.is_map() => argument["format"]
            .as_str()
            .is_some_and(|format| !node.children().all(|field| has_format(format, field.name()))),
        _ => false,
    }
}

pub(super) fn matches_pattern(pattern: &'static str, text: &str) -> bool {
    PATTERNS.with_borrow_mut(|patterns| {
        let compile = || Regex::new(pattern).expect("a built-in pattern is valid");
        patterns.entry(pattern).or_insert_with(compile).find(text).is_some()
    })
}

fn has_format(format: &'static str, text: &str) -> bool {
    if format == "regex" {
        return Regex::new(text).is_ok();
    }
    FORMATS.with_borrow_mut(|formats| {
        let compile =
            || jsonschema::draft7::new(&json!({ "format": format })).expect("a format is a schema");
        formats.entry(format).or_insert_with(compile).is_valid(&json!(text))
    })
}

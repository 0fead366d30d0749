use std::collections::HashSet;
use std::fmt;

use indexmap::IndexSet;
use serde_json::Value;

use super::Shape;
use crate::source::Node;

/// A kind of JSON value. `Number` takes in `Integer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    String,
    Number,
    Integer,
    Boolean,
    Object,
    Array,
    Null,
}

impl Kind {
    const ALL: [Kind; 7] = [
        Kind::String,
        Kind::Number,
        Kind::Integer,
        Kind::Boolean,
        Kind::Object,
        Kind::Array,
        Kind::Null,
    ];

    pub fn name(self) -> &'static str {
        ["string", "number", "integer", "boolean", "object", "array", "null"][self as usize]
    }

    fn of(value: &Value) -> Kind {
        match value {
            Value::Null => Kind::Null,
            Value::Bool(_) => Kind::Boolean,
            Value::Number(_) if value.as_f64().is_some_and(|it| it.fract() == 0.0) => Kind::Integer,
            Value::Number(_) => Kind::Number,
            Value::String(_) => Kind::String,
            Value::Array(_) => Kind::Array,
            Value::Object(_) => Kind::Object,
        }
    }

    pub fn includes(self, other: Kind) -> bool {
        self == other || (self, other) == (Kind::Number, Kind::Integer)
    }

    /// Whether a schema's `type`, if it has one, names only kinds.
    pub(super) fn are_named_by(schema: Node<'_>) -> bool {
        let is_kind = |node: Node<'_>| Kind::ALL.iter().any(|it| node.text() == Some(it.name()));
        schema
            .get("type")
            .is_none_or(|it| is_kind(it) || it.is_list() && it.children().all(is_kind))
    }

    fn is_allowed_by(self, schema: Node<'_>) -> bool {
        let names = |node: Node<'_>| {
            Kind::ALL.iter().any(|it| node.text() == Some(it.name()) && it.includes(self))
        };
        schema.scalar() != Some(&Value::Bool(false))
            && schema.get("type").is_none_or(|types| names(types) || types.children().any(names))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The values of one kind that satisfy all of some schemas, none of which has a choice left.
#[derive(Clone)]
pub(crate) struct Case<'t> {
    pub kind: Kind,
    pub parts: Vec<Node<'t>>,
    /// All its values, if `enum` or `const` lists them.
    pub values: Option<Vec<Value>>,
    /// The last branch of a `oneOf` or `anyOf` that led here.
    pub chosen: Option<Node<'t>>,
    /// Whether a `oneOf` led here, so that a value must match no sibling.
    pub exclusive: bool,
}

impl<'t> Case<'t> {
    pub(super) fn split(
        parts: Vec<Node<'t>>,
        chosen: Option<Node<'t>>,
        exclusive: bool,
    ) -> Vec<Case<'t>> {
        let lists = parts.iter().flat_map(|part| {
            let listed = part.get("enum").map(|list| list.children().map(Node::to_json).collect());
            [listed, part.get("const").map(|value| vec![value.to_json()])]
        });
        let values = lists.flatten().reduce(|mut kept: Vec<Value>, list| {
            let list: HashSet<Value> = list.into_iter().map(normalized).collect();
            kept.retain(|value| list.contains(&normalized(value.clone())));
            kept
        });
        let allowed = |kind: Kind| parts.iter().all(|part| kind.is_allowed_by(*part));
        let case = |kind: Kind| {
            let of_kind = |all: &Vec<Value>| {
                all.iter().filter(|it| kind.includes(Kind::of(it))).cloned().collect()
            };
            let values: Option<Vec<Value>> = values.as_ref().map(of_kind);
            let is_empty = values.as_ref().is_some_and(Vec::is_empty);
            (allowed(kind) && !is_empty).then(|| Case {
                kind,
                parts: parts.clone(),
                values,
                chosen,
                exclusive,
            })
        };
        Kind::ALL
            .into_iter()
            .filter(|it| *it != Kind::Integer || !allowed(Kind::Number))
            .filter_map(case)
            .collect()
    }

    /// The argument of `keyword` in each part that has it.
    pub fn keyword(&self, keyword: &str) -> impl Iterator<Item = Node<'t>> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// Whether the author meant this kind. With no `type`, `properties` still says "an object".
    pub fn is_intended(&self) -> bool {
        let has = |keyword| self.keyword(keyword).next().is_some();
        match self.kind {
            _ if has("type") || self.values.is_some() => true,
            Kind::Object => has("properties") || has("additionalProperties"),
            Kind::Array => has("items"),
            _ => false,
        }
    }

    /// The tightest of a lower bound's arguments.
    pub fn least(&self, keyword: &str) -> Option<f64> {
        self.keyword(keyword).filter_map(Node::number).reduce(f64::max)
    }

    /// The tightest of an upper bound's arguments.
    pub fn most(&self, keyword: &str) -> Option<f64> {
        self.keyword(keyword).filter_map(Node::number).reduce(f64::min)
    }

    pub fn required(&self) -> IndexSet<&'t str> {
        self.keyword("required").flat_map(Node::children).filter_map(Node::text).collect()
    }

    /// The fields that it declares or requires.
    pub fn field_names(&self) -> IndexSet<&'t str> {
        self.keyword("properties")
            .flat_map(Node::children)
            .map(Node::name)
            .chain(self.required())
            .collect()
    }

    pub fn field(&self, name: &str) -> Shape<'t> {
        Shape::all_of(self.parts.iter().filter_map(|part| {
            let declared = part.get("properties").and_then(|fields| fields.written(name));
            declared.or_else(|| others(*part))
        }))
    }

    /// The fields that it does not name, if it says anything about them.
    pub fn other_fields(&self) -> Option<Shape<'t>> {
        let parts: Vec<_> = self.parts.iter().filter_map(|part| others(*part)).collect();
        (!parts.is_empty() || self.keyword("patternProperties").next().is_some())
            .then(|| Shape::all_of(parts))
    }

    /// The schemas, or lists of required fields, that apply to only some of its values.
    pub fn conditionals(&self) -> impl Iterator<Item = Node<'t>> {
        let outcomes = ["then", "else"].into_iter().flat_map(|it| self.keyword(it));
        outcomes.chain(self.keyword("dependencies").flat_map(Node::children))
    }

    /// How many items have a schema of their own.
    pub fn positions(&self) -> usize {
        let tuples = self.keyword("items").filter(|items| items.is_list());
        tuples.map(|items| items.children().count()).max().unwrap_or(0)
    }

    pub fn item(&self, index: usize) -> Shape<'t> {
        Shape::all_of(self.parts.iter().filter_map(|part| match part.get("items")? {
            tuple if tuple.is_list() => {
                tuple.children().nth(index).or_else(|| part.get("additionalItems"))
            }
            items => Some(items),
        }))
    }

    /// What a JSON Pointer finds under `key`, unless there is no reason to expect anything.
    pub(super) fn child(&self, key: &str) -> Option<Shape<'t>> {
        let child = match self.kind {
            Kind::Array => self.item(key.parse().ok()?),
            Kind::Object => {
                let names = self.field_names();
                let expected =
                    names.is_empty() || names.contains(key) || self.other_fields().is_some();
                expected.then(|| self.field(key))?
            }
            _ => return None,
        };
        child.may_be(&Kind::ALL).then_some(child)
    }
}

/// A part's `additionalProperties`, unless patterns make it unclear which fields that governs.
fn others(part: Node<'_>) -> Option<Node<'_>> {
    part.get("additionalProperties").filter(|_| part.get("patternProperties").is_none())
}

/// JSON Schema does not tell `1` from `1.0`.
fn normalized(value: Value) -> Value {
    match value.as_f64() {
        Some(number) if value.is_f64() && number as i64 as f64 == number => {
            Value::from(number as i64)
        }
        _ => value,
    }
}

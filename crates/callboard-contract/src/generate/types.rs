//! From schemas to types.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::names::Names;
use super::plan::{Body, Definition, Field, Others, Type, short};
use super::rules::{Range, Rules};
use crate::findings::{Code, Findings};
use crate::limits::MAX_DEPTH;
use crate::schema::{Case, Kind, Opaque, Schema, Shape, are_tagged_apart, declared_name};
use crate::source::{Id, Node};
use crate::subject::Domain;

/// The keywords, beside `type`, that have a part in what a type looks like.
const STRUCTURAL: [&str; 19] = [
    "then",
    "else",
    "dependencies",
    "patternProperties",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "const",
    "minLength",
    "maxLength",
    "pattern",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "minItems",
    "maxItems",
];

/// The longest tuple for which Rust derives its traits.
const MAX_TUPLE: usize = 12;

#[derive(Default)]
pub(super) struct Planner<'t> {
    pub definitions: Vec<Definition>,
    pub names: Names,
    pub found: Findings,
    by_shape: HashMap<Shape<'t>, usize>,
    by_cases: HashMap<Vec<(Kind, Vec<Id>)>, usize>,
    tokens: HashMap<(String, String), usize>,
    /// Every alternative of a union asks this of every schema that led to it.
    sole_cases: HashMap<Node<'t>, Option<(Kind, Vec<Id>)>>,
    /// Definitions that have a name and no body yet.
    pending: VecDeque<(usize, Vec<Case<'t>>, Option<Node<'t>>)>,
    /// The shapes that are being spelt out in place. One that recurs needs a name.
    inlining: Vec<Shape<'t>>,
    /// Structs that a value of a sibling in a union might be taken for.
    ambiguous: Vec<usize>,
}

impl<'t> Planner<'t> {
    /// The definition of a schema that the contract declares.
    pub fn declare(&mut self, schema: &'t Schema, hint: &str) -> Option<usize> {
        let shape = schema.shape();
        let is_one = shape.alternatives().len() == 1 && shape != Shape::any();
        is_one.then(|| self.named(&shape, hint))
    }

    /// The type of such a schema, even if it allows anything or is one of several messages.
    pub fn whole(&mut self, schema: &'t Schema, hint: &str) -> Type {
        let shape = schema.shape();
        if shape == Shape::any() { Type::Any } else { Type::Named(self.named(&shape, hint)) }
    }

    /// The definition of the values of a parameter or an input `key`, whose domain may have a `name`.
    pub fn token(&mut self, name: Option<&str>, key: &str, domain: &Arc<Domain>) -> usize {
        let name = name.unwrap_or(if **domain == Domain::default() { "Token" } else { key });
        let identity = (name.to_owned(), domain.to_string());
        if let Some(&index) = self.tokens.get(&identity) {
            return index;
        }
        let body = match &**domain {
            Domain::Enum(values) => Body::Enum(values.iter().cloned().collect()),
            Domain::Text { .. } => Body::Token(domain.clone()),
        };
        let index = self.define(name, Some(&format!("A part of an address: {domain}.")), body);
        self.tokens.insert(identity, index);
        index
    }

    pub fn named(&mut self, shape: &Shape<'t>, hint: &str) -> usize {
        if let Some(&index) = self.by_shape.get(shape) {
            return index;
        }
        let node = shape.node();
        let name =
            node.and_then(|node| declared_name(node).or(node.text_at("title"))).unwrap_or(hint);
        let index = self.define(short(name), shape.description(), Body::Alias(Type::Any));
        self.by_shape.insert(shape.clone(), index);
        let cases = self.cases(shape);
        self.pending.push_back((index, cases, node));
        index
    }

    pub fn define(&mut self, name: &str, description: Option<&str>, body: Body) -> usize {
        let (name, description) = (self.names.type_name(name), description.map(str::to_owned));
        self.definitions.push(Definition { name, description, body });
        self.definitions.len() - 1
    }

    /// Gives every definition its body.
    pub fn finish(&mut self) {
        while let Some((index, cases, own)) = self.pending.pop_front() {
            let name = self.definitions[index].name.clone();
            self.definitions[index].body = self.body(cases, &name, own);
        }
        // Whichever of them a value is taken for, it must not lose fields.
        for &index in &self.ambiguous {
            if let Body::Struct(_, others @ Others::Dropped) = &mut self.definitions[index].body {
                *others = Others::Kept(Type::Any);
            }
        }
    }

    /// The cases that the author meant. There are none if any value will do.
    fn cases(&mut self, shape: &Shape<'t>) -> Vec<Case<'t>> {
        let (node, why, help) = match (shape.cases(), shape.alternatives().concat().first()) {
            (Ok(cases), Some(&node)) if cases.is_empty() => (
                node,
                "no value satisfies it".to_owned(),
                "remove what contradicts itself, such as two `type`s under `allOf`",
            ),
            (Ok(cases), _) => return cases.into_iter().filter(Case::is_intended).collect(),
            (Err(Opaque(node, why)), _) => {
                (node, why, "describe it in JSON Schema, with fewer alternatives if need be")
            }
        };
        self.found.error(
            Code::CannotGenerate,
            node.span(),
            format!("this schema has no type: {why}"),
            help,
        );
        Vec::new()
    }

    fn type_of(&mut self, shape: &Shape<'t>, hint: &str) -> Type {
        let needs_name = shape.node().and_then(declared_name).is_some()
            || self.by_shape.contains_key(shape)
            || self.inlining.contains(shape)
            || self.inlining.len() > MAX_DEPTH;
        if needs_name {
            return Type::Named(self.named(shape, hint));
        }
        self.inlining.push(shape.clone());
        let cases = self.cases(shape);
        let of = self.unnamed(cases, hint, shape.description(), None);
        self.inlining.pop();
        of
    }

    /// A type that is spelt out in place if it can be, and else is named after `hint`.
    fn unnamed(
        &mut self,
        mut cases: Vec<Case<'t>>,
        hint: &str,
        description: Option<&str>,
        own: Option<Node<'t>>,
    ) -> Type {
        let count = cases.len();
        cases.retain(|case| case.kind != Kind::Null);
        let is_nullable = cases.len() < count;
        let inner = match cases.as_slice() {
            [] if is_nullable => return Type::Null,
            [] => Some(Type::Any),
            [case] => self.inline(case, hint, own),
            _ => None,
        };
        let inner = inner.unwrap_or_else(|| {
            let key: Vec<_> = cases.iter().map(|case| (case.kind, structure(case))).collect();
            Type::Named(self.by_cases.get(&key).copied().unwrap_or_else(|| {
                let index = self.define(hint, description, Body::Alias(Type::Any));
                self.by_cases.insert(key, index);
                self.pending.push_back((index, cases, own));
                index
            }))
        });
        if is_nullable { Type::Nullable(inner.into()) } else { inner }
    }

    /// The type of one case, unless it needs a definition of its own.
    fn inline(&mut self, case: &Case<'t>, hint: &str, own: Option<Node<'t>>) -> Option<Type> {
        let key = (case.kind, structure(case));
        let is_all_of_it = |part: &&Node<'t>| {
            let sole = self.sole_cases.entry(**part).or_insert_with(|| sole_case(**part));
            sole.as_ref() == Some(&key)
        };
        let mut declared =
            case.parts.iter().filter(|part| Some(**part) != own && declared_name(**part).is_some());
        if let Some(part) = declared.find(is_all_of_it) {
            return Some(Type::Named(self.named(&Shape::all_of([*part]), hint)));
        }
        let scalar = match case.kind {
            Kind::String if case.values.is_some() => return None,
            Kind::String => Type::Text,
            Kind::Object if !case.field_names().is_empty() => return None,
            Kind::Object => {
                let values = case.other_fields().filter(is_inhabited).unwrap_or_else(Shape::any);
                return Some(Type::Map(self.type_of(&values, &format!("{hint} value")).into()));
            }
            Kind::Array => {
                let array = self.array(case, hint);
                return Some(self.within(array, case));
            }
            Kind::Null => return Some(Type::Null),
            Kind::Boolean => Type::Boolean,
            Kind::Integer if case.keyword("format").any(|it| it.text() == Some("int32")) => {
                Type::Integer32
            }
            Kind::Number
                if !case.values.as_ref().is_some_and(|all| all.iter().all(|it| it.is_i64())) =>
            {
                Type::Number
            }
            Kind::Integer | Kind::Number => Type::Integer,
        };
        let bounded = self.within(scalar, case);
        Some(match &case.values {
            Some(values) => Type::Among(bounded.into(), values.clone()),
            None => bounded,
        })
    }

    /// The type `of`, with the case's rules if it has any.
    fn within(&mut self, of: Type, case: &Case<'t>) -> Type {
        let Some(rules) = Rules::new(&of, case) else { return of };
        if let Some(schema) = case.parts.last().filter(|_| rules.range == Range::Empty) {
            let message = "this schema has no type: its bounds leave no value that one can hold";
            let help = "put the lower bound below the upper one, and both within 64 bits";
            self.found.error(Code::CannotGenerate, schema.span(), message, help);
        }
        Type::Within(of.into(), rules)
    }

    fn array(&mut self, case: &Case<'t>, hint: &str) -> Type {
        let (length, hint) = (case.positions(), format!("{hint} item"));
        let is_closed =
            case.most("maxItems") == Some(length as f64) || !is_inhabited(&case.item(length));
        if (2..=MAX_TUPLE).contains(&length)
            && is_closed
            && case.least("minItems") == Some(length as f64)
        {
            return Type::Tuple(
                (0..length).map(|index| self.type_of(&case.item(index), &hint)).collect(),
            );
        }
        Type::List(
            if length == 0 && !is_closed { self.type_of(&case.item(0), &hint) } else { Type::Any }
                .into(),
        )
    }

    fn body(&mut self, mut cases: Vec<Case<'t>>, name: &str, own: Option<Node<'t>>) -> Body {
        let listed =
            cases.iter().map(|case| case.values.as_ref().filter(|_| case.kind == Kind::String));
        if let Some(values) = listed.collect::<Option<Vec<_>>>().filter(|lists| !lists.is_empty()) {
            let texts =
                values.into_iter().flatten().filter_map(|value| value.as_str().map(str::to_owned));
            return Body::Enum(texts.collect::<indexmap::IndexSet<_>>().into_iter().collect());
        }
        match cases.as_slice() {
            [case] => match self.inline(case, name, own) {
                Some(Type::Within(of, rules)) if *of == Type::Text => Body::Text(rules),
                Some(other) => Body::Alias(other),
                None => self.structure(case, name),
            },
            _ if cases.is_empty() || cases.iter().any(|case| case.kind == Kind::Null) => {
                Body::Alias(self.unnamed(cases, &format!("{name} value"), None, own))
            }
            _ => {
                // The first that fits wins, and a struct would also take an array.
                cases.sort_by_key(|it| {
                    (it.kind == Kind::Object, std::cmp::Reverse(it.required().len()))
                });
                Body::Union(
                    (0..cases.len())
                        .map(|index| self.alternative(&cases, index, name, own))
                        .collect(),
                )
            }
        }
    }

    fn alternative(
        &mut self,
        cases: &[Case<'t>],
        index: usize,
        union: &str,
        own: Option<Node<'t>>,
    ) -> Type {
        let case = &cases[index];
        let tag =
            || case.required().iter().find_map(|name| case.field(name).node()?.text_at("const"));
        let label =
            case.chosen.and_then(|it| it.text_at("title")).or_else(tag).unwrap_or(case.kind.name());
        let of = self.unnamed(vec![case.clone()], &format!("{union} {label}"), None, own);
        let mut later = cases[index + 1..].iter().filter(|other| other.kind == Kind::Object);
        if let Type::Named(definition) = of
            && later.any(|other| !are_tagged_apart(case, other))
        {
            self.ambiguous.push(definition);
        }
        of
    }

    fn structure(&mut self, case: &Case<'t>, name: &str) -> Body {
        let required = case.required();
        let mut fields = Vec::new();
        for key in case.field_names() {
            let (shape, required) = (case.field(key), required.contains(key));
            if required || is_inhabited(&shape) {
                let is_shared = shape.node().and_then(declared_name).is_some();
                let description = shape.description().filter(|_| !is_shared).map(str::to_owned);
                let of = self.type_of(&shape, &format!("{name} {key}"));
                fields.push(Field { name: key.to_owned(), description, of, required });
            }
        }
        Body::Struct(
            fields,
            match case.other_fields() {
                Some(others) if is_inhabited(&others) => {
                    Others::Kept(self.type_of(&others, &format!("{name} value")))
                }
                Some(_) => Others::Refused,
                None if case.conditionals().next().is_some() => Others::Kept(Type::Any),
                None => Others::Dropped,
            },
        )
    }
}

/// The kind and structure of a schema that has just one case.
fn sole_case(schema: Node<'_>) -> Option<(Kind, Vec<Id>)> {
    let cases = Shape::all_of([schema]).cases().ok()?;
    let mut meant = cases.iter().filter(|it| it.is_intended());
    let case = meant.next()?;
    meant.next().is_none().then(|| (case.kind, structure(case)))
}

fn is_inhabited(shape: &Shape<'_>) -> bool {
    shape.cases().map_or(true, |cases| !cases.is_empty())
}

/// The parts of a case that shape its type. Two cases with the same have the same type.
fn structure(case: &Case<'_>) -> Vec<Id> {
    let shaping =
        case.parts.iter().filter(|part| STRUCTURAL.iter().any(|it| part.written(it).is_some()));
    let mut ids: Vec<Id> = shaping.map(|part| part.id).collect();
    ids.sort();
    ids
}

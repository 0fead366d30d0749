//! Lifts a schema out of its contract.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::{Shape, UnusableSchema, json_schema};
use crate::source::{FOR_PARTS, FOR_THE_WHOLE, NAMED_SUBSCHEMAS, Node};

/// The values that a document must be right about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    All,
    /// Those with no fields or items. Their schemas, and all that these lead to, are left out.
    Scalars,
}

pub(super) fn document(shape: &Shape<'_>, reach: Reach) -> Result<Value, UnusableSchema> {
    let mut lifter = Lifter { definitions: IndexSet::new(), reach };
    let mut alternatives = Vec::new();
    for parts in shape.alternatives() {
        let parts = parts.iter().map(|part| lifter.schema(*part)).collect::<Result<_, _>>()?;
        alternatives.push(combine("allOf", parts, true));
    }
    let root = combine("anyOf", alternatives, false);
    let mut definitions = Map::new();
    while let Some(&node) = lifter.definitions.get_index(definitions.len()) {
        definitions.insert(definitions.len().to_string(), lifter.schema(node)?);
    }
    Ok(match root {
        _ if definitions.is_empty() => root,
        Value::Object(mut keywords) => {
            keywords.insert("definitions".to_owned(), definitions.into());
            keywords.into()
        }
        _ => root,
    })
}

fn is_about_parts(keyword: &str) -> bool {
    FOR_PARTS.contains(&keyword) || NAMED_SUBSCHEMAS.contains(&keyword)
}

fn combine(keyword: &str, mut parts: Vec<Value>, when_empty: bool) -> Value {
    match parts.len() {
        0 => when_empty.into(),
        1 => parts.remove(0),
        _ => json!({ keyword: parts }),
    }
}

struct Lifter<'t> {
    /// What is referred to.
    definitions: IndexSet<Node<'t>>,
    reach: Reach,
}

impl<'t> Lifter<'t> {
    fn schema(&mut self, written: Node<'t>) -> Result<Value, UnusableSchema> {
        self.part(written, false)
    }

    /// What `is_referred` to, if only through the list or map that it is in, may hold itself.
    fn part(&mut self, written: Node<'t>, is_referred: bool) -> Result<Value, UnusableSchema> {
        let node = json_schema(written).map_err(|it| UnusableSchema::Foreign(it.to_owned()))?;
        if node.is_broken() {
            return Ok(true.into());
        }
        if node != written || is_referred && node.is_map() {
            let (index, _) = self.definitions.insert_full(node);
            return Ok(json!({ "$ref": format!("#/definitions/{index}") }));
        }
        if node.is_list() {
            return node.children().map(|item| self.part(item, is_referred)).collect();
        }
        if !node.is_map() {
            return Ok(node.to_json());
        }
        let mut keywords = Map::new();
        for keyword in node.children() {
            let (argument, is_referred) = (keyword.resolved(), keyword.target().is_some());
            let value = match keyword.name() {
                // References have been resolved already, so nothing may move their base.
                "$id" | "$schema" | "definitions" | "$defs" => continue,
                name if name.starts_with("x-") => continue,
                name if self.reach == Reach::Scalars && is_about_parts(name) => continue,
                name if NAMED_SUBSCHEMAS.contains(&name) => (argument.children())
                    .map(|it| Ok((it.name(), self.part(it, is_referred)?)))
                    .collect::<Result<_, _>>()?,
                name if FOR_PARTS.contains(&name) || FOR_THE_WHOLE.contains(&name) => {
                    self.part(argument, is_referred)?
                }
                _ => argument.to_json(),
            };
            keywords.insert(keyword.name().to_owned(), value);
        }
        Ok(keywords.into())
    }
}

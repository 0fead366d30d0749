//! Lifts a schema out of its contract.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{Shape, UnusableSchema, json_schema};
use crate::source::Node;

/// The validator compiles a chain of `$ref`s by recursion, so its length needs a bound.
const MAX_CHAIN: usize = 200;

pub(super) fn document(shape: &Shape<'_>) -> Result<Value, UnusableSchema> {
    let mut lifter = Lifter { definitions: IndexMap::new(), chain: 0 };
    let mut alternatives = Vec::new();
    for parts in shape.alternatives() {
        let parts = parts.iter().map(|part| lifter.schema(*part)).collect::<Result<_, _>>()?;
        alternatives.push(combine("allOf", parts, true));
    }
    let root = combine("anyOf", alternatives, false);
    let mut definitions = Map::new();
    while let Some((&node, &chain)) = lifter.definitions.get_index(definitions.len()) {
        if chain > MAX_CHAIN {
            return Err(UnusableSchema(format!(
                "its schemas refer to each other more than {MAX_CHAIN} deep"
            )));
        }
        lifter.chain = chain;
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

fn combine(keyword: &str, mut parts: Vec<Value>, when_empty: bool) -> Value {
    match parts.len() {
        0 => when_empty.into(),
        1 => parts.remove(0),
        _ => json!({ keyword: parts }),
    }
}

struct Lifter<'t> {
    /// What is referred to, and through how many `$ref`s it was first reached.
    definitions: IndexMap<Node<'t>, usize>,
    chain: usize,
}

impl<'t> Lifter<'t> {
    fn schema(&mut self, written: Node<'t>) -> Result<Value, UnusableSchema> {
        let node = json_schema(written)
            .map_err(|format| UnusableSchema(format!("`{format}` is not JSON Schema")))?;
        if node.is_broken() {
            return Ok(true.into());
        }
        if node != written {
            let entry = self.definitions.entry(node);
            let reference = json!({ "$ref": format!("#/definitions/{}", entry.index()) });
            entry.or_insert(self.chain + 1);
            return Ok(reference);
        }
        if node.is_list() {
            return node.children().map(|item| self.schema(item)).collect();
        }
        if !node.is_map() {
            return Ok(node.to_json());
        }
        let mut keywords = Map::new();
        for keyword in node.children() {
            let value = match keyword.name() {
                // References have been resolved already, so nothing may move their base.
                "$id" | "$schema" | "definitions" | "$defs" => continue,
                name if name.starts_with("x-") => continue,
                "properties" | "patternProperties" | "dependencies" => {
                    let fields = keyword.resolved().children();
                    fields.map(|it| Ok((it.name(), self.schema(it)?))).collect::<Result<_, _>>()?
                }
                "items"
                | "additionalItems"
                | "contains"
                | "additionalProperties"
                | "propertyNames"
                | "allOf"
                | "anyOf"
                | "oneOf"
                | "not"
                | "if"
                | "then"
                | "else" => match keyword.resolved() {
                    list if list.is_list() => self.schema(list)?,
                    _ => self.schema(keyword)?,
                },
                _ => keyword.resolved().to_json(),
            };
            keywords.insert(keyword.name().to_owned(), value);
        }
        Ok(keywords.into())
    }
}

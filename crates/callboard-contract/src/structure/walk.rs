use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::fault::{Fault, Flaw};
use super::scalar::{self, matches_pattern};
use crate::source::Node;

type Schema = &'static Value;

/// Everything about `node` that breaks `schema`, which is a part of `root`.
pub(super) fn faults<'t>(
    root: Schema,
    schema: Schema,
    node: Node<'t>,
    follow_refs: bool,
) -> Vec<Fault<'t>> {
    let (definitions, faults, referred) = (HashMap::default(), Vec::new(), vec![(schema, node)]);
    let mut walk = Walk { root, follow_refs, definitions, faults, referred };
    let mut seen = HashSet::default();
    // A queue, because a chain of schemas can be longer than the stack is deep.
    while let Some((schema, node)) = walk.referred.pop() {
        if !node.is_broken()
            && seen.insert((std::ptr::from_ref(walk.definition(schema).schema), node.resolved()))
        {
            walk.check(schema, node.resolved());
        }
    }
    walk.faults
}

struct Walk<'t> {
    root: Schema,
    follow_refs: bool,
    definitions: HashMap<*const Value, Definition>,
    faults: Vec<Fault<'t>>,
    referred: Vec<(Schema, Node<'t>)>,
}

/// A schema past its `$ref`, with what is asked of it for every value.
#[derive(Clone, Copy)]
struct Definition {
    schema: Schema,
    expected_type: Option<Schema>,
    named: Option<Schema>,
    patterned: Option<Schema>,
    others: Option<Schema>,
    /// Whether it lists every key that it allows, which `$ref` is then not one of.
    is_closed: bool,
}

impl<'t> Walk<'t> {
    fn definition(&mut self, schema: Schema) -> Definition {
        if let Some(known) = self.definitions.get(&std::ptr::from_ref(schema)) {
            return *known;
        }
        let definition = match schema.get("$ref").and_then(Value::as_str) {
            Some(pointer) => {
                self.definition(pointer.split('/').skip(1).fold(self.root, |at, key| &at[key]))
            }
            None => Definition {
                schema,
                expected_type: schema.get("type"),
                named: schema.get("properties"),
                patterned: schema.get("patternProperties"),
                others: schema.get("additionalProperties"),
                is_closed: schema["additionalProperties"] == false
                    || list(&schema["allOf"]).any(|it| self.definition(it).is_closed),
            },
        };
        self.definitions.insert(schema, definition);
        definition
    }

    fn check(&mut self, schema: Schema, node: Node<'t>) {
        let definition @ Definition { schema, expected_type, .. } = self.definition(schema);
        let Some(keywords) = schema.as_object() else { return };
        let fault = |flaw| Fault { node, schema, flaw };
        if expected_type.is_some_and(|expected| !scalar::has_type(node, expected)) {
            return self.faults.push(fault(Flaw::Type));
        }
        for (keyword, argument) in keywords {
            match keyword.as_str() {
                "allOf" => list(argument).for_each(|part| self.check(part, node)),
                "oneOf" | "anyOf" => self.choose(schema, argument, node),
                "not" if self.attempt(argument, node).is_empty() => {
                    self.faults.push(fault(Flaw::Forbidden))
                }
                "if" => {
                    let branch =
                        if self.attempt(argument, node).is_empty() { "then" } else { "else" };
                    self.check(&schema[branch], node);
                }
                "required" if node.is_map() => {
                    let missing = list(argument)
                        .filter_map(Value::as_str)
                        .filter(|it| node.written(it).is_none());
                    self.faults.extend(missing.map(|name| fault(Flaw::Missing(name))));
                }
                "items" if node.is_list() => {
                    for (index, item) in node.children().enumerate() {
                        self.descend(
                            if argument.is_array() { &argument[index] } else { argument },
                            item,
                        );
                    }
                }
                _ if scalar::breaks(keyword, argument, node) => {
                    self.faults.push(fault(Flaw::Keyword(keyword)))
                }
                _ => {}
            }
        }
        if node.is_map() {
            self.check_fields(definition, node);
        }
    }

    fn check_fields(&mut self, definition: Definition, map: Node<'t>) {
        let Definition { schema, named, patterned, others, .. } = definition;
        for field in map.children() {
            let by_name = named.and_then(|named| named.get(field.name()));
            let by_pattern = || {
                let mut patterns = patterned?.as_object()?.iter();
                patterns
                    .find(|(pattern, _)| matches_pattern(pattern, field.name()))
                    .map(|(_, it)| it)
            };
            match by_name.or_else(by_pattern).or(others) {
                Some(Value::Bool(false)) => {
                    self.faults.push(Fault { node: field, schema, flaw: Flaw::Unknown })
                }
                Some(expected) => self.descend(expected, field),
                None => {}
            }
        }
    }

    fn descend(&mut self, schema: Schema, child: Node<'t>) {
        if !self.follow_refs || child.reference().is_none() {
            self.check(schema, child);
        } else if self.definition(schema).is_closed {
            self.faults.push(Fault { node: child, schema, flaw: Flaw::Reference });
        } else if !is_reference(schema) {
            self.referred.push((schema, child));
        }
    }

    /// Checks without recording a failure.
    fn attempt(&mut self, schema: Schema, node: Node<'t>) -> Vec<Fault<'t>> {
        let (faults, referred) = (self.faults.len(), self.referred.len());
        self.check(schema, node);
        if self.faults.len() > faults {
            self.referred.truncate(referred);
        }
        self.faults.split_off(faults)
    }

    /// Accepts the first alternative that holds, or reports the one that comes closest.
    fn choose(&mut self, schema: Schema, alternatives: Schema, node: Node<'t>) {
        let mut failures = Vec::new();
        let alternatives: Vec<_> = list(alternatives).filter(|it| !is_reference(it)).collect();
        if let [only] = alternatives[..] {
            return self.check(only, node);
        }
        for &alternative in &alternatives {
            match self.attempt(alternative, node) {
                faults if faults.is_empty() => return,
                faults => failures.push(faults),
            }
        }
        failures.retain(|faults| !faults.iter().any(|it| it.node == node && it.flaw == Flaw::Type));
        let distance = |faults: &Vec<Fault<'t>>| {
            (faults.iter().filter(|fault| fault.is_another_choice()).count(), faults.len())
        };
        match failures.into_iter().min_by_key(distance) {
            Some(closest) => self.faults.extend(closest),
            None => {
                let expected = alternatives.iter().map(|it| self.definition(it).schema).collect();
                self.faults.push(Fault { node, schema, flaw: Flaw::NoAlternative(expected) });
            }
        }
    }
}

fn list(value: Schema) -> impl Iterator<Item = Schema> {
    value.as_array().into_iter().flatten()
}

fn is_reference(schema: Schema) -> bool {
    schema["$ref"].as_str().is_some_and(|pointer| pointer.ends_with("/Reference"))
}

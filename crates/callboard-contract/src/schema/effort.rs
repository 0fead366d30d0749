//! How much work a schema makes of one value.
//!
//! The validator applies a schema once for each way that leads to it, so a few that each refer to
//! the next twice would take for ever.

use std::collections::HashMap;

use serde_json::Value;

const MAX_APPLIED: usize = 100_000;
const MAX_NESTED: usize = 500;

/// Whether a standalone document applies a bounded number of schemas to each part of a value.
pub(super) fn is_bounded(document: &Value) -> bool {
    let mut effort = Effort { document, known: HashMap::new() };
    let definitions = document["definitions"].as_object().into_iter().flat_map(|it| it.values());
    definitions.chain([document]).all(|schema| effort.of(schema, 0).is_some())
}

struct Effort<'a> {
    document: &'a Value,
    known: HashMap<&'a str, usize>,
}

impl<'a> Effort<'a> {
    /// The schemas that are applied to the same value, unless they are too many.
    fn of(&mut self, schema: &'a Value, depth: usize) -> Option<usize> {
        if depth > MAX_NESTED {
            return None;
        }
        if let Some(reference) = schema["$ref"].as_str() {
            if !self.known.contains_key(reference) {
                // A cycle ends where it began.
                self.known.insert(reference, 1);
                let target = self.document.pointer(reference.trim_start_matches('#'));
                let count = target.map_or(Some(1), |target| self.of(target, depth + 1))?;
                self.known.insert(reference, count);
            }
            return Some(self.known[reference]);
        }
        let lists = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|it| schema[it].as_array());
        let single = ["not", "if", "then", "else"].into_iter().filter_map(|it| schema.get(it));
        let dependent = schema["dependencies"].as_object().into_iter().flat_map(|it| it.values());
        let parts: Vec<_> = lists.flatten().chain(single).chain(dependent).collect();
        let mut count = 1;
        for part in parts {
            count = Some(count + self.of(part, depth + 1)?).filter(|it| *it <= MAX_APPLIED)?;
        }
        Some(count)
    }
}

//! How much work a schema makes of a value, which is known before the work is done.
//!
//! The validator remembers its verdicts, but finds the reason for one by trying every way to each
//! part of the value. A schema that refers to itself twice doubles those ways at each level.

use std::collections::HashMap;
use std::ptr;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::limits::{MAX_APPLIED, MAX_APPLIED_PER_PART, MAX_NESTED_SCHEMAS};
use crate::source::FOR_THE_WHOLE;

/// A standalone document, reduced to which schemas it applies where.
#[derive(Clone, Debug)]
pub(super) struct Effort {
    /// The root, and then each schema for a field or an item.
    entries: Vec<Entry>,
    /// The longest chain of schemas that apply to one value.
    deepest: usize,
}

#[derive(Clone, Debug, Default)]
struct Entry {
    /// The schemas that it applies to the value itself, counting each way to them.
    applied: usize,
    /// The entries for a field of a name, and the ways to each.
    fields: HashMap<String, Vec<(usize, usize)>>,
    /// The same for what may apply to any field, and to any item.
    any_field: Vec<(usize, usize)>,
    any_item: Vec<(usize, usize)>,
}

impl Effort {
    /// There is none if one value, however small, is too much work.
    pub fn new(document: &Value) -> Option<Effort> {
        let mut survey = Survey { document, entries: IndexMap::new(), deepest: 0 };
        survey.entry_of(document);
        let mut entries = Vec::new();
        while let Some((_, &schema)) = survey.entries.get_index(entries.len()) {
            entries.push(survey.entry(schema)?);
        }
        Some(Effort { entries, deepest: survey.deepest })
    }

    /// Whether the validator, which recurses, has the stack for this value.
    pub fn can_decide(&self, value: &Value) -> bool {
        has_at_most_levels(value, MAX_NESTED_SCHEMAS / self.deepest)
    }

    /// Whether it also has the time to say why the value is invalid.
    pub fn can_explain(&self, value: &Value) -> bool {
        self.applied(0, value, &mut HashMap::new())
            <= MAX_APPLIED + MAX_APPLIED_PER_PART * size(value)
    }

    fn applied(
        &self,
        index: usize,
        value: &Value,
        known: &mut HashMap<(usize, *const Value), usize>,
    ) -> usize {
        if let Some(&count) = known.get(&(index, ptr::from_ref(value))) {
            return count;
        }
        let entry = &self.entries[index];
        let fields = value.as_object().into_iter().flatten().flat_map(|(name, field)| {
            let named = entry.fields.get(name).into_iter().flatten();
            named.chain(&entry.any_field).map(move |inner| (inner, field))
        });
        let items = value.as_array().into_iter().flatten();
        let items = items.flat_map(|item| entry.any_item.iter().map(move |inner| (inner, item)));
        let count = fields.chain(items).fold(entry.applied, |count, (&(inner, ways), part)| {
            count.saturating_add(self.applied(inner, part, known).saturating_mul(ways))
        });
        known.insert((index, value), count);
        count
    }
}

fn parts(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten())
}

fn has_at_most_levels(value: &Value, levels: usize) -> bool {
    levels > 0 && parts(value).all(|part| has_at_most_levels(part, levels - 1))
}

fn size(value: &Value) -> usize {
    1 + parts(value).map(size).sum::<usize>()
}

/// Schemas are told apart by their addresses in the document.
struct Survey<'a> {
    document: &'a Value,
    entries: IndexMap<*const Value, &'a Value>,
    deepest: usize,
}

impl<'a> Survey<'a> {
    fn resolved(&self, schema: &'a Value) -> &'a Value {
        let name = schema["$ref"].as_str().and_then(|it| it.strip_prefix("#/definitions/"));
        name.map_or(schema, |name| &self.document["definitions"][name])
    }

    fn entry_of(&mut self, schema: &'a Value) -> usize {
        let schema = self.resolved(schema);
        self.entries.insert_full(schema, schema).0
    }

    fn entry(&mut self, schema: &'a Value) -> Option<Entry> {
        let (mut entry, mut reached) = (Entry::default(), IndexMap::new());
        let (mut pending, mut path) = (vec![(schema, 0)], IndexSet::new());
        while let Some((schema, depth)) = pending.pop() {
            entry.applied += 1;
            if entry.applied > MAX_APPLIED || depth >= MAX_NESTED_SCHEMAS {
                return None;
            }
            self.deepest = self.deepest.max(depth + 1);
            path.truncate(depth);
            // A cycle ends where it began.
            if path.insert(ptr::from_ref(schema)) {
                reached.entry(ptr::from_ref(schema)).or_insert((schema, 0)).1 += 1;
                let beside = under(schema, &FOR_THE_WHOLE).chain(parts(&schema["dependencies"]));
                pending.extend(beside.map(|it| (self.resolved(it), depth + 1)));
            }
        }
        for (schema, ways) in reached.into_values() {
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                entry.fields.entry(name.clone()).or_default().push((self.entry_of(field), ways));
            }
            let any_field = under(schema, &["additionalProperties", "propertyNames"])
                .chain(parts(&schema["patternProperties"]));
            entry.any_field.extend(any_field.map(|it| (self.entry_of(it), ways)));
            let any_item = under(schema, &["items", "additionalItems", "contains"]);
            entry.any_item.extend(any_item.map(|it| (self.entry_of(it), ways)));
        }
        Some(entry)
    }
}

/// The schemas under keywords that each have one, or a list.
fn under<'a>(schema: &'a Value, keywords: &[&str]) -> impl Iterator<Item = &'a Value> {
    let arguments = keywords.iter().filter_map(|keyword| schema.get(keyword));
    arguments.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
}

//! A schema as a table of its fields.

use indexmap::IndexSet;

use super::{Block, Prose, paragraphs, table};
use crate::schema::{Case, Kind, Opaque, Shape, declared_name};
use crate::source::Node;
use crate::text::{names, series};

const RULES: &str = "format pattern minLength maxLength minimum exclusiveMinimum maximum \
    exclusiveMaximum multipleOf minItems maxItems uniqueItems default";

/// Past this, a table lists no more nested fields.
const MAX_ROWS: usize = 300;

pub(super) fn blocks(shape: &Shape<'_>) -> Vec<Block> {
    let name =
        shape.node().and_then(declared_name).map(|name| format!("`{name}`: ")).unwrap_or_default();
    let mut blocks = vec![Block::Paragraph(format!("{name}{}", summary(shape)).into())];
    blocks.extend(paragraphs(shape.description()).map(Block::Paragraph));
    let mut rows = Rows::default();
    rows.add(shape, "");
    blocks.extend(table(&["Field", "Type", "Required", "Description"], rows.rows.into_iter()));
    blocks
}

#[derive(Default)]
struct Rows<'t> {
    rows: Vec<Vec<Prose>>,
    /// The schemas on the way here. A recursive one is listed once.
    path: Vec<Shape<'t>>,
    visits: usize,
}

impl<'t> Rows<'t> {
    fn add(&mut self, shape: &Shape<'t>, prefix: &str) {
        self.visits += 1;
        if self.path.contains(shape) || self.visits > MAX_ROWS {
            return;
        }
        self.path.push(shape.clone());
        let cases = meant(shape);
        let objects = cases.iter().filter(|case| case.kind == Kind::Object).count();
        for (index, case) in cases.iter().enumerate() {
            match case.kind {
                Kind::Array => {
                    for position in 0..case.positions() {
                        self.add(&case.item(position), &format!("{prefix}[{position}]"));
                    }
                    self.add(&case.item(case.positions()), &format!("{prefix}[]"));
                }
                Kind::Object if objects > 1 => {
                    self.add_fields(case, &format!("{prefix}(form {})", index + 1))
                }
                Kind::Object => self.add_fields(case, prefix),
                _ => {}
            }
        }
        self.path.pop();
    }

    fn add_fields(&mut self, case: &Case<'t>, prefix: &str) {
        let required = case.required();
        let named = case.field_names().into_iter().map(|name| {
            (name.to_owned(), case.field(name), if required.contains(name) { "yes" } else { "no" })
        });
        let patterned = (case.keyword("patternProperties").flat_map(Node::children))
            .map(|it| (format!("/{}/", it.name()), Shape::all_of([it]), "no"));
        let others: Vec<_> = case.keyword("additionalProperties").collect();
        let others = (!others.is_empty()).then(|| ("*".to_owned(), Shape::all_of(others), "no"));
        for (name, field, presence) in named.chain(conditional(case)).chain(patterned).chain(others)
        {
            let path = if prefix.is_empty() { name } else { format!("{prefix}.{name}") };
            let description = field.description().unwrap_or_default();
            self.rows.push(vec![
                Prose::code(&path),
                summary(&field).into(),
                presence.into(),
                description.into(),
            ]);
            self.add(&field, &path);
        }
    }
}

/// The fields that an object has, or must have, only under a condition.
fn conditional<'t>(case: &Case<'t>) -> Vec<(String, Shape<'t>, &'static str)> {
    let mut fields = Vec::new();
    let objects = case.conditionals().filter(|it| it.is_map());
    let objects = objects.flat_map(|it| Shape::all_of([it]).cases().unwrap_or_default());
    for object in objects.filter(|it| it.kind == Kind::Object) {
        let required = object.required();
        fields.extend(object.field_names().into_iter().map(|name| {
            let presence = if required.contains(name) { "under a condition" } else { "no" };
            let parts = [case.field(name), object.field(name)].map(|it| it.alternatives().concat());
            (name.to_owned(), Shape::all_of(parts.concat()), presence)
        }));
    }
    fields
}

/// What an array holds: its leading items by position, and then the rest.
fn items(array: &Case<'_>) -> String {
    let kinds = |index| {
        let kinds: IndexSet<_> = meant(&array.item(index)).iter().map(|item| item.kind).collect();
        if kinds.is_empty() { "anything".to_owned() } else { series(kinds, "or") }
    };
    let length = array.positions();
    let leading = (0..length).map(kinds).collect::<Vec<_>>().join(", ");
    let is_closed = array.most("maxItems").is_some_and(|most| most <= length as f64)
        || array.item(length).cases().is_ok_and(|cases| cases.is_empty());
    match length {
        0 => kinds(0),
        _ if is_closed => format!("({leading})"),
        _ => format!("({leading}) and then {}", kinds(length)),
    }
}

fn meant<'t>(shape: &Shape<'t>) -> Vec<Case<'t>> {
    shape.cases().unwrap_or_default().into_iter().filter(Case::is_intended).collect()
}

fn summary(shape: &Shape<'_>) -> String {
    let describe = |case: &Case<'_>| {
        let rules = RULES.split(' ').flat_map(|rule| case.keyword(rule));
        let shown =
            |rule: Node<'_>| rule.text().map_or_else(|| rule.to_json().to_string(), str::to_owned);
        let mut rules: String =
            rules.map(|rule| format!(", {} `{}`", rule.name(), shown(rule))).collect();
        for keyword in ["if", "not", "dependencies", "contains", "propertyNames"] {
            if case.keyword(keyword).next().is_some() {
                rules += &format!(", with a rule under `{keyword}`");
            }
        }
        match &case.values {
            _ if case.kind == Kind::Null => "null".to_owned(),
            Some(values) => names(values, "or") + &rules,
            None if case.kind == Kind::Array => format!("array of {}{rules}", items(case)),
            None => format!("{}{rules}", case.kind),
        }
    };
    let meant: IndexSet<_> = meant(shape).iter().map(describe).collect();
    match shape.cases() {
        Err(Opaque(_, why)) => format!("not shown: {why}"),
        Ok(cases) if cases.is_empty() => "not allowed".to_owned(),
        Ok(_) if meant.is_empty() => "anything".to_owned(),
        Ok(_) => series(meant, "or"),
    }
}

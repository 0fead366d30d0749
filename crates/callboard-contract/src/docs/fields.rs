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
                Kind::Array => self.add(&case.item(0), &format!("{prefix}[]")),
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
        let named = case.field_names().into_iter().map(|name| (name, case.field(name)));
        for (name, field) in named.chain(case.other_fields().map(|others| ("*", others))) {
            let path = if prefix.is_empty() { name.to_owned() } else { format!("{prefix}.{name}") };
            let presence = if required.contains(name) { "yes" } else { "no" };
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

fn meant<'t>(shape: &Shape<'t>) -> Vec<Case<'t>> {
    shape.cases().unwrap_or_default().into_iter().filter(Case::is_intended).collect()
}

fn summary(shape: &Shape<'_>) -> String {
    let describe = |case: &Case<'_>| {
        let rules = RULES.split(' ').flat_map(|rule| case.keyword(rule));
        let shown =
            |rule: Node<'_>| rule.text().map_or_else(|| rule.to_json().to_string(), str::to_owned);
        let rules: String =
            rules.map(|rule| format!(", {} `{}`", rule.name(), shown(rule))).collect();
        match &case.values {
            _ if case.kind == Kind::Null => "null".to_owned(),
            Some(values) => names(values, "or") + &rules,
            None if case.kind == Kind::Array => {
                let items: IndexSet<_> =
                    meant(&case.item(0)).iter().map(|item| item.kind).collect();
                format!(
                    "array of {}{rules}",
                    if items.is_empty() { "anything".to_owned() } else { series(items, "or") }
                )
            }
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

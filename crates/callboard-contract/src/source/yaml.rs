//! From YAML or JSON text to a tree: YAML 1.2's core schema, with aliases and `<<` merges.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle};
use serde_json::{Number, Value};

use super::{Content, Id, Span, Tree};
use crate::findings::{Code, Findings};
use crate::limits::{MAX_ALIASED, MAX_DEPTH};

const NO_COMMENTS: &str = "JSON has no comments, and one in YAML starts with `#`";

/// Adds the document in `text` to the tree, or reports why there is none.
pub(super) fn parse(tree: &mut Tree, file: usize, text: &str, found: &mut Findings) -> Option<Id> {
    let mut builder =
        Builder { tree, found, open: Vec::new(), anchors: HashMap::new(), aliased: 0, root: None };
    for event in Parser::new_from_str(text) {
        match event {
            Ok((event, span)) => {
                let bytes = span.byte_range().unwrap_or_default();
                builder.take(event, Span { file, start: bytes.start, end: bytes.end })?;
            }
            Err(error) => {
                let start = error.marker().byte_offset().unwrap_or_default();
                let span = Span { file, start, end: start };
                if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
                    return builder.too_deep(span);
                }
                let help = likely_fix(text);
                return builder.malformed(
                    span,
                    &format!("not YAML or JSON: {}", error.info()),
                    help,
                );
            }
        }
    }
    let help = "a contract starts with `asyncapi: 3.1.0` and an `info` with a title and a version";
    builder
        .root
        .or_else(|| builder.malformed(Span { file, start: 0, end: 0 }, "the file is empty", help))
}

/// Text that was pasted from a page fails in ways that the parser's own words do not explain.
fn likely_fix(text: &str) -> &'static str {
    if text.starts_with("```") {
        "remove the Markdown fence around the document"
    } else if text.lines().any(is_foreign_comment) {
        NO_COMMENTS
    } else if text.contains('\u{a0}') {
        "the file has no-break spaces (U+00A0), which are not white space in YAML: replace them"
    } else {
        "indent with spaces, close every bracket and quote, and put text that holds `: ` or \
         starts with a symbol in quotes"
    }
}

fn is_foreign_comment(text: &str) -> bool {
    ["// ", "/* "].iter().any(|start| text.trim_start().starts_with(start))
}

struct Builder<'a> {
    tree: &'a mut Tree,
    found: &'a mut Findings,
    open: Vec<Open>,
    anchors: HashMap<usize, Id>,
    aliased: usize,
    root: Option<Id>,
}

/// A list or map whose end is still to come.
struct Open {
    id: Id,
    anchor: usize,
    key: Option<(Arc<str>, Span)>,
    /// Whether that key is a bare `<<`. In quotes it is a key like any other.
    is_merging: bool,
    merges: Vec<Id>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, span: Span) -> Option<()> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let tagged_as_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let plain = matches!(style, ScalarStyle::Plain { .. }) && !tagged_as_text;
                if self.open.is_empty() && plain && span.start == span.end {
                    // Nothing follows a `---`.
                    return Some(());
                }
                if anchor_id == 0 && self.wants_key() {
                    if plain && is_foreign_comment(&value) {
                        return self.malformed(span, "this is read as a key", NO_COMMENTS);
                    }
                    let open = self.open.last_mut()?;
                    open.key = Some((value.as_ref().into(), span));
                    open.is_merging = plain && value == "<<";
                    return Some(());
                }
                let typed = if plain { core_scalar(&value) } else { None };
                let scalar = typed.unwrap_or_else(|| Value::String(value.into_owned()));
                let id = self.tree.add(Content::Scalar(scalar), span);
                self.finish(id, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => {
                self.start(Content::List(Vec::new()), anchor_id, span)
            }
            Event::MappingStart { anchor_id, .. } => {
                self.start(Content::Map(Default::default()), anchor_id, span)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open { id, anchor, merges, .. } = self.open.pop()?;
                merges.into_iter().try_for_each(|merged| self.merge(id, merged))?;
                self.finish(id, anchor)
            }
            Event::Alias { anchor_id, .. } => {
                let Some(&original) = self.anchors.get(&anchor_id) else {
                    let help = "write a recursive schema with `$ref`";
                    return self.malformed(span, "this alias is inside its own anchor", help);
                };
                let copy = self.copy(original, self.open.len(), span)?;
                self.tree.slots[copy.0].span = span;
                self.finish(copy, 0)
            }
            _ => Some(()),
        }
    }

    fn wants_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.key.is_none() && self.tree.node(open.id).is_map())
    }

    fn start(&mut self, content: Content, anchor: usize, span: Span) -> Option<()> {
        if self.open.len() >= MAX_DEPTH {
            return self.too_deep(span);
        }
        let id = self.tree.add(content, span);
        self.open.push(Open { id, anchor, key: None, is_merging: false, merges: Vec::new() });
        Some(())
    }

    /// Gives a complete value to whatever holds it.
    fn finish(&mut self, id: Id, anchor: usize) -> Option<()> {
        if anchor != 0 {
            self.anchors.insert(anchor, id);
        }
        let span = self.tree.slots[id.0].span;
        if self.wants_key() {
            let Some(scalar) = self.tree.node(id).scalar() else {
                let help = "if this is text that starts with `{` or `[`, put it in quotes";
                return self.malformed(span, "a key must be text", help);
            };
            let name = scalar.as_str().map_or_else(|| scalar.to_string().into(), Arc::from);
            self.open.last_mut()?.key = Some((name, span));
            return Some(());
        }
        let Some(open) = self.open.last_mut() else {
            if self.root.replace(id).is_some() {
                let help = "keep one document in a file, and reach the others with `$ref`";
                return self.malformed(span, "a second document starts here", help);
            }
            return Some(());
        };
        match open.key.take() {
            Some(_) if std::mem::take(&mut open.is_merging) => open.merges.push(id),
            Some((name, span)) if self.tree.node(open.id).written(&name).is_some() => {
                let message = format!("`{name}` is given twice");
                self.found.error(Code::DuplicateKey, span, message, "remove or rename one of them");
            }
            key => self.tree.attach(open.id, key, id),
        }
        Some(())
    }

    /// Moves the entries that `map` lacks into it, from a map or a list of maps.
    fn merge(&mut self, map: Id, merged: Id) -> Option<()> {
        let merged = self.tree.node(merged);
        let sources = if merged.is_list() { merged.children().collect() } else { vec![merged] };
        if let Some(span) = sources.iter().find(|source| !source.is_map()).map(|it| it.span()) {
            return self.malformed(
                span,
                "only a map can be merged",
                "give `<<` the alias of a map",
            );
        }
        let entries: Vec<Id> =
            sources.iter().flat_map(|it| it.children()).map(|it| it.id).collect();
        for entry in entries {
            if self.tree.node(map).written(self.tree.node(entry).name()).is_none() {
                self.tree.attach(map, self.tree.slots[entry.0].key.clone(), entry);
            }
        }
        Some(())
    }

    fn copy(&mut self, original: Id, depth: usize, alias: Span) -> Option<Id> {
        let node = self.tree.node(original);
        self.aliased += 1 + (node.name().len() + node.text().map_or(0, str::len)) / 32;
        if self.aliased > MAX_ALIASED {
            let message = format!("aliases expand to more than {MAX_ALIASED} values");
            self.found.error(Code::TooLarge, alias, message, "share large parts with `$ref`");
            return None;
        }
        let children: Vec<Id> = node.children().map(|child| child.id).collect();
        let empty = match node.scalar() {
            Some(scalar) => Content::Scalar(scalar.clone()),
            None if depth >= MAX_DEPTH => return self.too_deep(alias),
            None if node.is_map() => Content::Map(Default::default()),
            None => Content::List(Vec::new()),
        };
        let copy = self.tree.add(empty, self.tree.slots[original.0].span);
        for child in children {
            let copied = self.copy(child, depth + 1, alias)?;
            self.tree.attach(copy, self.tree.slots[child.0].key.clone(), copied);
        }
        Some(copy)
    }

    fn too_deep<T>(&mut self, span: Span) -> Option<T> {
        let message = format!("values nest more than {MAX_DEPTH} deep");
        self.found.error(Code::TooLarge, span, message, "move the inner part out, behind a `$ref`");
        None
    }

    fn malformed<T>(&mut self, span: Span, message: &str, help: &str) -> Option<T> {
        self.found.error(Code::Syntax, span, message, help);
        None
    }
}

/// What unquoted text means, unless it is just text. `no` and `on` are text in YAML 1.2.
fn core_scalar(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Some(Value::Null),
        "true" | "True" | "TRUE" => return Some(Value::Bool(true)),
        "false" | "False" | "FALSE" => return Some(Value::Bool(false)),
        _ => {}
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return u64::from_str_radix(digits, radix).ok().map(Value::from);
        }
    }
    let whole =
        text.parse::<i64>().map(Number::from).or_else(|_| text.parse::<u64>().map(Number::from));
    whole.ok().or_else(|| Number::from_f64(text.parse().ok()?)).map(Value::Number)
}

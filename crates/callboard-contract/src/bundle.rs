//! One document from many files.
//!
//! A schema or an operation from another file moves into `components`. Anything else takes the
//! place of the nearest `$ref` to it, and the other `$ref`s point there.

use std::collections::{HashMap, VecDeque};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use crate::model::Contract;
use crate::schema::json_schema;
use crate::source::{Node, Role, escape};
use crate::text::uri_part;

/// A contract as one document that refers to no other, and checks as the contract does.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Bundle(Part);

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Part {
    Scalar(Value),
    List(Vec<Part>),
    Map(IndexMap<String, Part>),
}

impl Bundle {
    /// The document in YAML.
    pub fn to_yaml(&self) -> String {
        serde_saphyr::to_string(self).expect("JSON values have a form in YAML")
    }

    /// The document in JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}

impl Contract {
    /// Puts all its files into one document.
    pub fn bundle(&self) -> Bundle {
        let bundler = self.bundler();
        let mut document = bundler.copy(bundler.root);
        for (pointer, node) in &bundler.added {
            let place =
                crate::source::tokens(pointer).fold(&mut document, |at, key| at.entry(&key));
            *place = bundler.copy(*node);
        }
        Bundle(document)
    }

    /// The schemas from other files, in the order in which a bundle declares them.
    pub(crate) fn imported_schemas(&self) -> impl Iterator<Item = Node<'_>> {
        let added = self.bundler().added.into_iter();
        added.filter(|(at, _)| at.rsplit('/').nth(1) == Some("schemas")).map(|(_, node)| node)
    }

    fn bundler(&self) -> Bundler<'_> {
        let root = self.node(self.root);
        let (homes, inlined, added, waiting) = Default::default();
        let mut bundler = Bundler { root, homes, inlined, added, waiting };
        for (alias, api) in self.apis.iter().filter(|(_, api)| **api != self.root) {
            bundler.inlined.extend(
                root.get("apis")
                    .and_then(|all| all.written(alias))
                    .filter(|it| it.id != *api)
                    .map(|it| (it, self.node(*api))),
            );
        }
        bundler.settle();
        bundler
    }
}

impl Part {
    fn entry(&mut self, key: &str) -> &mut Part {
        match self {
            Part::Map(entries) => {
                entries.entry(key.to_owned()).or_insert_with(|| Part::Map(IndexMap::new()))
            }
            other => other,
        }
    }
}

struct Bundler<'t> {
    root: Node<'t>,
    /// Where each value is in the bundle.
    homes: HashMap<Node<'t>, String>,
    /// What stands in the place of a `$ref` or of a path.
    inlined: HashMap<Node<'t>, Node<'t>>,
    /// What gets a place that the root document lacks.
    added: IndexMap<String, Node<'t>>,
    /// The `$ref`s whose targets may still need a home, in the order in which they are served.
    waiting: [VecDeque<(Node<'t>, String, Role)>; 2],
}

impl<'t> Bundler<'t> {
    fn settle(&mut self) {
        self.place(self.root, String::new(), Role::Object);
        // A `$ref` that names a component or a channel is the best home for its target.
        self.waiting[0]
            .make_contiguous()
            .sort_by_key(|(_, pointer, _)| pointer.matches('/').count());
        while let Some((reference, pointer, role)) =
            self.waiting.iter_mut().find_map(VecDeque::pop_front)
        {
            let Some(target) = reference.target().filter(|target| !self.homes.contains_key(target))
            else {
                continue;
            };
            let pointer = match self.section(reference, &pointer, role) {
                Some(section) => self.add(&section, target),
                None => {
                    self.inlined.insert(reference, target);
                    pointer
                }
            };
            self.place(target, pointer, role);
        }
    }

    /// Where the target of a `$ref` goes, if not into its place.
    fn section(&self, reference: Node<'t>, pointer: &str, role: Role) -> Option<String> {
        let keys: Vec<_> = pointer.split('/').skip(1).collect();
        let (api, keys) = match keys.as_slice() {
            ["apis", alias, rest @ ..] => (format!("/apis/{alias}"), rest),
            _ if self.root.written("asyncapi").is_none() => return None,
            all => (String::new(), all),
        };
        let section = match keys {
            ["components", "schemas", _] => return None,
            _ if role == Role::Schema && reference.resolved().is_map() => "components/schemas",
            ["operations", _] => "components/operations",
            ["operations", _, "channel"] => "channels",
            _ if !must_stay_a_reference(reference, role) => return None,
            [.., "channel"] => "components/channels",
            [.., "servers", _] => "servers",
            _ => "components/messages",
        };
        Some(format!("{api}/{section}"))
    }

    fn add(&mut self, section: &str, target: Node<'t>) -> String {
        let file =
            target.tree.files[target.file()].path.file_stem().unwrap_or_default().to_string_lossy();
        let name = if target.name().is_empty() { &file } else { target.name() };
        let stem = format!(
            "{section}/{}",
            name.replace(|it: char| !it.is_ascii_alphanumeric() && !"._-".contains(it), "_")
        );
        let is_taken = |pointer: &String| {
            let step = |at: Node<'t>, key: &str| {
                at.written(key).map(|it| *self.inlined.get(&it).unwrap_or(&it))
            };
            self.added.contains_key(pointer)
                || crate::source::tokens(pointer)
                    .try_fold(self.root, |at, key| step(at, &key))
                    .is_some()
        };
        let mut numbered = (2..).map(|number| format!("{stem}{number}"));
        let pointer = Some(stem.clone())
            .filter(|it| !is_taken(it))
            .or_else(|| numbered.find(|it| !is_taken(it)))
            .unwrap_or_default();
        self.added.insert(pointer.clone(), target);
        pointer
    }

    fn place(&mut self, node: Node<'t>, pointer: String, role: Role) {
        if let Some(&api) = self.inlined.get(&node).filter(|_| node.reference().is_none()) {
            return self.place(api, pointer, role);
        }
        if node.target().is_some() {
            let last = usize::from(must_stay_a_reference(node, role));
            self.waiting[last].push_back((node, pointer.clone(), role));
        }
        // Only JSON Schema can move into `components`, and these may hold Avro.
        let is_foreign =
            role == Role::Binding || role == Role::Schema && json_schema(node).is_err();
        let holder = if is_foreign { Role::Unknown } else { role };
        for (index, child) in node.children().enumerate() {
            let key = if node.is_map() { escape(child.name()) } else { index.to_string() };
            self.place(child, format!("{pointer}/{key}"), holder.of_child(child));
        }
        self.homes.entry(node).or_insert(pointer);
    }

    fn copy(&self, node: Node<'t>) -> Part {
        if let Some(replacement) = self.inlined.get(&node) {
            return self.copy(*replacement);
        }
        if let Some(scalar) = node.scalar() {
            return Part::Scalar(scalar.clone());
        }
        if node.is_list() {
            return Part::List(node.children().map(|item| self.copy(item)).collect());
        }
        let mut entries: IndexMap<_, _> =
            node.children().map(|it| (it.name().to_owned(), self.copy(it))).collect();
        if let Some(home) = self.address(node) {
            entries.insert("$ref".to_owned(), Part::Scalar(format!("#{}", uri_part(&home)).into()));
        }
        Part::Map(entries)
    }

    /// Where a `$ref` points in the bundle.
    fn address(&self, reference: Node<'t>) -> Option<String> {
        let target = reference.target()?;
        // An operation's message is named by way of the operation's own channel.
        let channel = reference
            .parent()
            .filter(|list| list.is_list())
            .and_then(|list| list.parent()?.written("channel"));
        match channel.filter(|channel| {
            target.parent().is_some() && channel.resolved().get("messages") == target.parent()
        }) {
            Some(channel) => Some(format!(
                "{}/messages/{}",
                self.homes.get(&channel.target()?)?,
                escape(target.name())
            )),
            None => self.homes.get(&target).cloned(),
        }
    }
}

/// AsyncAPI wants a `$ref` for a `channel`, and in a list of `messages` or `servers`.
fn must_stay_a_reference(node: Node<'_>, role: Role) -> bool {
    let in_list = |list: Node<'_>| list.is_list() && matches!(list.name(), "messages" | "servers");
    let in_object = |holder: Node<'_>| {
        node.name() == "channel" && !matches!(holder.name(), "channels" | "messages" | "parameters")
    };
    role == Role::Object && node.parent().is_some_and(|parent| in_list(parent) || in_object(parent))
}

//! A contract's files as one tree of values, each of which knows where it was written.

mod load;
mod node;
mod role;
mod yaml;

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

pub(crate) use load::{Loader, read};
pub(crate) use node::{Node, escape, tokens};
pub(crate) use role::{FOR_PARTS, FOR_THE_WHOLE, NAMED_SUBSCHEMAS, Role};

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

/// A value's place in its [`Tree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(usize);

#[derive(Default)]
pub(crate) struct Tree {
    pub files: Vec<File>,
    slots: Vec<Slot>,
}

pub(crate) struct File {
    pub path: PathBuf,
    pub text: String,
}

#[derive(Clone)]
enum Content {
    Scalar(serde_json::Value),
    List(Vec<Id>),
    Map(IndexMap<Arc<str>, Id, foldhash::fast::RandomState>),
}

struct Slot {
    content: Content,
    span: Span,
    key: Option<(Arc<str>, Span)>,
    parent: Option<Id>,
    /// Whether it has a `$ref` that is not data.
    is_reference: bool,
    /// Where that leads, unless it is broken.
    target: Option<Id>,
}

impl Tree {
    /// Reads a document that is part of this crate.
    pub fn built_in(text: &str) -> (Tree, Id) {
        let mut tree = Tree::default();
        let root = yaml::parse(&mut tree, 0, text, &mut Default::default());
        (tree, root.expect("a built-in document is YAML"))
    }

    pub fn node(&self, id: Id) -> Node<'_> {
        Node { tree: self, id }
    }

    fn add(&mut self, content: Content, span: Span) -> Id {
        let (key, parent, target) = (None, None, None);
        self.slots.push(Slot { content, span, key, parent, is_reference: false, target });
        Id(self.slots.len() - 1)
    }

    /// Makes `child` the last of a list, or the value of `key` in a map.
    fn attach(&mut self, parent: Id, key: Option<(Arc<str>, Span)>, child: Id) {
        match (&mut self.slots[parent.0].content, &key) {
            (Content::Map(entries), Some((name, _))) => _ = entries.insert(name.clone(), child),
            (Content::List(items), _) => items.push(child),
            _ => {}
        }
        let slot = &mut self.slots[child.0];
        (slot.parent, slot.key) = (Some(parent), key);
    }
}

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Content, Id, Slot, Span, Tree};

/// One value in a [`Tree`]. Two nodes are equal if they are the same place.
#[derive(Clone, Copy)]
pub(crate) struct Node<'t> {
    pub tree: &'t Tree,
    pub id: Id,
}

impl<'t> Node<'t> {
    fn slot(self) -> &'t Slot {
        &self.tree.slots[self.id.0]
    }

    /// What a diagnostic underlines: a scalar itself, or the key of a list or map.
    pub fn span(self) -> Span {
        if self.scalar().is_some() && self.slot().span.end > self.slot().span.start {
            self.slot().span
        } else {
            self.key_span()
        }
    }

    pub fn key_span(self) -> Span {
        let slot = self.slot();
        let first = || self.children().next().map_or(slot.span, Node::key_span);
        slot.key.as_ref().map_or_else(first, |(_, span)| *span)
    }

    pub fn file(self) -> usize {
        self.slot().span.file
    }

    /// Its key in its map. The items of a list have an empty name.
    pub fn name(self) -> &'t str {
        self.slot().key.as_ref().map_or("", |(name, _)| name)
    }

    pub fn parent(self) -> Option<Node<'t>> {
        self.slot().parent.map(|id| self.tree.node(id))
    }

    pub fn scalar(self) -> Option<&'t Value> {
        match &self.slot().content {
            Content::Scalar(value) => Some(value),
            _ => None,
        }
    }

    pub fn text(self) -> Option<&'t str> {
        self.scalar()?.as_str()
    }

    pub fn number(self) -> Option<f64> {
        self.scalar()?.as_f64()
    }

    pub fn is_map(self) -> bool {
        matches!(self.slot().content, Content::Map(_))
    }

    pub fn is_list(self) -> bool {
        matches!(self.slot().content, Content::List(_))
    }

    /// A list's items or a map's values, as they are written.
    pub fn children(self) -> impl Iterator<Item = Node<'t>> + Clone {
        let (items, entries) = match &self.slot().content {
            Content::List(items) => (items.as_slice(), None),
            Content::Map(entries) => (&[][..], Some(entries.values())),
            Content::Scalar(_) => (&[][..], None),
        };
        items.iter().chain(entries.into_iter().flatten()).map(move |id| self.tree.node(*id))
    }

    /// The value of a key, or the item at an index, as it is written.
    pub fn written(self, key: &str) -> Option<Node<'t>> {
        let id = match &self.slot().content {
            Content::Map(entries) => entries.get(key),
            Content::List(items) => items.get(key.parse::<usize>().ok()?),
            Content::Scalar(_) => None,
        };
        id.map(|id| self.tree.node(*id))
    }

    /// The value of a key, past any `$ref`.
    pub fn get(self, key: &str) -> Option<Node<'t>> {
        self.written(key).map(Node::resolved)
    }

    /// The value at the end of keys that are joined by `/`.
    pub fn at(self, path: &str) -> Option<Node<'t>> {
        path.split('/').try_fold(self, Node::get)
    }

    /// The children of the value at `path`, if there is one.
    pub fn each(self, path: &str) -> impl Iterator<Item = Node<'t>> + Clone + use<'t> {
        self.at(path).into_iter().flat_map(Node::children)
    }

    pub fn text_at(self, path: &str) -> Option<&'t str> {
        self.at(path)?.text()
    }

    /// The whole number at `path`, which may be written as `3` or as `3.0`.
    pub fn count_at(self, path: &str) -> Option<usize> {
        self.at(path)?.number().map(|number| number as usize)
    }

    /// The value at `path`, if it is there and is a `T`.
    pub fn read<T: DeserializeOwned>(self, path: &str) -> Option<T> {
        serde_json::from_value(self.at(path)?.to_json()).ok()
    }

    /// The text of its `$ref`, if it is a reference.
    pub fn reference(self) -> Option<&'t str> {
        self.slot().is_reference.then(|| self.written("$ref")?.text())?
    }

    /// Where its `$ref` leads in one step.
    pub fn target(self) -> Option<Node<'t>> {
        self.slot().target.map(|id| self.tree.node(id))
    }

    /// The end of its `$ref`s. This is still a reference if one of them is broken.
    pub fn resolved(self) -> Node<'t> {
        std::iter::successors(Some(self), |node| node.target()).last().unwrap_or(self)
    }

    pub fn is_broken(self) -> bool {
        self.resolved().reference().is_some()
    }

    /// The value as it is written, `$ref`s included.
    pub fn to_json(self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    /// Whether two values say the same once their `$ref`s are followed.
    pub fn says_the_same(self, other: Node<'t>) -> bool {
        let mut pending = vec![(self, other)];
        let mut seen = HashSet::new();
        while let Some((left, right)) = pending.pop() {
            let (left, right) = (left.resolved(), right.resolved());
            let shape = |node: Node<'t>| (node.scalar(), node.is_map(), node.children().count());
            if shape(left) != shape(right) {
                return false;
            }
            if left == right || left.scalar().is_some() || !seen.insert((left, right)) {
                continue;
            }
            for (child, beside) in left.children().zip(right.children()) {
                match if left.is_map() { right.written(child.name()) } else { Some(beside) } {
                    Some(counterpart) => pending.push((child, counterpart)),
                    None => return false,
                }
            }
        }
        true
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.tree, other.tree)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.slot().content {
            Content::Scalar(value) => value.serialize(serializer),
            Content::List(_) => serializer.collect_seq(self.children()),
            Content::Map(_) => serializer.collect_map(self.children().map(|it| (it.name(), it))),
        }
    }
}

/// The keys in a JSON Pointer.
pub(crate) fn tokens(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    pointer.split('/').skip(1).map(|token| match token.contains('~') {
        true => Cow::Owned(token.replace("~1", "/").replace("~0", "~")),
        false => Cow::Borrowed(token),
    })
}

/// A key, as it is written in a JSON Pointer.
pub(crate) fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

//! The values that schemas allow, as a list of plain cases.

use indexmap::IndexSet;

use super::{Case, Kind};
use crate::source::{Node, tokens};

/// How many alternatives a schema's `oneOf`s, `anyOf`s and `allOf`s may multiply out to.
const MAX_ALTERNATIVES: usize = 1024;

/// The values that satisfy every schema in one of several lists.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Shape<'t>(Vec<Vec<Node<'t>>>);

/// A schema that cannot be reasoned about, and why.
pub(crate) struct Opaque<'t>(pub Node<'t>, pub String);

/// The JSON Schema past any `$ref` and any `{schemaFormat, schema}`, or the name of another format.
pub(crate) fn json_schema(node: Node<'_>) -> Result<Node<'_>, &str> {
    let node = node.resolved();
    let Some(inner) = node.get("schema") else { return Ok(node) };
    let known = ["application/vnd.aai.asyncapi", "application/schema+"];
    match node.text_at("schemaFormat") {
        Some(format) if !known.iter().any(|known| format.starts_with(known)) => Err(format),
        _ => Ok(inner),
    }
}

impl<'t> Shape<'t> {
    pub fn any() -> Self {
        Shape::all_of(None)
    }

    pub fn all_of(parts: impl IntoIterator<Item = Node<'t>>) -> Self {
        let parts: IndexSet<_> =
            parts.into_iter().map(|it| json_schema(it).unwrap_or(it)).collect();
        Shape(vec![parts.into_iter().collect()])
    }

    pub fn any_of(shapes: impl IntoIterator<Item = Shape<'t>>) -> Self {
        Shape(
            shapes
                .into_iter()
                .flat_map(|shape| shape.0)
                .collect::<IndexSet<_>>()
                .into_iter()
                .collect(),
        )
    }

    pub fn alternatives(&self) -> &[Vec<Node<'t>>] {
        &self.0
    }

    /// The schema, if it is just one.
    pub fn node(&self) -> Option<Node<'t>> {
        match self.0.concat()[..] {
            [node] if self.0.len() == 1 => Some(node),
            _ => None,
        }
    }

    pub fn description(&self) -> Option<&'t str> {
        self.0.iter().flatten().find_map(|part| part.text_at("description"))
    }

    pub fn says_the_same(&self, other: &Shape<'t>) -> bool {
        let same = |(left, right): (&Vec<Node<'t>>, &Vec<Node<'t>>)| {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| a.says_the_same(*b))
        };
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(same)
    }

    /// Multiplies out the combinators, and splits each alternative by the kind of value.
    pub fn cases(&self) -> Result<Vec<Case<'t>>, Opaque<'t>> {
        let start = |parts: &Vec<Node<'t>>| Branch {
            pending: parts.iter().rev().copied().collect(),
            ..Branch::default()
        };
        let mut branches: Vec<Branch<'t>> = self.0.iter().rev().map(start).collect();
        let (mut cases, mut made) = (Vec::new(), 0);
        while let Some(mut branch) = branches.pop() {
            branch.absorb()?;
            let Some(choice) = branch.choices.pop() else {
                cases.extend(Case::split(
                    branch.parts.into_iter().collect(),
                    branch.chosen,
                    branch.exclusive,
                ));
                continue;
            };
            branch.exclusive |= choice.name() == "oneOf";
            let mut options: Vec<_> = choice.resolved().children().map(Node::resolved).collect();
            if choice.name() == "anyOf" {
                options = IndexSet::<_>::from_iter(options).into_iter().collect();
            }
            // A subtype that extends its own union has made the choice already.
            if options.iter().any(|option| branch.parts.contains(option)) {
                branches.push(branch);
                continue;
            }
            made += options.len();
            if made > MAX_ALTERNATIVES {
                return Err(Opaque(
                    choice,
                    format!("it has more than {MAX_ALTERNATIVES} alternatives"),
                ));
            }
            let choose =
                |option| Branch { pending: vec![option], chosen: Some(option), ..branch.clone() };
            branches.extend(options.into_iter().rev().map(choose));
        }
        Ok(cases)
    }

    /// Whether a value may be of one of `kinds`. What is not known may be.
    pub fn may_be(&self, kinds: &[Kind]) -> bool {
        self.cases().map_or(true, |cases| cases.iter().any(|case| kinds.contains(&case.kind)))
    }

    /// What is at a JSON Pointer, or else the key that no value has and the keys that some do.
    pub fn at(&self, pointer: &str) -> Result<Shape<'t>, (String, Vec<&'t str>)> {
        tokens(pointer).try_fold(self.clone(), |shape, key| {
            let Ok(cases) = shape.cases() else { return Ok(Shape::any()) };
            let inner = Shape::any_of(cases.iter().filter_map(|case| case.child(&key)));
            if inner.0.is_empty() {
                return Err((key.into_owned(), cases.iter().flat_map(Case::field_names).collect()));
            }
            Ok(inner)
        })
    }
}

/// One way through a schema's choices.
#[derive(Clone, Default)]
struct Branch<'t> {
    parts: IndexSet<Node<'t>>,
    pending: Vec<Node<'t>>,
    choices: Vec<Node<'t>>,
    chosen: Option<Node<'t>>,
    exclusive: bool,
}

impl<'t> Branch<'t> {
    fn absorb(&mut self) -> Result<(), Opaque<'t>> {
        while let Some(next) = self.pending.pop() {
            let part = json_schema(next)
                .map_err(|it| Opaque(next, format!("`{it}` is not JSON Schema")))?;
            if part.is_broken() {
                return Err(Opaque(part, "its `$ref` is broken".to_owned()));
            }
            if !Kind::are_named_by(part) {
                return Err(Opaque(part, "its `type` is not one of JSON's".to_owned()));
            }
            if self.parts.insert(part) {
                self.pending.extend(part.each("allOf").collect::<Vec<_>>().into_iter().rev());
                self.choices.extend(["oneOf", "anyOf"].iter().filter_map(|it| part.written(it)));
            }
        }
        Ok(())
    }
}

/// The name of a schema that is declared to be referred to.
pub(crate) fn declared_name(node: Node<'_>) -> Option<&str> {
    let Some(parent) = node.parent() else {
        return node.tree.files[node.file()].path.file_stem()?.to_str();
    };
    match (parent.name(), parent.parent().map(Node::name)) {
        (_, None) => Some(node.name()),
        ("schemas" | "definitions" | "$defs", Some(above)) if above != "properties" => {
            Some(node.name())
        }
        (name, Some("schemas")) if node.name() == "schema" => Some(name),
        _ => None,
    }
}

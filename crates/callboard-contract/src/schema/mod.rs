//! Payload schemas: validating values, and reasoning about what a schema allows.

mod case;
mod effort;
mod fit;
mod shape;
mod standalone;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use case::{Case, Kind};
pub(crate) use fit::{Fit, are_tagged_apart, fit};
pub(crate) use shape::{Opaque, Shape, declared_name, json_schema};

use crate::source::{Id, Node, Tree};

/// A JSON Schema from a contract. One that was not declared allows anything.
#[derive(Clone)]
pub struct Schema {
    tree: Arc<Tree>,
    /// A value must satisfy all the schemas in one of these lists.
    alternatives: Vec<Vec<Id>>,
}

impl Schema {
    pub(crate) fn new<'t>(tree: &Arc<Tree>, parts: impl IntoIterator<Item = Node<'t>>) -> Schema {
        let parts = parts.into_iter().map(|part| part.id).collect();
        Schema { tree: tree.clone(), alternatives: vec![parts] }
    }

    /// What satisfies one of `schemas`, or anything if there are none.
    pub(crate) fn any_of<'a>(
        tree: &Arc<Tree>,
        schemas: impl Iterator<Item = &'a Schema>,
    ) -> Schema {
        let alternatives: Vec<_> = schemas.flat_map(|schema| schema.alternatives.clone()).collect();
        if alternatives.is_empty() {
            Schema::new(tree, None)
        } else {
            Schema { tree: tree.clone(), alternatives }
        }
    }

    /// Where it is written, if it is written in one place.
    pub(crate) fn node(&self) -> Option<Node<'_>> {
        match &self.alternatives[..] {
            [parts] if parts.len() == 1 => Some(self.tree.node(parts[0])),
            _ => None,
        }
    }

    pub(crate) fn shape(&self) -> Shape<'_> {
        let part = |ids: &Vec<Id>| Shape::all_of(ids.iter().map(|id| self.tree.node(*id)));
        Shape::any_of(self.alternatives.iter().map(part))
    }

    /// The schema as one draft 7 document, with all that it refers to under `definitions`.
    pub fn to_json(&self) -> Result<Value, UnusableSchema> {
        standalone::document(&self.shape())
    }

    /// Compiles it. Keep the result: this costs far more than a validation.
    pub fn validator(&self) -> Result<Validator, UnusableSchema> {
        Validator::new(&self.shape())
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.to_json()).finish()
    }
}

/// Schemas are equal if they are written alike, once their `$ref`s are followed.
impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.shape().says_the_same(&other.shape())
    }
}

/// A schema that values cannot be checked against, such as one in Avro.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UnusableSchema(String);

/// A compiled [`Schema`].
#[derive(Clone, Debug)]
pub struct Validator(jsonschema::Validator);

/// The first thing about a value that breaks its schema.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}{}{pointer}", if pointer.is_empty() { "" } else { ", at " })]
pub struct Violation {
    /// Where in the value.
    pub pointer: String,
    /// What is wrong there.
    pub message: String,
}

impl Validator {
    pub(crate) fn new(shape: &Shape<'_>) -> Result<Validator, UnusableSchema> {
        let options = jsonschema::options().with_draft(jsonschema::Draft::Draft7).offline();
        let document = standalone::document(shape)?;
        if !effort::is_bounded(&document) {
            return Err(UnusableSchema("it applies too many schemas to one value".to_owned()));
        }
        let compiled = options.build(&document);
        compiled.map(Validator).map_err(|error| UnusableSchema(error.to_string()))
    }

    /// Checks a value.
    pub fn validate(&self, value: &Value) -> Result<(), Violation> {
        self.0.validate(value).map_err(|error| Violation {
            pointer: error.instance_path().to_string(),
            message: error.to_string(),
        })
    }
}

//! Payload schemas: validating values, and reasoning about what a schema allows.

mod case;
mod effort;
mod fit;
mod shape;
mod standalone;
mod validator;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub(crate) use case::{Case, Kind};
pub(crate) use fit::{Fit, are_tagged_apart, fit};
pub(crate) use shape::{Opaque, Shape, declared_name, json_schema};
pub use validator::{UnusableSchema, Validator, Violation};

use crate::source::{Id, Node, Tree};
use standalone::Reach;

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

    pub(crate) fn shape(&self) -> Shape<'_> {
        let part = |ids: &Vec<Id>| Shape::all_of(ids.iter().map(|id| self.tree.node(*id)));
        Shape::any_of(self.alternatives.iter().map(part))
    }

    /// The schema as one draft 7 document, with all that it refers to under `definitions`.
    pub fn to_json(&self) -> Result<Value, UnusableSchema> {
        standalone::document(&self.shape(), Reach::All)
    }

    /// Compiles it. Keep the result: this costs far more than a validation.
    pub fn validator(&self) -> Result<Validator, UnusableSchema> {
        Validator::new(&self.shape(), Reach::All)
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

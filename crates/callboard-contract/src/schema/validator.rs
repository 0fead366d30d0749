//! Checks values against a schema, in bounded time.

use serde_json::Value;

use super::Shape;
use super::effort::Effort;
use super::standalone::{self, Reach};
use crate::limits::{MAX_APPLIED, MAX_NESTED_SCHEMAS};

/// A schema that values cannot be checked against.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnusableSchema {
    /// It is in this other format, such as Avro.
    #[error("`{0}` is not JSON Schema")]
    Foreign(String),
    /// It passes one of the [`limits`](crate::limits), whatever the value.
    #[error(
        "its schema applies more than {MAX_APPLIED} others to one value, \
         or nests them more than {MAX_NESTED_SCHEMAS} deep"
    )]
    TooLarge,
    /// The validator refuses it, for this reason.
    #[error("{0}")]
    Refused(String),
}

/// A compiled [`Schema`](super::Schema). No value makes it hang or overflow its stack.
#[derive(Clone, Debug)]
pub struct Validator {
    compiled: jsonschema::Validator,
    effort: Effort,
}

/// The first thing about a value that breaks its schema.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}{}{pointer}", if pointer.is_empty() { "" } else { ", at " })]
pub struct Violation {
    /// Where in the value.
    pub pointer: String,
    /// What is wrong there.
    pub message: String,
    /// Whether the check ended at one of the [`limits`](crate::limits).
    pub is_too_large: bool,
}

impl Validator {
    /// A validator for just these values, which may be far quicker to compile.
    pub(crate) fn only_for(
        shape: &Shape<'_>,
        values: &[Value],
    ) -> Result<Validator, UnusableSchema> {
        let has_parts = values.iter().any(|value| value.is_object() || value.is_array());
        Validator::new(shape, if has_parts { Reach::All } else { Reach::Scalars })
    }

    pub(super) fn new(shape: &Shape<'_>, reach: Reach) -> Result<Validator, UnusableSchema> {
        let options = jsonschema::options().with_draft(jsonschema::Draft::Draft7).offline();
        let document = standalone::document(shape, reach)?;
        let effort = Effort::new(&document).ok_or(UnusableSchema::TooLarge)?;
        let compiled = options.build(&document);
        let compiled = compiled.map_err(|error| UnusableSchema::Refused(error.to_string()))?;
        Ok(Validator { compiled, effort })
    }

    /// Checks a value.
    pub fn validate(&self, value: &Value) -> Result<(), Violation> {
        let too_large =
            |message| Err(Violation { pointer: String::new(), message, is_too_large: true });
        if !self.effort.can_decide(value) {
            return too_large(format!(
                "the value and its schemas together nest more than {MAX_NESTED_SCHEMAS} deep"
            ));
        }
        if self.compiled.is_valid(value) {
            return Ok(());
        }
        if !self.effort.can_explain(value) {
            return too_large(format!(
                "the value is invalid, and to say where takes more than {MAX_APPLIED} steps"
            ));
        }
        self.compiled.validate(value).map_err(|error| Violation {
            pointer: error.instance_path().to_string(),
            message: error.to_string(),
            is_too_large: false,
        })
    }
}

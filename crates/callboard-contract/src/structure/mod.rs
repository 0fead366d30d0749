//! Holds a document to one of the built-in JSON Schemas: AsyncAPI's, or the profile's.
//!
//! A general validator would need a copy of the document with its `$ref`s expanded, would take
//! longer to compile AsyncAPI's schema than a whole check may, and would blame every branch of a
//! `oneOf`. This reads the schema as it goes, checks each target of a `$ref` once and where it is
//! written, and reports the branch that the author meant. It knows the keywords that the built-in
//! schemas use. Users' own schemas go to a full validator: see [`crate::Schema::validator`].

mod fault;
mod scalar;
mod walk;

use std::sync::LazyLock;

use serde_json::Value;

use crate::findings::{Code, Findings};
use crate::source::{Id, Node, Tree};

static PROFILE_SOURCE: LazyLock<(Tree, Id)> =
    LazyLock::new(|| Tree::built_in(include_str!("../../schemas/profile.yaml")));
static PROFILE: LazyLock<Value> =
    LazyLock::new(|| PROFILE_SOURCE.0.node(PROFILE_SOURCE.1).to_json());
static ASYNCAPI_3_0: LazyLock<Value> =
    LazyLock::new(|| published(include_str!("../../schemas/asyncapi/3.0.0.json")));
static ASYNCAPI_3_1: LazyLock<Value> =
    LazyLock::new(|| published(include_str!("../../schemas/asyncapi/3.1.0.json")));

/// The profile's JSON Schema, for editors. It is the one that `callboard check` applies.
pub fn profile_schema() -> String {
    serde_json::to_string_pretty(&PROFILE_SOURCE.0.node(PROFILE_SOURCE.1)).unwrap_or_default()
        + "\n"
}

fn published(text: &str) -> Value {
    let mut schema: Value = serde_json::from_str(text).expect("a published schema is JSON");
    // The specification tells tools to disregard the patch version, which its schema pins.
    schema["properties"]["asyncapi"] = Value::Bool(true);
    schema
}

/// One of the built-in schemas.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Grammar {
    AsyncApi30,
    AsyncApi31,
    Profile,
}

impl Grammar {
    /// Checks `node` against the named definition, or against the whole schema.
    pub fn check(self, definition: Option<&str>, node: Node<'_>, found: &mut Findings) {
        let root: &'static Value = match self {
            Grammar::AsyncApi30 => &ASYNCAPI_3_0,
            Grammar::AsyncApi31 => &ASYNCAPI_3_1,
            Grammar::Profile => &PROFILE,
        };
        let schema = definition.map_or(root, |name| &root["definitions"][name]);
        let is_profile = self == Grammar::Profile;
        for fault in walk::faults(root, schema, node, !is_profile) {
            let code = match (is_profile, fault.is_unknown_field()) {
                (false, _) => Code::Asyncapi,
                (true, true) => Code::UnknownField,
                (true, false) => fault.declared_code().unwrap_or(Code::InvalidValue),
            };
            fault.report(code, found);
        }
    }
}

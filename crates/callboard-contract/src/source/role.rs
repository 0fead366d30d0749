//! What a value means, by where it is. That decides whether a `$ref` in it is a reference.

use super::Node;

/// The keywords of a schema that apply a schema, or a list of them, to the same value.
pub(crate) const FOR_THE_WHOLE: [&str; 7] =
    ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

/// Those that apply them to its items or fields.
pub(crate) const FOR_PARTS: [&str; 5] =
    ["items", "additionalItems", "contains", "additionalProperties", "propertyNames"];

/// The keywords of a schema that hold schemas by name, and apply them.
pub(crate) const NAMED_SUBSCHEMAS: [&str; 3] = ["properties", "patternProperties", "dependencies"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// An object of AsyncAPI or of the profile.
    Object,
    /// Such objects, by name or in a list.
    Objects,
    /// Each protocol's binding.
    Bindings,
    /// `Bindings`, by name.
    NamedBindings,
    /// One protocol's binding, any of whose fields may be a schema.
    Binding,
    Schema,
    /// Schemas by name, where `default` is a name like any other.
    Schemas,
    /// A message's example, or the list of them.
    Example,
    /// A list of data. It cannot be a map, so it can be a reference.
    Values,
    /// A value that stands for itself.
    Data,
    /// An extension, or a keyword that is not known.
    Unknown,
}

impl Role {
    pub fn of_child(self, child: Node<'_>) -> Role {
        let key = child.name();
        match self {
            Role::Data | Role::Values => Role::Data,
            Role::Objects => Role::Object,
            Role::NamedBindings => Role::Bindings,
            Role::Schemas => Role::Schema,
            _ if child.parent().is_some_and(Node::is_list) => self,
            Role::Object if key == "x-interactions" => Role::Object,
            _ if key.starts_with("x-") => Role::Unknown,
            Role::Object => in_object(key),
            Role::Bindings => Role::Binding,
            Role::Binding => Role::Schema,
            Role::Schema => in_schema(key),
            Role::Example if matches!(key, "payload" | "headers") => Role::Data,
            Role::Example | Role::Unknown => Role::Unknown,
        }
    }
}

fn in_object(key: &str) -> Role {
    match key {
        "payload" | "headers" | "input" | "output" => Role::Schema,
        "schemas" => Role::Schemas,
        "examples" => Role::Example,
        "success" => Role::Data,
        "bindings" => Role::Bindings,
        "components" => Role::Object,
        _ if key.ends_with("Bindings") => Role::NamedBindings,
        _ if key.ends_with('s') => Role::Objects,
        _ => Role::Object,
    }
}

fn in_schema(key: &str) -> Role {
    match key {
        "const" | "default" | "example" => Role::Data,
        "enum" | "examples" => Role::Values,
        "definitions" | "$defs" => Role::Schemas,
        // As in `{schemaFormat, schema}`.
        "schema" => Role::Schema,
        _ if FOR_THE_WHOLE.contains(&key) || FOR_PARTS.contains(&key) => Role::Schema,
        _ if NAMED_SUBSCHEMAS.contains(&key) => Role::Schemas,
        _ => Role::Unknown,
    }
}

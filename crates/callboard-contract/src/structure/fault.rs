//! Puts a broken keyword into words.

use serde_json::Value;

use super::scalar::type_of;
use crate::findings::{Code, Findings, closest, suggest};
use crate::source::Node;
use crate::text::{names, series};

pub(super) struct Fault<'t> {
    pub node: Node<'t>,
    pub schema: &'static Value,
    pub flaw: Flaw,
}

#[derive(PartialEq)]
pub(super) enum Flaw {
    Type,
    Unknown,
    Missing(&'static str),
    Keyword(&'static str),
    Forbidden,
    Reference,
    NoAlternative(Vec<&'static Value>),
}

impl<'t> Fault<'t> {
    pub fn is_unknown_field(&self) -> bool {
        self.flaw == Flaw::Unknown
    }

    /// Whether it suggests that the author meant another branch of a `oneOf`.
    pub fn is_another_choice(&self) -> bool {
        matches!(self.flaw, Flaw::Keyword("const" | "enum"))
    }

    pub fn declared_code(&self) -> Option<Code> {
        serde_json::from_value(self.schema.get("x-code")?.clone()).ok()
    }

    pub fn report(self, code: Code, found: &mut Findings) {
        let node = self.node;
        let subject = subject(node);
        let (message, help) = match &self.flaw {
            Flaw::Unknown => return self.report_unknown(code, found),
            Flaw::Missing(name) if self.has_misspelt(name) => return found.mark_flawed(node),
            Flaw::Missing("$ref") => (
                format!("{subject} must be a `$ref`"),
                "declare it elsewhere, and refer to it".to_owned(),
            ),
            Flaw::Missing(name) => {
                found.mark_misspelt(node, name);
                (format!("{subject} has no `{name}`"), format!("add `{name}`"))
            }
            Flaw::Type => self.wrong_type(&[self.schema]),
            Flaw::NoAlternative(expected) => self.wrong_type(expected),
            Flaw::Forbidden => {
                (format!("{subject} is not allowed in this form"), "remove or change it".to_owned())
            }
            Flaw::Reference => {
                (format!("{subject} cannot be a `$ref`"), "write its value here".to_owned())
            }
            Flaw::Keyword(keyword) => self.wrong_value(keyword),
        };
        let declared = self.schema["x-help"].as_str().filter(|_| !help.starts_with("did you mean"));
        found.reject(code, node, message, declared.map_or(help, str::to_owned));
    }

    fn fields(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys().map(String::as_str))
    }

    /// The field that `field` would be if it were spelt right.
    fn meant_by(&self, field: Node<'t>) -> Option<&'static str> {
        let map = field.parent()?;
        closest(field.name(), self.fields().filter(|name| map.written(name).is_none()))
    }

    fn has_misspelt(&self, name: &str) -> bool {
        let mut unknown =
            self.node.children().filter(|it| self.schema["properties"].get(it.name()).is_none());
        self.schema["additionalProperties"] == false
            && unknown.any(|it| self.meant_by(it) == Some(name))
    }

    fn report_unknown(self, code: Code, found: &mut Findings) {
        let field = self.node;
        if let Some((map, meant)) = field.parent().zip(self.meant_by(field)) {
            found.mark_misspelt(map, meant);
        }
        let help = suggest(field.name(), self.fields()).unwrap_or_else(|| {
            format!("remove it; the fields here are {}", names(self.fields(), "and"))
        });
        found.error(code, field.key_span(), format!("unknown field `{}`", field.name()), help);
        found.mark_flawed(field);
    }

    fn wrong_type(&self, expected: &[&'static Value]) -> (String, String) {
        let types = expected.iter().flat_map(|schema| match &schema["type"] {
            Value::Array(types) => types.as_slice(),
            one => std::slice::from_ref(one),
        });
        let mut types: Vec<_> = types.map(|it| in_words(it.as_str().unwrap_or("object"))).collect();
        types.dedup();
        let (wanted, actual) = (series(&types, "or"), type_of(self.node));
        let help = match actual {
            "number" | "boolean" if types.contains(&"text") => "put it in quotes".to_owned(),
            "string" if self.is_quoted(expected) => "remove the quotes".to_owned(),
            _ => format!("write {wanted} here"),
        };
        (format!("{} must be {wanted}, not {}", subject(self.node), in_words(actual)), help)
    }

    /// Whether it is text that would be a number or a boolean, where one is expected.
    fn is_quoted(&self, expected: &[&'static Value]) -> bool {
        let allows = |name: &str| expected.iter().any(|schema| schema["type"] == name);
        match self.node.text().and_then(|text| text.parse().ok()) {
            Some(Value::Number(it)) => allows("number") || allows("integer") && !it.is_f64(),
            Some(Value::Bool(_)) => allows("boolean"),
            _ => false,
        }
    }

    fn wrong_value(&self, keyword: &str) -> (String, String) {
        let (subject, argument) = (subject(self.node), &self.schema[keyword]);
        let shown =
            self.node.scalar().map_or_else(|| "this".to_owned(), |it| format!("`{}`", bare(it)));
        let need = match keyword {
            "enum" | "const" => {
                let allowed =
                    argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
                let similar = self
                    .node
                    .text()
                    .and_then(|it| suggest(it, allowed.iter().filter_map(Value::as_str)));
                let help = similar
                    .unwrap_or_else(|| format!("use {}", names(allowed.iter().map(bare), "or")));
                return (format!("{subject} cannot be {shown}"), help);
            }
            "pattern" => {
                return (
                    format!("{subject} cannot be {shown}"),
                    format!("it must match `{}`", bare(argument)),
                );
            }
            "minimum" => format!("be at least {argument}"),
            "maximum" => format!("be at most {argument}"),
            "exclusiveMinimum" => format!("be above {argument}"),
            "minLength" => format!("have a length of at least {argument}"),
            "maxLength" => format!("have a length of at most {argument}"),
            "minItems" | "minProperties" if argument == 1 => "not be empty".to_owned(),
            "minItems" | "minProperties" => format!("have at least {argument} entries"),
            "maxProperties" => format!("have no more fields than {argument}"),
            "uniqueItems" => "not list anything twice".to_owned(),
            "propertyNames" => "have regular expressions as its keys".to_owned(),
            _ => format!("be in the format `{}`", bare(argument)),
        };
        let help = match keyword {
            "minItems" | "minProperties" => "add an entry".to_owned(),
            "maxProperties" => format!("keep only {argument}"),
            "uniqueItems" => "remove the repeated item".to_owned(),
            "propertyNames" => "correct the key that is not one".to_owned(),
            _ => format!("change {shown}"),
        };
        (format!("{subject} must {need}"), help)
    }
}

fn subject(node: Node<'_>) -> String {
    match (node.name(), node.parent()) {
        (_, None) => "the document".to_owned(),
        ("", Some(list)) => format!("an item of {}", subject(list)),
        (name, _) => format!("`{name}`"),
    }
}

fn bare(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn in_words(json_type: &str) -> &'static str {
    match json_type {
        "string" => "text",
        "number" => "a number",
        "integer" => "a whole number",
        "boolean" => "true or false",
        "array" => "a list",
        "null" => "null",
        _ => "a map",
    }
}

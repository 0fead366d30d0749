//! From any text to identifiers that compile and do not collide.

use std::collections::HashMap;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

/// What a generated type must not hide, in either language.
const BUILT_IN: &str = "Array AsRef Boolean Box Clone Copy Date Debug Default Deserialize \
    Eq Err Error From Function Hash Into InvalidValue Map None Number Object Ok Option Ord \
    PartialEq PartialOrd Promise RangeError Record RegExp Result Self Send Serialize Set Some String \
    Symbol Sync ToString TryFrom Vec";

/// The identifiers of one scope.
#[derive(Default)]
pub(super) struct Names(HashMap<String, usize>);

impl Names {
    pub fn type_name(&mut self, text: &str) -> String {
        let name = legal(ascii(text).to_upper_camel_case(), "Type");
        let is_built_in = BUILT_IN.split(' ').any(|it| it == name);
        self.unique(if is_built_in { name + "Type" } else { name }, "")
    }

    pub fn variant(&mut self, text: &str) -> String {
        let name = legal(ascii(text).to_upper_camel_case(), "Value");
        self.unique(if name == "Self" { name + "Value" } else { name }, "")
    }

    pub fn field(&mut self, text: &str) -> String {
        let name = legal(ascii(text).to_snake_case(), "field_");
        let name = match name.as_str() {
            "self" | "super" | "crate" => name + "_",
            _ if name == "gen" || syn::parse_str::<syn::Ident>(&name).is_err() => {
                format!("r#{name}")
            }
            _ => name,
        };
        self.unique(name, "_")
    }

    pub fn constant(&mut self, text: &str) -> String {
        self.unique(legal(ascii(text).to_shouty_snake_case(), "FILTER_"), "_")
    }

    fn unique(&mut self, wanted: String, separator: &str) -> String {
        let mut name = wanted.clone();
        while self.0.contains_key(&name) {
            let count = self.0.entry(wanted.clone()).or_default();
            *count += 1;
            name = format!("{}{separator}{count}", wanted.trim_start_matches("r#"));
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

fn ascii(text: &str) -> String {
    text.replace(|it: char| !it.is_ascii_alphanumeric(), " ")
}

fn legal(name: String, prefix: &str) -> String {
    match name.chars().next() {
        None => prefix.trim_end_matches('_').to_owned(),
        Some('0'..='9') => format!("{prefix}{name}"),
        Some(_) => name,
    }
}

//! Prints a plan's types as Rust.

use std::collections::HashSet;

use heck::ToLowerCamelCase;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::cycles::closing_edges;
use super::names::Names;
use super::plan::{Body, Definition, Field, Others, Plan, Type};
use super::rust_checks::{self, Checks};
use super::{BANNER, rust_subjects};
use crate::text::markdown;

pub(super) fn print(plan: &Plan, as_messages: bool) -> String {
    let printer = Printer::new(plan);
    let mut items: Vec<_> =
        (0..plan.definitions.len()).map(|index| printer.definition(index)).collect();
    items.extend(plan.addresses.iter().map(|address| rust_subjects::address(plan, address)));
    let can_fail =
        |it: &Definition| matches!(it.body, Body::Enum(_) | Body::Text(_) | Body::Token(_));
    items.extend(plan.definitions.iter().any(can_fail).then(rust_subjects::invalid_value));
    items.extend(as_messages.then(|| printer.messages()));
    file(items)
}

pub(super) fn file(items: Vec<TokenStream>) -> String {
    let file: syn::File = syn::parse2(quote!(#(#items)*)).expect("the generator writes Rust");
    // One item at a time, to get blank lines between them.
    let printed = file.items.iter().map(|item| {
        let mut alone: syn::File = syn::parse_quote!();
        alone.items.push(item.clone());
        format!("\n{}", prettyplease::unparse(&alone))
    });
    format!("{BANNER}\n{}", printed.collect::<String>())
}

pub(super) fn identifier(name: &str) -> Ident {
    format_ident!("{name}")
}

pub(super) fn documentation(text: Option<&str>) -> TokenStream {
    let line = text
        .map(markdown)
        .filter(|line| !line.is_empty())
        .map(|line| format!(" {line}"))
        .into_iter();
    quote!(#(#[doc = #line])*)
}

pub(super) struct Printer<'a> {
    plan: &'a Plan,
    /// The path to the definitions.
    module: TokenStream,
    /// Where one definition must box another to have a size.
    boxed: HashSet<(usize, usize)>,
    /// Aliases that would be defined by themselves, and so are newtypes.
    recursive: HashSet<usize>,
}

impl<'a> Printer<'a> {
    fn new(plan: &'a Plan) -> Self {
        let definitions = &plan.definitions;
        let held = |index: usize| match &definitions[index].body {
            Body::Alias(of) => mentions(of, false),
            Body::Struct(fields, _) => {
                fields.iter().flat_map(|field| mentions(&field.of, false)).collect()
            }
            Body::Union(alternatives) => {
                alternatives.iter().flat_map(|of| mentions(of, false)).collect()
            }
            _ => Vec::new(),
        };
        let aliased = |index: usize| match &definitions[index].body {
            Body::Alias(of) => mentions(of, true),
            _ => Vec::new(),
        };
        let recursive =
            closing_edges(definitions.len(), aliased).into_iter().map(|(from, _)| from).collect();
        let boxed = closing_edges(definitions.len(), held);
        Printer { plan, module: TokenStream::new(), boxed, recursive }
    }

    /// For a file beside the one with the definitions.
    pub fn from_outside(plan: &'a Plan) -> Self {
        Printer { module: quote!(super::contract::), ..Printer::new(plan) }
    }

    /// A type, as it is written by value in the definition `holder`, or else behind a pointer.
    pub fn of(&self, of: &Type, holder: Option<usize>) -> TokenStream {
        match of {
            Type::Any => quote!(serde_json::Value),
            Type::Null => quote!(()),
            Type::Boolean => quote!(bool),
            Type::Integer32 => quote!(i32),
            Type::Integer => quote!(i64),
            Type::Number => quote!(f64),
            Type::Text => quote!(String),
            Type::Among(inner, _) | Type::Within(inner, _) => self.of(inner, holder),
            Type::Nullable(inner) => wrap(quote!(Option<), self.of(inner, holder)),
            Type::List(inner) => wrap(quote!(Vec<), self.of(inner, None)),
            Type::Map(inner) => {
                wrap(quote!(std::collections::BTreeMap < String,), self.of(inner, None))
            }
            Type::Tuple(items) => {
                let items = items.iter().map(|item| self.of(item, holder));
                quote!((#(#items),*))
            }
            Type::Named(index) => {
                let (module, name) =
                    (&self.module, identifier(&self.plan.definitions[*index].name));
                let is_boxed = holder.is_some_and(|holder| self.boxed.contains(&(holder, *index)));
                if is_boxed { quote!(Box<#name>) } else { quote!(#module #name) }
            }
        }
    }

    /// Whether a definition is only another name for a type, which then can check nothing.
    fn is_alias(&self, index: usize) -> bool {
        matches!(&self.plan.definitions[index].body, Body::Alias(of)
            if !self.recursive.contains(&index) && !rust_checks::are_needed(of))
    }

    fn definition(&self, index: usize) -> TokenStream {
        let definition = &self.plan.definitions[index];
        let (name, doc) =
            (identifier(&definition.name), documentation(definition.description.as_deref()));
        let derive =
            quote!(#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]);
        let mut checks = Checks::new(&definition.name);
        let item = match &definition.body {
            Body::Alias(of) => {
                let written = self.of(of, Some(index));
                let check = serde_options(Vec::from_iter(checks.add("value", of, &written)));
                match self.is_alias(index) {
                    true => quote!(pub type #name = #written;),
                    false => quote! {
                        #derive #[serde(transparent)] pub struct #name(#check pub #written);
                    },
                }
            }
            Body::Enum(values) => rust_subjects::enumeration(&name, values),
            Body::Text(rules) => {
                let check = rust_checks::verdict(&Type::Text, rules, &identifier("text"));
                rust_subjects::checked_text(&name, &rules.error, check)
            }
            Body::Token(domain) => rust_subjects::token(&name, domain),
            Body::Struct(fields, others) => {
                let body = self.structure(index, fields, others, &mut checks);
                quote!(#derive #body)
            }
            Body::Union(alternatives) => {
                let mut names = Names::default();
                let variants = alternatives.iter().map(|of| {
                    let variant = names.variant(self.label(of, &definition.name));
                    let written = self.of(of, Some(index));
                    let check = serde_options(Vec::from_iter(checks.add(&variant, of, &written)));
                    let variant = identifier(&variant);
                    quote!(#variant(#check #written))
                });
                quote! {
                    #derive #[serde(untagged)]
                    #[allow(clippy::enum_variant_names, clippy::large_enum_variant)]
                    pub enum #name { #(#variants),* }
                }
            }
        };
        let checks = checks.finish();
        quote!(#doc #item #checks)
    }

    fn label(&self, of: &Type, union: &str) -> &'a str {
        match of {
            Type::Named(index) => {
                let name = &self.plan.definitions[*index].name;
                name.strip_prefix(union)
                    .filter(|rest| rest.starts_with(char::is_uppercase))
                    .unwrap_or(name)
            }
            Type::Among(inner, _) | Type::Within(inner, _) | Type::Nullable(inner) => {
                self.label(inner, union)
            }
            Type::Boolean => "Boolean",
            Type::Integer | Type::Integer32 => "Integer",
            Type::Number => "Number",
            Type::Text => "Text",
            Type::List(_) | Type::Tuple(_) => "List",
            Type::Map(_) => "Map",
            Type::Any | Type::Null => "Other",
        }
    }

    fn structure(
        &self,
        index: usize,
        fields: &[Field],
        others: &Others,
        checks: &mut Checks<'_>,
    ) -> TokenStream {
        let mut names = Names::default();
        let identifiers: Vec<_> = fields.iter().map(|field| names.field(&field.name)).collect();
        let bare = identifiers.iter().map(|it| it.trim_start_matches("r#"));
        let is_camel = bare.clone().any(|it| it.contains('_'))
            && bare.clone().zip(fields).all(|(it, field)| it.to_lower_camel_case() == field.name);
        let mut printed: Vec<_> = fields
            .iter()
            .zip(&identifiers)
            .zip(bare)
            .map(|((field, name), bare)| {
                let (wire, name, mut of) =
                    (&field.name, identifier(name), self.of(&field.of, Some(index)));
                let mut options: Vec<_> = (!is_camel && wire != bare)
                    .then(|| quote!(rename = #wire))
                    .into_iter()
                    .collect();
                let mut held = field.of.clone();
                if !field.required && !matches!(field.of, Type::Nullable(_)) {
                    of = wrap(quote!(Option<), of);
                    options.push(quote!(skip_serializing_if = "Option::is_none"));
                    held = Type::Nullable(held.into());
                }
                if let Some(check) = checks.add(wire, &held, &of) {
                    options.extend((!field.required).then(|| quote!(default)));
                    options.push(check);
                }
                let (doc, options) =
                    (documentation(field.description.as_deref()), serde_options(options));
                quote!(#doc #options pub #name: #of)
            })
            .collect();
        if let Others::Kept(of) = others {
            let (name, map) = (names.field("others"), Type::Map(of.clone().into()));
            let of = self.of(&map, None);
            let options = [quote!(flatten)].into_iter().chain(checks.add(&name, &map, &of));
            let (name, options) = (identifier(&name), serde_options(options.collect()));
            let doc = documentation(Some("The fields that have no name above."));
            printed.push(quote!(#doc #options pub #name: #of));
        }
        let options = [
            is_camel.then(|| quote!(rename_all = "camelCase")),
            (*others == Others::Refused).then(|| quote!(deny_unknown_fields)),
        ];
        let (options, name) = (
            serde_options(options.into_iter().flatten().collect()),
            identifier(&self.plan.definitions[index].name),
        );
        quote!(#options pub struct #name { #(#printed),* })
    }

    fn messages(&self) -> TokenStream {
        // An alias may stand for a type of another crate.
        let own = self.plan.messages.iter().filter(|(index, _)| !self.is_alias(**index));
        let implementations = own.map(|(index, wire)| {
            let (name, text) = (self.of(&Type::Named(*index), None), &wire.name);
            let reply = wire.reply.iter().map(|reply| self.of(reply, None));
            quote! {
                impl callboard::cluster::Message for #name { const NAME: &'static str = #text; }
                #(impl callboard::Request for #name { type Reply = #reply; })*
            }
        });
        implementations.collect()
    }
}

fn wrap(opening: TokenStream, inner: TokenStream) -> TokenStream {
    quote!(#opening #inner >)
}

fn serde_options(options: Vec<TokenStream>) -> Option<TokenStream> {
    (!options.is_empty()).then(|| quote!(#[serde(#(#options),*)]))
}

/// The definitions that a type holds by value, and if asked, those in its lists and maps.
fn mentions(of: &Type, anywhere: bool) -> Vec<usize> {
    match of {
        Type::Named(index) => vec![*index],
        Type::Nullable(inner) | Type::Within(inner, _) => mentions(inner, anywhere),
        Type::List(inner) | Type::Map(inner) if anywhere => mentions(inner, anywhere),
        Type::Tuple(items) => items.iter().flat_map(|item| mentions(item, anywhere)).collect(),
        _ => Vec::new(),
    }
}

//! Prints addresses as Rust, and the checked text that they are made of.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::addresses::Address;
use super::names::Names;
use super::plan::Plan;
use super::rust::{documentation, identifier};
use crate::subject::{Alphabet, Domain};
use crate::text::names;

pub(super) fn invalid_value() -> TokenStream {
    quote! {
        /// Text that the contract does not allow.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct InvalidValue(&'static str);
        impl std::fmt::Display for InvalidValue {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.0)
            }
        }
        impl std::error::Error for InvalidValue {}
    }
}

/// What every type that stands for text has, given the bodies of `as_str` and `from_str`.
fn conversions(name: &Ident, as_str: TokenStream, from_str: TokenStream) -> TokenStream {
    quote! {
        impl #name {
            /// The text on the wire.
            pub fn as_str(&self) -> &str { #as_str }
        }
        impl std::str::FromStr for #name {
            type Err = InvalidValue;
            fn from_str(text: &str) -> Result<Self, InvalidValue> { #from_str }
        }
        impl AsRef<str> for #name {
            fn as_ref(&self) -> &str { self.as_str() }
        }
        impl std::fmt::Display for #name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { f.pad(self.as_str()) }
        }
    }
}

pub(super) fn enumeration(name: &Ident, values: &[String]) -> TokenStream {
    let mut scope = Names::default();
    let variants: Vec<_> = values.iter().map(|value| identifier(&scope.variant(value))).collect();
    let renames = variants
        .iter()
        .zip(values)
        .map(|(it, value)| (it != value).then(|| quote!(#[serde(rename = #value)])));
    let expected = format!("expected {}", names(values, "or"));
    let conversions = conversions(
        name,
        quote!(match self { #(Self::#variants => #values,)* }),
        quote!(match text { #(#values => Ok(Self::#variants),)* _ => Err(InvalidValue(#expected)), }),
    );
    quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[allow(clippy::enum_variant_names)]
        pub enum #name { #(#renames #variants),* }
        #conversions
    }
}

/// A newtype that holds only text for which `check` sets `is_valid`.
pub(super) fn checked_text(name: &Ident, expected: &str, check: TokenStream) -> TokenStream {
    let from_str = quote! {
        #check
        if is_valid { Ok(Self(text.to_owned())) } else { Err(InvalidValue(#expected)) }
    };
    let conversions = conversions(name, quote!(&self.0), from_str);
    quote! {
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct #name(String);
        #conversions
        impl TryFrom<String> for #name {
            type Error = InvalidValue;
            fn try_from(text: String) -> Result<Self, InvalidValue> { text.parse() }
        }
    }
}

pub(super) fn token(name: &Ident, domain: &Domain) -> TokenStream {
    let Domain::Text { alphabet, min, max, prefix } = domain else { return TokenStream::new() };
    let (min, max) = (Literal::usize_unsuffixed(*min), Literal::usize_unsuffixed(*max));
    let bytes = match alphabet {
        Alphabet::Hex => quote!(b'0'..=b'9' | b'a'..=b'f'),
        Alphabet::Lower => quote!(b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'),
        Alphabet::Ascii => quote!(b'A'..=b'Z' | b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'),
    };
    let spelling = match prefix.as_str() {
        "" => quote!(text.bytes().all(is_allowed)),
        _ => quote!(text.strip_prefix(#prefix).is_some_and(|rest| rest.bytes().all(is_allowed))),
    };
    let check = quote! {
        let is_allowed = |byte| matches!(byte, #bytes);
        let is_valid = (#min..=#max).contains(&text.chars().count()) && #spelling;
    };
    checked_text(name, &format!("expected {domain}"), check)
}

pub(super) fn address(plan: &Plan, address: &Address) -> TokenStream {
    let (name, doc, text) =
        (identifier(&address.name), documentation(Some(&address.description)), &address.text);
    let whole = [
        ("ADDRESS", "Its address, as the contract writes it.", Some(text)),
        ("FILTER", "The subscription that gets all of it.", address.filter.as_ref()),
    ];
    let named = address.filters.iter().map(|(name, filter)| {
        (name.as_str(), "A filter that the contract declares.", Some(filter))
    });
    let mut scope = Names::default();
    let constants = whole.into_iter().chain(named).filter_map(|(name, doc, value)| {
        let (name, doc, value) =
            (identifier(&scope.constant(name)), documentation(Some(doc)), value?);
        Some(quote!(#doc pub const #name: &'static str = #value;))
    });
    let constants: TokenStream = constants.collect();
    if address.steps.is_empty() {
        return quote! {
            #doc
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub struct #name;
            impl #name { #constants }
        };
    }
    let mut scope = Names::default();
    let fields: Vec<_> =
        address.parameters.keys().map(|key| identifier(&scope.field(key))).collect();
    let types = address.parameters.values().map(|index| identifier(&plan.definitions[*index].name));
    let escape = |text: &str| text.replace('{', "{{").replace('}', "}}");
    let template = address
        .steps
        .iter()
        .fold(escape(&address.start), |all, (_, after)| format!("{all}{{}}{}", escape(after)));
    let arguments = address.steps.iter().map(|(index, _)| &fields[*index]);
    let render = match template.as_str() {
        "{}" => quote!(#(self.#arguments.to_string())*),
        _ => quote!(format!(#template, #(self.#arguments),*)),
    };
    let parse = parse(address, &fields);
    quote! {
        #doc
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct #name { #(pub #fields: #types),* }
        impl #name {
            #constants
            /// The subject with these parameters.
            pub fn render(&self) -> String { #render }
            /// The parameters of a subject of this channel.
            pub fn parse(subject: &str) -> Result<Self, InvalidValue> { #parse }
        }
    }
}

fn parse(address: &Address, fields: &[Ident]) -> TokenStream {
    let part = |position: usize| format_ident!("part_{position}");
    let (mismatch, expected) = (quote!(mismatch), format!("expected `{}`", address.text));
    let (mut rest, mut statements) = (quote!(subject), Vec::new());
    if !address.start.is_empty() {
        let start = pattern(&address.start);
        statements.push(quote!(let rest = subject.strip_prefix(#start).ok_or(#mismatch)?;));
        rest = quote!(rest);
    }
    let mut values = vec![None; fields.len()];
    for (position, (index, after)) in address.steps.iter().enumerate() {
        let (mut value, separator, name) = (rest.clone(), pattern(after), part(position));
        if !after.is_empty() {
            statements.push(match position + 1 < address.steps.len() {
                true => quote!(let (#name, rest) = #rest.split_once(#separator).ok_or(#mismatch)?;),
                false => quote!(let #name = #rest.strip_suffix(#separator).ok_or(#mismatch)?;),
            });
            (value, rest) = (quote!(#name), quote!(rest));
        }
        match &values[*index] {
            Some(first) => statements.push(quote!(if #value != #first { return Err(#mismatch); })),
            None => values[*index] = Some(value),
        }
    }
    let error = (!statements.is_empty()).then(|| quote!(let #mismatch = InvalidValue(#expected);));
    quote!(#error #(#statements)* Ok(Self { #(#fields: #values.parse()?),* }))
}

fn pattern(text: &str) -> Literal {
    text.parse().map_or_else(|_| Literal::string(text), Literal::character)
}

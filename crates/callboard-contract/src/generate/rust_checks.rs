//! Holds values to their bounds, patterns and listed values as Rust reads them.
//!
//! An untagged enum takes the first variant that reads, so a tag must refuse its siblings' values.

use std::ops::Bound::{Excluded, Included, Unbounded};

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;
use serde_json::Value;

use super::names::Names;
use super::plan::Type;
use super::rules::{Range, Rules};
use super::rust::identifier;

/// The functions that read one definition's members.
pub(super) struct Checks<'a> {
    owner: &'a str,
    names: Names,
    functions: Vec<TokenStream>,
}

impl<'a> Checks<'a> {
    pub fn new(owner: &'a str) -> Self {
        Checks { owner, names: Names::default(), functions: Vec::new() }
    }

    /// The serde option for a member of the type `of`, if not all its values are allowed.
    pub fn add(&mut self, member: &str, of: &Type, written: &TokenStream) -> Option<TokenStream> {
        let checks = statements(of, member)?;
        let name = self.names.field(&format!("read {member}"));
        let (path, name) = (format!("{}::{name}", self.owner), identifier(&name));
        // No generated type has an underscore, so `D_` hides none.
        self.functions.push(quote! {
            fn #name<'de, D_: serde::Deserializer<'de>>(from: D_) -> Result<#written, D_::Error> {
                let read: #written = serde::Deserialize::deserialize(from)?;
                let value = &read;
                #checks
                Ok(read)
            }
        });
        Some(quote!(deserialize_with = #path))
    }

    pub fn finish(self) -> Option<TokenStream> {
        let (owner, functions) = (identifier(self.owner), self.functions);
        (!functions.is_empty()).then(|| {
            quote! {
                #[allow(clippy::approx_constant, clippy::manual_flatten)]
                impl #owner { #(#functions)* }
            }
        })
    }
}

pub(super) fn are_needed(of: &Type) -> bool {
    statements(of, "").is_some()
}

/// Code that returns an error unless `value` is allowed. A named type checks itself.
fn statements(of: &Type, member: &str) -> Option<TokenStream> {
    let inside = |inner: &Type| statements(inner, member);
    let refuse = |verdict: TokenStream, why: &str, inner: &Type| {
        let (error, inner) = (format!("`{member}`: {why}"), inside(inner));
        Some(quote! {
            #verdict
            if !is_valid { return Err(serde::de::Error::custom(#error)); }
            #inner
        })
    };
    match of {
        Type::Among(scalar, all) => {
            let listed = all.iter().filter_map(|it| literal(scalar, it));
            let verdict = quote!(let is_valid = [#(#listed),*].contains(value););
            refuse(verdict, "expected one of its listed values", scalar)
        }
        Type::Within(inner, rules) => {
            refuse(verdict(inner, rules, &identifier("value")), &rules.error, inner)
        }
        Type::Nullable(inner) => inside(inner).map(|it| quote!(if let Some(value) = value { #it })),
        Type::List(inner) => inside(inner).map(|it| quote!(for value in value { #it })),
        Type::Map(inner) => inside(inner).map(|it| quote!(for value in value.values() { #it })),
        Type::Tuple(items) => {
            let blocks = items.iter().enumerate().filter_map(|(index, item)| {
                let index = syn::Index::from(index);
                inside(item).map(|it| quote!({ let value = &value.#index; #it }))
            });
            blocks.reduce(|earlier, later| quote!(#earlier #later))
        }
        _ => None,
    }
}

/// Code that sets `is_valid` to whether `value`, a reference to an `of`, obeys the rules.
pub(super) fn verdict(of: &Type, rules: &Rules, value: &Ident) -> TokenStream {
    let measure = match of {
        Type::Text => quote!(&#value.chars().count()),
        Type::List(_) => quote!(&#value.len()),
        _ => quote!(#value),
    };
    let mut tests = range_tests(rules.range, &measure);
    let (mut statics, mut names) = (Vec::new(), Names::default());
    for pattern in &rules.patterns {
        let flags = if regress::Regex::with_flags(pattern, "u").is_ok() { "u" } else { "" };
        let constant = identifier(&names.constant("pattern"));
        tests.push(quote!(#constant.find(#value).is_some()));
        statics.push(quote! {
            static #constant: std::sync::LazyLock<regress::Regex> = std::sync::LazyLock::new(|| {
                regress::Regex::with_flags(#pattern, #flags).expect("the pattern was checked")
            });
        });
    }
    quote!(#(#statics)* let is_valid = #(#tests)&&*;)
}

fn range_tests(range: Range, measure: &TokenStream) -> Vec<TokenStream> {
    let whole =
        |bound: Option<i128>| bound.map(Literal::i128_unsuffixed).map_or(Unbounded, Included);
    let (least, most) = match range {
        Range::Whole(least, most) => (whole(least), whole(most)),
        Range::Real(least, most) => (least.map(real), most.map(real)),
        Range::Empty => return vec![quote!(false)],
    };
    // Rust has no range that leaves out its start.
    let (above, start) = match least {
        Excluded(least) => (Some(quote!(*#measure > #least)), None),
        Included(least) => (None, Some(least)),
        Unbounded => (None, None),
    };
    let range = match most {
        Included(most) => Some(quote!(#start..=#most)),
        Excluded(most) => Some(quote!(#start..#most)),
        Unbounded => start.map(|start| quote!(#start..)),
    };
    above.into_iter().chain(range.map(|range| quote!((#range).contains(#measure)))).collect()
}

/// In its shortest form, so that `1e308` is not written out.
fn real(number: f64) -> Literal {
    format!("{number:?}").parse().unwrap_or_else(|_| Literal::f64_unsuffixed(number))
}

/// A value in Rust, if the type can hold it.
fn literal(scalar: &Type, value: &Value) -> Option<TokenStream> {
    let whole = || value.as_i64().or(value.as_f64().map(|it| it as i64));
    let number = match scalar {
        Type::Within(inner, _) => return literal(inner, value),
        Type::Boolean => return value.as_bool().map(|it| quote!(#it)),
        Type::Integer32 => Literal::i32_unsuffixed(whole()?.try_into().ok()?),
        Type::Integer => Literal::i64_unsuffixed(whole()?),
        _ => real(value.as_f64()?),
    };
    Some(quote!(#number))
}

//! Holds numbers and booleans to their `const` or `enum` in Rust, where their types cannot.
//!
//! An untagged enum takes the first variant that reads, so a tag must refuse its siblings' values.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use serde_json::Value;

use super::names::Names;
use super::plan::{Body, Plan, Type};
use super::rust::identifier;
use crate::limits::MAX_DEPTH;

/// The functions that read one definition's constants.
pub(super) struct Checks<'a> {
    plan: &'a Plan,
    owner: &'a str,
    names: Names,
    functions: Vec<TokenStream>,
}

impl<'a> Checks<'a> {
    pub fn new(plan: &'a Plan, owner: &'a str) -> Self {
        Checks { plan, owner, names: Names::default(), functions: Vec::new() }
    }

    /// The serde option for a member of the type `of`, if that lists its values.
    pub fn add(&mut self, member: &str, of: &Type, written: &TokenStream) -> Option<TokenStream> {
        let values = self.values(of, 0)?;
        let name = self.names.field(&format!("read {member}"));
        let (path, name) = (format!("{}::{name}", self.owner), identifier(&name));
        let error = format!("`{member}` is none of its listed values");
        // No generated type has an underscore, so `D_` hides none.
        self.functions.push(quote! {
            fn #name<'de, D_: serde::Deserializer<'de>>(from: D_) -> Result<#written, D_::Error> {
                let value = serde::Deserialize::deserialize(from)?;
                let listed: &[#written] = &[#(#values),*];
                if listed.contains(&value) { Ok(value) } else { Err(serde::de::Error::custom(#error)) }
            }
        });
        Some(quote!(deserialize_with = #path))
    }

    pub fn finish(self) -> Option<TokenStream> {
        let (owner, functions) = (identifier(self.owner), self.functions);
        (!functions.is_empty())
            .then(|| quote!(#[allow(clippy::approx_constant)] impl #owner { #(#functions)* }))
    }

    fn values(&self, of: &Type, depth: usize) -> Option<Vec<TokenStream>> {
        match of {
            Type::Among(scalar, all) => {
                Some(all.iter().filter_map(|it| literal(scalar, it)).collect())
            }
            Type::Nullable(inner) => {
                let present = self.values(inner, depth)?.into_iter().map(|it| quote!(Some(#it)));
                Some(present.chain([quote!(None)]).collect())
            }
            Type::Named(index) if depth < MAX_DEPTH => match &self.plan.definitions[*index].body {
                Body::Alias(of) => self.values(of, depth + 1),
                _ => None,
            },
            _ => None,
        }
    }
}

/// A value in Rust, if the type can hold it.
fn literal(scalar: &Type, value: &Value) -> Option<TokenStream> {
    let whole = || value.as_i64().or(value.as_f64().map(|it| it as i64));
    let number = match scalar {
        Type::Boolean => return value.as_bool().map(|it| quote!(#it)),
        Type::Integer32 => Literal::i32_unsuffixed(whole()?.try_into().ok()?),
        Type::Integer => Literal::i64_unsuffixed(whole()?),
        _ => Literal::f64_unsuffixed(value.as_f64()?),
    };
    Some(quote!(#number))
}

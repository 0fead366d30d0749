//! `#[kind]` and `#[channel]`: a name, and the messages that go with it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, Parser};
use syn::{Ident, ItemStruct, LitStr, Token, Type, parenthesized, parse_quote};

const MAX_NAME: usize = 512;

pub(crate) fn expand_kind(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let mut entry: [(&str, Type); 2] =
        [("input", parse_quote!(())), ("rejection", parse_quote!(()))];
    let (name, service) = expand_service(options, item, &mut entry)?;
    let [(_, input), (_, rejection)] = entry;
    Ok(quote! {
        #service

        impl ::callboard::cluster::Kind for #name {
            type Input = #input;
            type Rejection = #rejection;
        }
    })
}

pub(crate) fn expand_channel(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let (name, service) = expand_service(options, item, &mut [])?;
    Ok(quote! {
        #service

        impl ::callboard::cluster::Channel for #name {}
    })
}

/// Reads the options that both have, and fills in `more` from the rest.
fn expand_service(
    options: TokenStream,
    item: TokenStream,
    more: &mut [(&str, Type)],
) -> syn::Result<(Ident, TokenStream)> {
    let item: ItemStruct = syn::parse2(item)?;
    let (mut declared, mut accepts) = (None::<LitStr>, Vec::<Type>::new());
    let parser = syn::meta::parser(|option| {
        if option.path.is_ident("name") {
            declared = Some(option.value()?.parse()?);
        } else if option.path.is_ident("accepts") {
            let list;
            parenthesized!(list in option.input);
            accepts.extend(list.parse_terminated(Type::parse, Token![,])?);
        } else if let Some((_, ty)) = more.iter_mut().find(|(key, _)| option.path.is_ident(key)) {
            *ty = option.value()?.parse()?;
        } else {
            let others: String = more.iter().map(|(key, _)| format!(", `{key}`")).collect();
            return Err(option.error(format!("expected one of `name`, `accepts`{others}")));
        }
        Ok(())
    });
    parser.parse2(options)?;

    let name = &item.ident;
    let declared = declared.ok_or_else(|| {
        syn::Error::new_spanned(name, "declare the name that all nodes agree on: `name = \"..\"`")
    })?;
    if !(1..=MAX_NAME).contains(&declared.value().len()) {
        return Err(syn::Error::new_spanned(declared, format!("a name has 1 to {MAX_NAME} bytes")));
    }
    let service = quote! {
        #item

        impl ::callboard::cluster::Service for #name {
            const NAME: &'static str = #declared;
        }

        #(impl ::callboard::cluster::Accepts<#accepts> for #name {})*

        impl<__M> ::callboard::cluster::Decodes<__M> for #name
        where
            #(__M: ::callboard::Includes<#accepts>,)*
        {
            #[allow(unused_variables)]
            fn decode(
                inbound: &::callboard::cluster::Inbound<'_>,
            ) -> ::core::result::Result<__M, ::callboard::Fault> {
                #(if inbound.is::<#accepts>() {
                    return inbound.open::<#accepts>().map(__M::wrap);
                })*
                ::core::result::Result::Err(::callboard::Fault::Protocol)
            }
        }
    };
    Ok((name.clone(), service))
}

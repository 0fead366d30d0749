//! `#[kind]` and `#[channel]`: a name, and the messages that go with it.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, Parser};
use syn::spanned::Spanned;
use syn::{Ident, ItemStruct, LitStr, Token, Type, parenthesized, parse_quote};

const MAX_NAME: usize = 512;

pub(crate) fn expand_kind(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let mut entry: [(&str, Type); 2] =
        [("input", parse_quote!(())), ("rejection", parse_quote!(()))];
    let mut flags = [("on_demand", None), ("failover", None)];
    let (name, service) = expand_service(options, item, &mut entry, &mut flags)?;
    let [(_, input), (_, rejection)] = entry;
    let [(_, on_demand), (_, failover)] = flags;
    // An input with no default is reported at the option that needs one.
    let on_demand = on_demand.map(|option| {
        quote_spanned! {option=>
            const ON_DEMAND: ::core::option::Option<fn() -> Self::Input> =
                ::core::option::Option::Some(<Self::Input as ::core::default::Default>::default);
        }
    });
    let failover = failover.map(|_| {
        quote!(
            const FAILOVER: bool = true;
        )
    });
    Ok(quote! {
        #service

        impl ::callboard::cluster::Kind for #name {
            type Input = #input;
            type Rejection = #rejection;
            #on_demand
            #failover
        }
    })
}

pub(crate) fn expand_channel(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let (name, service) = expand_service(options, item, &mut [], &mut [])?;
    Ok(quote! {
        #service

        impl ::callboard::cluster::Channel for #name {}
    })
}

/// Reads the options that both have, and fills in `more` and `flags` from the rest.
fn expand_service(
    options: TokenStream,
    item: TokenStream,
    more: &mut [(&str, Type)],
    flags: &mut [(&str, Option<Span>)],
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
        } else if let Some((_, set)) = flags.iter_mut().find(|(key, _)| option.path.is_ident(key)) {
            *set = Some(option.path.span());
        } else {
            let keys = more.iter().map(|(key, _)| key).chain(flags.iter().map(|(key, _)| key));
            let others: String = keys.map(|key| format!(", `{key}`")).collect();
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

        const _: () = ::callboard::cluster::assert_distinct(&[#((
            <#accepts as ::callboard::cluster::Wire>::NAME,
            <#accepts as ::callboard::cluster::Wire>::IS_REQUEST,
        )),*]);

        impl<__M> ::callboard::cluster::Decodes<__M> for #name
        where
            #(__M: ::callboard::Includes<#accepts>,)*
        {
            #[inline]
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

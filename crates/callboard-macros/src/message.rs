use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{DeriveInput, LitStr, Type};

pub(crate) fn expand_request(reply: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    if reply.is_empty() {
        return Err(syn::Error::new_spanned(
            reply,
            "name the reply's type, as in `#[request(u64)]`",
        ));
    }
    let reply: Type = syn::parse2(reply)?;
    let item: DeriveInput = syn::parse2(item)?;
    let (name, (parameters, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    Ok(quote! {
        #item

        impl #parameters ::callboard::Request for #name #arguments #bounds {
            type Reply = #reply;
        }
    })
}

pub(crate) fn expand_message(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let item: DeriveInput = syn::parse2(item)?;
    let name = &item.ident;
    let mut wire_name = LitStr::new(&name.to_string(), name.span());
    let parser = syn::meta::parser(|option| {
        if !option.path.is_ident("name") {
            return Err(option.error("expected `name`"));
        }
        wire_name = option.value()?.parse()?;
        Ok(())
    });
    parser.parse2(options)?;
    if !item.generics.params.is_empty() {
        let advice = "a message has one name on the wire, so it cannot be generic";
        return Err(syn::Error::new_spanned(&item.generics, advice));
    }
    Ok(quote! {
        #[derive(Clone, Debug, PartialEq)]
        #[derive(::callboard::cluster::serde::Serialize, ::callboard::cluster::serde::Deserialize)]
        #[serde(crate = "::callboard::cluster::serde")]
        #item

        impl ::callboard::cluster::Message for #name {
            const NAME: &'static str = #wire_name;
        }
    })
}

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemEnum, parse_quote};

use crate::sum::{Sum, cases_of};

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    syn::parse2::<syn::parse::Nothing>(options)?;
    let item: ItemEnum = syn::parse2(item)?;
    let cases = cases_of(&item, "each variant holds one effect, as in `Reply(Reply<Get>)`")?;
    let name = &item.ident;
    let sum = Sum { name, generics: &item.generics, cases };
    let impls = sum.impls()?;

    let mut generics = sum.bounded(|ty| quote!(#ty: ::callboard::Effect<__B>));
    generics.params.push(parse_quote!(__B: ::callboard::Behavior));
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(Self: ::core::marker::Send + 'static));
    let (parameters, _, bounds) = generics.split_for_impl();
    let arguments = item.generics.split_for_impl().1;
    let variants = sum.cases.iter().map(|(variant, _)| variant);
    Ok(quote! {
        #[allow(clippy::large_enum_variant)]
        #item

        #impls

        impl #parameters ::callboard::Effect<__B> for #name #arguments #bounds {
            #[inline(always)]
            fn perform(self, scope: &mut impl ::callboard::host::Scope<__B>) {
                match self {
                    #(Self::#variants(effect) => ::callboard::Effect::<__B>::perform(effect, scope),)*
                }
            }
        }
    })
}

//! The impls of a closed sum: an enum whose variants each hold one type.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Fields, Generics, Ident, ItemEnum, Type, parse_quote};

pub(crate) struct Sum<'a> {
    pub(crate) name: &'a Ident,
    pub(crate) generics: &'a Generics,
    pub(crate) cases: Vec<(&'a Ident, &'a Type)>,
}

/// Each variant and its one type. A variant of another shape is an error that gives `advice`.
pub(crate) fn cases_of<'a>(
    item: &'a ItemEnum,
    advice: &str,
) -> syn::Result<Vec<(&'a Ident, &'a Type)>> {
    let cases = item.variants.iter().map(|variant| match &variant.fields {
        Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
            Ok((&variant.ident, &fields.unnamed[0].ty))
        }
        _ => Err(syn::Error::new_spanned(variant, advice)),
    });
    cases.collect()
}

impl Sum<'_> {
    /// `Includes` for each case, and `Debug` and `PartialEq` wherever every case has them.
    pub(crate) fn impls(&self) -> syn::Result<TokenStream> {
        self.refuse_repeats()?;
        let name = self.name;
        let (parameters, arguments, bounds) = self.generics.split_for_impl();
        let (variants, types): (Vec<_>, Vec<_>) = self.cases.iter().copied().unzip();
        // The binder defers each bound to its use, so a case without the trait is no error.
        let debug = self.bounded(|ty| quote!(for<'__any> #ty: ::core::fmt::Debug)).where_clause;
        let equal = self.bounded(|ty| quote!(for<'__any> #ty: ::core::cmp::PartialEq)).where_clause;
        Ok(quote! {
            #(
                impl #parameters ::callboard::Includes<#types> for #name #arguments #bounds {
                    #[inline]
                    fn wrap(case: #types) -> Self {
                        Self::#variants(case)
                    }

                    #[allow(unreachable_patterns)]
                    fn extract(self) -> ::core::option::Option<#types> {
                        match self {
                            Self::#variants(case) => ::core::option::Option::Some(case),
                            _ => ::core::option::Option::None,
                        }
                    }
                }
            )*

            impl #parameters ::core::fmt::Debug for #name #arguments #debug {
                #[allow(unreachable_patterns)]
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    match self {
                        #(Self::#variants(case) => ::core::fmt::Debug::fmt(case, f),)*
                        _ => ::core::result::Result::Ok(()),
                    }
                }
            }

            impl #parameters ::core::cmp::PartialEq for #name #arguments #equal {
                #[allow(unreachable_patterns)]
                fn eq(&self, other: &Self) -> bool {
                    match (self, other) {
                        #((Self::#variants(a), Self::#variants(b)) => a == b,)*
                        _ => false,
                    }
                }
            }
        })
    }

    /// The sum's generics, with one more bound for each case.
    pub(crate) fn bounded(&self, bound: impl Fn(&Type) -> TokenStream) -> Generics {
        let mut generics = self.generics.clone();
        for (_, ty) in &self.cases {
            let bound = bound(ty);
            generics.make_where_clause().predicates.push(parse_quote!(#bound));
        }
        generics
    }

    fn refuse_repeats(&self) -> syn::Result<()> {
        let mut seen = std::collections::BTreeSet::new();
        match self.cases.iter().find(|(_, ty)| !seen.insert(ty.to_token_stream().to_string())) {
            Some((_, ty)) => Err(syn::Error::new_spanned(ty, "this type is already listed above")),
            None => Ok(()),
        }
    }
}

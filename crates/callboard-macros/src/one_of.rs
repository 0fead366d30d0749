//! `#[one_of]`: an enum of behaviours, as a behaviour.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{ItemEnum, Type};

use crate::sum::cases_of;

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let item: ItemEnum = syn::parse2(item)?;
    let mut resources: Type = syn::parse_quote!(::callboard::NoResources);
    let parser = syn::meta::parser(|option| {
        if !option.path.is_ident("resources") {
            return Err(option.error("expected `resources`"));
        }
        resources = option.value()?.parse()?;
        Ok(())
    });
    parser.parse2(options)?;
    let cases = cases_of(&item, "each variant holds one behaviour, as in `Index(Indexer)`")?;
    let (variants, types): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let Some(first) = types.first() else {
        return Err(syn::Error::new_spanned(&item, "list at least one behaviour"));
    };

    let name = &item.ident;
    let (facts, effects) = (format_ident!("{name}Fact"), format_ident!("{name}Effect"));
    let (generics, (parameters, arguments, bounds)) =
        (&item.generics, item.generics.split_for_impl());
    let behavior = quote!(::callboard::Behavior);
    // Spanned, so that a variant with another protocol is the one that the compiler points at.
    let turns = variants.iter().zip(&types).map(|(variant, ty)| {
        quote_spanned!(ty.span()=> ::callboard::wrappers::turn_of::<Self, #ty>(inner, event, now, |fact| match fact {
            #facts::#variant(fact) => ::core::result::Result::Ok(fact),
            #facts::__Lapse(lapse) => ::core::result::Result::Err(::core::option::Option::Some(lapse)),
            _ => ::core::result::Result::Err(::core::option::Option::None),
        }))
    });

    Ok(quote! {
        #item

        #[allow(private_interfaces, unreachable_patterns, missing_docs, clippy::large_enum_variant)]
        const _: () = {
            pub enum #facts #generics #bounds {
                #(#variants(<#types as #behavior>::Fact),)*
                __Lapse(::callboard::wrappers::Lapse),
            }

            pub enum #effects #generics #bounds {
                #(#variants(<#types as #behavior>::Effects),)*
            }

            impl #parameters ::callboard::Effect<#name #arguments> for #effects #arguments #bounds {
                #[inline]
                fn perform(self, scope: &mut impl ::callboard::host::Scope<#name #arguments>) {
                    match self {
                        #(Self::#variants(effect) => {
                            ::callboard::wrappers::perform_as::<_, #types>(effect, scope, #facts::#variants)
                        })*
                    }
                }
            }

            impl #parameters #behavior for #name #arguments #bounds {
                type Mail = <#first as #behavior>::Mail;
                type Fact = #facts #arguments;
                type Effects = #effects #arguments;
                type Resources = #resources;
                type Report = <#first as #behavior>::Report;

                #[inline]
                fn transition(
                    &mut self,
                    event: ::callboard::Event<Self::Mail, Self::Fact>,
                    now: &impl ::callboard::Now,
                ) -> ::callboard::Acted<Self> {
                    match self {
                        #(Self::#variants(inner) => #turns.map(|actions| actions.map(#effects::#variants)),)*
                    }
                }

                fn optional<__I: 'static>(input: __I) -> ::core::result::Result<::callboard::Event<Self::Mail, Self::Fact>, __I> {
                    ::callboard::wrappers::Lapse::of(input).map(|it| ::callboard::Event::Fact(#facts::__Lapse(it)))
                }

                fn abandon_mail(mail: Self::Mail, fault: ::callboard::Fault) -> ::callboard::Parcel {
                    <#first as #behavior>::abandon_mail(mail, fault)
                }

                fn abandon_fact(fact: Self::Fact) -> ::callboard::Parcel {
                    match fact {
                        #(#facts::#variants(fact) => <#types as #behavior>::abandon_fact(fact),)*
                        #facts::__Lapse(lapse) => ::callboard::Parcel::new(lapse),
                    }
                }

                fn abandon_state(self) -> ::std::vec::Vec<::callboard::Parcel> {
                    match self {
                        #(Self::#variants(inner) => #behavior::abandon_state(inner),)*
                    }
                }
            }
        };
    })
}

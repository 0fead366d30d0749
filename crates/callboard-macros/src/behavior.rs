use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::parse::Parser;
use syn::{Generics, Ident, ImplItem, ItemImpl, Type, parse_quote};

use crate::handler::{Handler, Role};
use crate::sum::Sum;
use crate::syntax::{argument_of, last_segment};

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let Options { effects, resources, report } = Options::parse(options)?;
    let mut block: ItemImpl = syn::parse2(item)?;
    let (handlers, mistakes) = read_handlers(&mut block);
    let (self_ty, generics) = (&*block.self_ty, &block.generics);
    let (parameters, _, bounds) = generics.split_for_impl();

    let mail = Inputs::of(Role::Mail, "Mail", &handlers, &block)?;
    let facts = Inputs::of(Role::Fact, "Fact", &handlers, &block)?;
    let (mail_enum, fact_enum) = (mail.declaration()?, facts.declaration()?);
    let (mail_ty, fact_ty) = (mail.ty(), facts.ty());
    let (mail_types, mail_cases) = mail.cases();
    let (fact_types, fact_cases) = facts.cases();

    let now = Ident::new("now", Span::call_site());
    let (on_mail, on_fact) = (mail.calls(&now), facts.calls(&now));
    let on_start = hook(Role::Start, &handlers, &quote!(me), &now)?;
    let has_first_turn = handlers.iter().any(|handler| handler.role == Role::Start);
    let on_stop = hook(Role::Stop, &handlers, &quote!(()), &now)?;
    let abandoned = mail_types.iter().map(|ty| match argument_of("Call", ty) {
        Some(_) => quote!(input.refuse(fault)),
        None => quote!(input),
    });

    Ok(quote! {
        #mistakes
        #block

        #[allow(unused_variables, unreachable_code, non_camel_case_types, private_interfaces)]
        #[allow(clippy::large_enum_variant, clippy::type_complexity, missing_docs)]
        const _: () = {
            #mail_enum
            #fact_enum

            impl #parameters ::callboard::Behavior for #self_ty #bounds {
                type Mail = #mail_ty;
                type Fact = #fact_ty;
                type Effects = #effects;
                type Resources = #resources;
                type Report = #report;

                const HAS_FIRST_TURN: bool = #has_first_turn;

                #[inline]
                fn transition(
                    &mut self,
                    event: ::callboard::Event<Self::Mail, Self::Fact>,
                    #now: &impl ::callboard::Now,
                ) -> ::callboard::Acted<Self> {
                    match event {
                        ::callboard::Event::Start(me) => #on_start,
                        ::callboard::Event::Mail(mail) => match mail { #(#mail_cases => #on_mail,)* },
                        ::callboard::Event::Fact(fact) => match fact { #(#fact_cases => #on_fact,)* },
                        ::callboard::Event::StopRequested => Ok(::callboard::Actions::finish()),
                        ::callboard::Event::Stopping => #on_stop,
                    }
                }

                #[inline]
                fn optional<__I: 'static>(input: __I) -> ::core::result::Result<::callboard::Event<Self::Mail, Self::Fact>, __I> {
                    #(let input = match ::callboard::cast::<__I, #fact_types>(input) {
                        Ok(input) => return Ok(::callboard::Event::Fact(#fact_cases)),
                        Err(other) => other,
                    };)*
                    #(let input = match ::callboard::cast::<__I, #mail_types>(input) {
                        Ok(input) => return Ok(::callboard::Event::Mail(#mail_cases)),
                        Err(other) => other,
                    };)*
                    Err(input)
                }

                fn abandon_mail(mail: Self::Mail, fault: ::callboard::Fault) -> ::callboard::Parcel {
                    match mail { #(#mail_cases => ::callboard::Parcel::new(#abandoned),)* }
                }

                fn abandon_fact(fact: Self::Fact) -> ::callboard::Parcel {
                    match fact { #(#fact_cases => ::callboard::Parcel::new(input),)* }
                }
            }

            #(impl #parameters ::callboard::Handles<#fact_types> for #self_ty #bounds {
                #[inline]
                fn fact(input: #fact_types) -> Self::Fact {
                    #fact_cases
                }
            })*
        };
    })
}

struct Options {
    effects: Type,
    resources: Type,
    report: Type,
}

impl Options {
    fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Options {
            effects: parse_quote!(::callboard::Never),
            resources: parse_quote!(::callboard::NoResources),
            report: parse_quote!(::callboard::Never),
        };
        let parser = syn::meta::parser(|option| {
            let name = option.path.require_ident()?.to_string();
            let slot = match name.as_str() {
                "effects" => &mut options.effects,
                "resources" => &mut options.resources,
                "report" => &mut options.report,
                _ => return Err(option.error("expected `effects`, `resources` or `report`")),
            };
            *slot = option.value()?.parse()?;
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

/// The handlers, and an error for each other method. The behaviour is written all the same, or every
/// use of it would add an error that hides the real one.
fn read_handlers(block: &mut ItemImpl) -> (Vec<Handler>, TokenStream) {
    let methods = block.items.iter_mut().filter_map(|item| match item {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    });
    let (mut handlers, mut mistakes) = (Vec::new(), TokenStream::new());
    for method in methods {
        match Handler::read(method, &block.self_ty) {
            Ok(handler) => handlers.push(handler),
            Err(mistake) => mistakes.extend(mistake.into_compile_error()),
        }
    }
    (handlers, mistakes)
}

fn hook(
    role: Role,
    handlers: &[Handler],
    input: &TokenStream,
    now: &Ident,
) -> syn::Result<TokenStream> {
    let mut hooks = handlers.iter().filter(|handler| handler.role == role);
    match (hooks.next(), hooks.next()) {
        (_, Some(second)) => Err(syn::Error::new_spanned(&second.method, "a second such hook")),
        (Some(hook), None) => Ok(hook.call(input, now)),
        (None, None) => Ok(quote!(Ok(::callboard::Actions::cont()))),
    }
}

/// The mail or the facts of a behaviour: nothing, one type, or an enum with a variant per handler.
struct Inputs<'a> {
    name: Ident,
    generics: &'a Generics,
    handlers: Vec<(&'a Handler, &'a Type)>,
    is_enum: bool,
}

impl<'a> Inputs<'a> {
    fn of(role: Role, suffix: &str, all: &'a [Handler], block: &'a ItemImpl) -> syn::Result<Self> {
        let owner = last_segment(&block.self_ty).ok_or_else(|| {
            syn::Error::new_spanned(&block.self_ty, "expected a struct or an enum")
        })?;
        let handlers: Vec<_> = all
            .iter()
            .filter(|handler| handler.role == role)
            .filter_map(|handler| Some((handler, handler.input.as_ref()?)))
            .collect();
        // A lone fact is wrapped too, so that a public behaviour can keep its tasks private.
        let is_enum = handlers.len() > usize::from(role == Role::Mail);
        let name = format_ident!("{}{suffix}", owner.ident);
        Ok(Inputs { name, generics: &block.generics, handlers, is_enum })
    }

    fn ty(&self) -> TokenStream {
        let (name, arguments) = (&self.name, self.generics.split_for_impl().1);
        match self.handlers[..] {
            _ if self.is_enum => quote!(#name #arguments),
            [(_, only)] => quote!(#only),
            _ => quote!(::callboard::Never),
        }
    }

    fn declaration(&self) -> syn::Result<TokenStream> {
        if !self.is_enum {
            return Ok(TokenStream::new());
        }
        let (name, generics) = (&self.name, self.generics);
        let cases = self.handlers.iter().map(|(handler, ty)| (&handler.method, *ty)).collect();
        let sum = Sum { name, generics, cases };
        let impls = sum.impls()?;
        let variants = sum.cases.iter().map(|(variant, ty)| quote!(#variant(#ty)));
        let (parameters, bounds) =
            (generics.type_params().map(|it| &it.ident), &generics.where_clause);
        Ok(quote! {
            pub enum #name #generics #bounds {
                #(#variants,)*
                #[allow(dead_code)]
                __Unused(::callboard::Never, ::core::marker::PhantomData<fn(#(#parameters),*)>),
            }

            #impls
        })
    }

    /// Each case's type, and the pattern or expression that wraps a variable called `input`.
    fn cases(&self) -> (Vec<&Type>, Vec<TokenStream>) {
        let name = &self.name;
        let case =
            |method| if self.is_enum { quote!(#name::#method(input)) } else { quote!(input) };
        self.handlers.iter().map(|(handler, ty)| (*ty, case(&handler.method))).unzip()
    }

    fn calls(&self, now: &Ident) -> Vec<TokenStream> {
        self.handlers.iter().map(|(handler, _)| handler.call(&quote!(input), now)).collect()
    }
}

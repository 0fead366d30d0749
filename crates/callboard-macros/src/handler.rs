//! Reads one method of a `#[behavior]` block.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{FnArg, Ident, ImplItemFn, ReturnType, Token, Type};

use crate::syntax::{argument_of, without_self};

const FACTS: [&str; 7] =
    ["Answered", "Bounced", "Done", "Exited", "Fired", "FromChild", "Streamed"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Mail,
    Fact,
    Start,
    Stop,
}

pub(crate) struct Handler {
    pub(crate) method: Ident,
    pub(crate) role: Role,
    /// Without its `At`. Only a hook may have none.
    pub(crate) input: Option<Type>,
    timed: bool,
    asyncness: Option<Token![async]>,
    returns_actions: bool,
}

impl Handler {
    /// Takes the marker attribute off `method`.
    pub(crate) fn read(method: &mut ImplItemFn, self_ty: &Type) -> syn::Result<Self> {
        let marked = take_marker(method);
        let signature = &method.sig;
        let inputs: Vec<_> = signature.inputs.iter().collect();
        let written = match (&inputs[..], marked) {
            ([FnArg::Receiver(_)], Some(Role::Start | Role::Stop)) => None,
            ([FnArg::Receiver(_), FnArg::Typed(input)], _) => Some(&*input.ty),
            _ => {
                let advice = "a handler takes `&mut self` and one input; \
                              put other methods in an `impl` block of their own";
                return Err(syn::Error::new_spanned(signature, advice));
            }
        };
        let untimed = written.and_then(|written| argument_of("At", written));
        let input = untimed.or(written).map(|input| without_self(input, self_ty));
        let inferred = if input.as_ref().is_some_and(is_fact) { Role::Fact } else { Role::Mail };
        Ok(Handler {
            method: signature.ident.clone(),
            role: marked.unwrap_or(inferred),
            asyncness: signature.asyncness,
            timed: untimed.is_some(),
            returns_actions: !matches!(signature.output, ReturnType::Default),
            input,
        })
    }

    /// An expression of type `Acted<Self>` that gives the handler `input`, at the time `now`.
    pub(crate) fn call(&self, input: &TokenStream, now: &Ident) -> TokenStream {
        if let Some(keyword) = self.asyncness {
            let advice = "a handler awaits nothing: put async work in a `#[task]`, and return that";
            return syn::Error::new_spanned(keyword, advice).into_compile_error();
        }
        let (method, span) = (&self.method, self.method.span());
        let argument = match (&self.input, self.timed) {
            (None, _) => TokenStream::new(),
            (Some(_), false) => input.clone(),
            (Some(ty), true) => {
                quote_spanned!(ty.span()=> ::callboard::At(::callboard::Now::time(#now), #input))
            }
        };
        let receiver = Ident::new("self", proc_macro2::Span::call_site());
        let call = quote_spanned!(span=> Self::#method(#receiver, #argument));
        if self.returns_actions {
            return call;
        }
        quote_spanned!(span=> { #call; ::core::result::Result::Ok(::callboard::Actions::cont()) })
    }
}

/// Whether `method` is a hook, or a handler of facts.
pub(crate) fn takes_no_mail(method: &ImplItemFn) -> bool {
    let takes_fact = |input: &FnArg| matches!(input, FnArg::Typed(it) if is_fact(argument_of("At", &it.ty).unwrap_or(&it.ty)));
    take_marker(&mut method.clone()).is_some() || method.sig.inputs.iter().any(takes_fact)
}

fn is_fact(input: &Type) -> bool {
    FACTS.iter().any(|fact| argument_of(fact, input).is_some())
}

fn take_marker(method: &mut ImplItemFn) -> Option<Role> {
    let markers = [("fact", Role::Fact), ("on_start", Role::Start), ("on_stop", Role::Stop)];
    markers.into_iter().find_map(|(name, role)| {
        let at = method.attrs.iter().position(|attribute| attribute.path().is_ident(name))?;
        method.attrs.remove(at);
        Some(role)
    })
}

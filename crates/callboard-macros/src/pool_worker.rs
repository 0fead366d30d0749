//! `#[pool_worker]`: a `#[behavior]` whose one message is an assignment.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{FnArg, ImplItem, ImplItemFn, ItemImpl, ReturnType, Type, parse_quote};

use crate::handler::takes_no_mail;
use crate::syntax::{argument_of, last_segment};

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let mut block: ItemImpl = syn::parse2(item)?;
    let (mut result, mut effects, mut resources) = (None::<Type>, None, None);
    let parser = syn::meta::parser(|option| {
        let slot = match option.path.require_ident()?.to_string().as_str() {
            "result" => &mut result,
            "effects" => &mut effects,
            "resources" => &mut resources,
            _ => return Err(option.error("expected `result`, `effects` or `resources`")),
        };
        *slot = Some(option.value()?.parse()?);
        Ok(())
    });
    parser.parse2(options)?;
    let result = result.ok_or_else(|| {
        let advice = "name the type of a job's result: `#[pool_worker(result = TheResult)]`";
        syn::Error::new_spanned(&block.self_ty, advice)
    })?;

    let mut helpers = block.clone();
    helpers.items.retain(|item| !is_handler(item));
    block.items.retain(is_handler);
    let mut has_transition = false;
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        if method.sig.ident == "transition" {
            has_transition = true;
            check_input(method)?;
        }
        if let ReturnType::Type(_, output) = &mut method.sig.output
            && last_segment(output).is_some_and(|last| last.ident == "WorkerActed")
        {
            *output = parse_quote!(::callboard::Acted<Self>);
        }
    }
    if !has_transition {
        let advice = "a pool worker needs \
                      `fn transition(&mut self, assignment: Assignment<Job>) -> WorkerActed<Self>`";
        return Err(syn::Error::new_spanned(&block.self_ty, advice));
    }

    let report: Type = parse_quote!(::callboard::atomic::Completion<#result>);
    let effects = effects.unwrap_or_else(|| report.clone());
    let resources = resources.map(|resources| quote!(resources = #resources));
    let options = quote!(report = #report, effects = #effects, #resources);
    let behavior = crate::behavior::expand(options, quote!(#block))?;
    Ok(quote!(#helpers #behavior))
}

fn is_handler(item: &ImplItem) -> bool {
    matches!(item, ImplItem::Fn(method) if method.sig.ident == "transition" || takes_no_mail(method))
}

fn check_input(transition: &ImplItemFn) -> syn::Result<()> {
    let Some(FnArg::Typed(input)) = transition.sig.inputs.last() else {
        return Err(syn::Error::new_spanned(&transition.sig, TAKES_ASSIGNMENT));
    };
    let untimed = argument_of("At", &input.ty).unwrap_or(&input.ty);
    match argument_of("Assignment", untimed) {
        Some(_) => Ok(()),
        None => Err(syn::Error::new_spanned(&input.ty, TAKES_ASSIGNMENT)),
    }
}

const TAKES_ASSIGNMENT: &str = "a pool worker's `transition` takes an `Assignment<Job>`";

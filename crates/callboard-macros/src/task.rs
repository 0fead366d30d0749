use proc_macro2::TokenStream;
use quote::quote;
use syn::{FnArg, ImplItem, ItemImpl, ReturnType, parse_quote};

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    syn::parse2::<syn::parse::Nothing>(options)?;
    let mut block: ItemImpl = syn::parse2(item)?;
    let is_run =
        |item: &ImplItem| matches!(item, ImplItem::Fn(method) if method.sig.ident == "run");
    let found = block.items.iter().position(is_run).map(|at| block.items.remove(at));
    let Some(ImplItem::Fn(mut run)) = found else {
        return Err(syn::Error::new_spanned(&block.self_ty, "a task needs a method called `run`"));
    };

    if run.sig.inputs.len() == 1 {
        run.sig.inputs.push(parse_quote!(_: ::callboard::NoResources));
    }
    let uses = match run.sig.inputs.iter().collect::<Vec<_>>()[..] {
        [FnArg::Receiver(_), FnArg::Typed(resource)] => resource.ty.clone(),
        _ => {
            let advice = "`run` takes `self` and at most one resource; put several in a struct";
            return Err(syn::Error::new_spanned(&run.sig, advice));
        }
    };
    let output = match &run.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, output) => quote!(#output),
    };
    let blocks = run.sig.asyncness.replace(parse_quote!(async)).is_none();
    run.vis = syn::Visibility::Inherited;

    let (self_ty, (parameters, _, bounds)) = (&block.self_ty, block.generics.split_for_impl());
    Ok(quote! {
        #block

        impl #parameters ::callboard::Task for #self_ty #bounds {
            type Uses = #uses;
            type Output = #output;

            const BLOCKS: bool = #blocks;

            #run
        }
    })
}

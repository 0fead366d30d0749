//! Prints a plan's calls, peers and ports as Rust, on the facade's `interact`.

use proc_macro2::TokenStream;
use quote::quote;

use super::calls::{Peer, Signature};
use super::names::Names;
use super::plan::{Plan, Type};
use super::rust::{Printer, documentation, file, identifier};
use crate::model::{Contract, Port, PortKind};

pub(super) fn print(contract: &Contract, plan: &Plan) -> String {
    let mut printer =
        CallPrinter { contract, plan, types: Printer::from_outside(plan), names: Names::default() };
    printer.names.type_name("Ports");
    let document = serde_json::to_string(&contract.bundle()).expect("a bundle is JSON");
    let mut items = vec![quote! {
        /// The contract that this file was generated from.
        pub static CONTRACT: std::sync::LazyLock<callboard::contract::Contract> =
            std::sync::LazyLock::new(|| {
                callboard::contract::Contract::parse("contract.json", DOCUMENT)
                    .expect("it was checked when this file was generated")
            });
    }];
    items.extend(plan.calls.signatures.iter().map(|(name, it)| printer.call(name, it)));
    items.extend(plan.calls.peers.iter().map(|(name, it)| printer.peer(name, it)));
    items.push(printer.ports());
    items.push(quote!(const DOCUMENT: &str = #document;));
    file(items)
}

struct CallPrinter<'a> {
    contract: &'a Contract,
    plan: &'a Plan,
    types: Printer<'a>,
    names: Names,
}

impl CallPrinter<'_> {
    fn of(&self, of: Option<&Type>) -> TokenStream {
        of.map_or(quote!(()), |of| self.types.of(of, None))
    }

    fn call(&mut self, name: &str, signature: &Signature) -> TokenStream {
        let Contract { interactions, pipelines, .. } = self.contract;
        let description = interactions
            .get(name)
            .map_or_else(|| &pipelines[name].description, |it| &it.description);
        let doc =
            documentation(Some(description.as_ref().unwrap_or(&format!("A call of {name}."))));
        let mut scope = Names::default();
        let (mut parameters, mut steps) = (Vec::new(), Vec::new());
        for (input, definition) in &signature.inputs {
            let (parameter, of) =
                (identifier(&scope.field(input)), self.of(Some(&Type::Named(*definition))));
            parameters.push(quote!(#parameter: &#of));
            steps.push(quote!(.input(#input, #parameter.as_str())));
        }
        if let Some(payload) = &signature.payload {
            let (parameter, of) = (identifier(&scope.field("payload")), self.of(Some(payload)));
            parameters.push(quote!(#parameter: &#of));
            steps.push(quote!(.payload(#parameter)));
        }
        let many = (parameters.len() > 7).then(|| quote!(#[allow(clippy::too_many_arguments)]));
        let function = identifier(&self.names.field(name));
        let (value, result) =
            (self.of(signature.value.as_ref()), self.of(signature.result.as_ref()));
        quote! {
            #doc #many
            pub fn #function(#(#parameters),*) -> callboard::interact::Typed<#value, #result> {
                callboard::interact::Interact::new(#name) #(#steps)* .typed()
            }
        }
    }

    fn peer(&mut self, name: &str, peer: &Peer) -> TokenStream {
        let role = identifier(&self.names.type_name(&format!("{name} peer")));
        let serve = identifier(&self.names.field(&format!("serve {name}")));
        let method = identifier(&Names::default().field(name));
        let (request, result) = (
            self.of(Some(&peer.request)),
            self.of(self.plan.calls.signatures[name].result.as_ref()),
        );
        let [role_doc, serve_doc] =
            [format!("A peer of {name}."), super::serving(self.contract, name)]
                .map(|it| documentation(Some(&it)));
        quote! {
            #role_doc
            pub trait #role: Send + Sync + 'static {
                /// Does one job. It is dropped if the job is cancelled.
                fn #method(&self, job: callboard::interact::Job<#request>)
                    -> impl std::future::Future<Output = Result<#result, callboard::interact::JobError>> + Send;
            }

            #serve_doc
            pub async fn #serve(responder: &callboard::interact::Responder, peer: impl #role)
                -> Result<callboard::interact::Serving, callboard::interact::SetupError>
            {
                let peer = std::sync::Arc::new(peer);
                let work = move |job| {
                    let peer = std::sync::Arc::clone(&peer);
                    async move { #role::#method(&*peer, job).await }
                };
                responder.serve(#name, work).await
            }
        }
    }

    /// A handler is no port of the coordinator's: its work is a peer's.
    fn ports(&mut self) -> TokenStream {
        let (mut traits, mut signatures, mut methods) = (Vec::new(), Vec::new(), Vec::new());
        let mut scope = Names::default();
        for (name, port) in
            self.contract.ports.iter().filter(|(_, it)| it.kind != PortKind::Handler)
        {
            let role = identifier(&self.names.type_name(&format!("{name} port")));
            let (supply, with) =
                (identifier(port.kind.name()), identifier(&scope.field(&format!("with {name}"))));
            let (method, input, output) = self.function_of(name, port);
            let (method, versioned) = (identifier(method), format!("{name}@{}", port.version));
            let about = format!("The {} {name}, in version {}.", port.kind.name(), port.version);
            let (about, does) = (
                documentation(Some(&about)),
                documentation(Some(port.description.as_ref().unwrap_or(&about))),
            );
            traits.push(quote! {
                #about
                pub trait #role: Send + Sync + 'static {
                    #does
                    fn #method(&self, input: #input)
                        -> impl std::future::Future<Output = Result<#output, callboard::Failure>> + Send;
                }
            });
            signatures.push(quote!(#about fn #with(self, port: impl #role) -> Self;));
            methods.push(quote! {
                fn #with(self, port: impl #role) -> Self {
                    let port = std::sync::Arc::new(port);
                    self.#supply(#versioned, move |input| {
                        let port = std::sync::Arc::clone(&port);
                        async move { #role::#method(&*port, input).await }
                    })
                }
            });
        }
        if traits.is_empty() {
            return TokenStream::new();
        }
        quote! {
            #(#traits)*
            /// Gives a coordinator the contract's ports.
            pub trait Ports { #(#signatures)* }
            impl Ports for callboard::interact::CoordinatorBuilder { #(#methods)* }
        }
    }

    fn function_of(&self, name: &str, port: &Port) -> (&'static str, TokenStream, TokenStream) {
        let library = quote!(callboard::interact);
        match port.kind {
            PortKind::Resolver => {
                ("members", quote!(#library::Lookup), quote!(Vec<#library::Member>))
            }
            PortKind::Policy => ("allows", quote!(#library::Question), quote!(bool)),
            PortKind::Selector => ("pick", quote!(#library::Choice), quote!(String)),
            PortKind::Reducer | PortKind::Handler => {
                let (input, output) = &self.plan.calls.ports[name];
                ("reduce", self.of(Some(&Type::List(input.clone().into()))), self.of(Some(output)))
            }
        }
    }
}

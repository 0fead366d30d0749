//! The attributes of callboard. They are syntax only: whatever they emit can be written by hand.
//!
//! Use them through the `callboard` crate, whose names they refer to.

mod behavior;
mod effects;
mod handler;
mod message;
mod one_of;
mod pool_worker;
mod service;
mod sum;
mod syntax;
mod task;

use proc_macro::TokenStream;

/// Makes a type a behaviour, from a block of handlers.
///
/// Each method takes `&mut self` and one input, and returns `Acted<Self>` or nothing. The input's
/// type says what it handles:
///
/// - `Answered<..>`, `Bounced<..>`, `Done<..>`, `Exited<..>`, `Fired<..>`, `FromChild<..>` and
///   `Streamed<..>` are facts, which come back from effects. Mark the handler `#[fact]` if its type
///   has another name.
/// - Anything else is mail. `Call<Q>` is a request.
/// - `At<T>` is a `T` with the time of its turn.
///
/// `#[on_start]` marks the first turn, which may take the actor's own `Addr<Mail<Self>>`.
/// `#[on_stop]` marks the last turn of an orderly stop.
///
/// The options are `effects = Type`, `resources = Type` and `report = Type`.
#[proc_macro_attribute]
pub fn behavior(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(behavior::expand, options, item)
}

/// Makes an enum the effects of a behaviour. Each variant holds one effect.
///
/// The enum is `Debug` and `PartialEq` whenever its effects are, so that tests can compare it.
#[proc_macro_attribute]
pub fn effects(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(effects::expand, options, item)
}

/// Makes an enum of behaviours a behaviour, so that one supervisor or pool can hold several kinds.
///
/// Each variant holds one behaviour, and all take the same mail and make the same reports. If any
/// needs resources, name a type that provides them all with `resources = Type`.
#[proc_macro_attribute]
pub fn one_of(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(one_of::expand, options, item)
}

/// Makes a type a worker for a pool: `#[pool_worker(result = Type)]`.
///
/// The block has `fn transition(&mut self, assignment: Assignment<Job>) -> WorkerActed<Self>`, which
/// returns `assignment.complete(result)` as its effect. It may also have plain methods, and the hooks
/// and fact handlers of `#[behavior]`, whose `effects` and `resources` options apply here too.
#[proc_macro_attribute]
pub fn pool_worker(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(pool_worker::expand, options, item)
}

/// Makes a type a request, and names its reply: `#[request(u64)]`.
#[proc_macro_attribute]
pub fn request(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(message::expand_request, options, item)
}

/// Makes a type a task, from a block with a `run` method.
///
/// `run` takes `self` and at most one resource. If it is not `async`, it is taken to block, and
/// gets a thread of its own.
#[proc_macro_attribute]
pub fn task(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(task::expand, options, item)
}

/// Makes a type a message that can cross between nodes, or to a client.
///
/// It derives `Clone`, `Debug`, `PartialEq`, `Serialize` and `Deserialize`; `#[serde(..)]` may
/// follow. Its name on the wire is the type's, or that in `name = ".."`.
#[proc_macro_attribute]
pub fn message(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(message::expand_message, options, item)
}

/// Declares a kind of global actor, on a unit struct.
///
/// The options are `name = ".."`, `accepts(Message, Call<Request>, ..)`, and the `input = Type` and
/// `rejection = Type` of its Entry Spot, which default to `()`.
///
/// With `on_demand`, a message to a Missing id creates its actor, with the input's `Default`. With
/// `failover`, whatever would create a Missing id also creates a Lost one afresh.
#[proc_macro_attribute]
pub fn kind(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(service::expand_kind, options, item)
}

/// Declares a channel, on a unit struct.
///
/// The options are `name = ".."` and `accepts(Message, Call<Request>, ..)`.
#[proc_macro_attribute]
pub fn channel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(service::expand_channel, options, item)
}

type Tokens = proc_macro2::TokenStream;

fn expand(
    attribute: fn(Tokens, Tokens) -> syn::Result<Tokens>,
    options: TokenStream,
    item: TokenStream,
) -> TokenStream {
    attribute(options.into(), item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

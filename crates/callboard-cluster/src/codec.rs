//! Typed messages to bytes and back.

use std::cell::Cell;
use std::sync::Arc;

use callboard_behavior::host::Responder;
use callboard_behavior::{Call, Fault, ReplyTo, Request};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_MESSAGE;
use crate::node::Caller;

/// Room for most messages, and still small enough for an allocator's quickest path.
const USUAL_MESSAGE: usize = 1000;

/// A type that can cross between nodes, or to a client. `#[message]` implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent between nodes",
    note = "put `#[message]` on it; it may hold a global `Id`, but no `Addr` or `ActorRef`"
)]
pub trait Message: Serialize + DeserializeOwned + Send + 'static {
    /// Its name on the wire.
    const NAME: &'static str;
}

/// How the nodes of a cluster encode messages. Nodes that differ in it never link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Codec {
    /// JSON.
    #[default]
    Json,
    /// MessagePack with field names, so that messages can gain fields just as in JSON.
    MessagePack,
}

impl Codec {
    pub(crate) fn encode<T: Serialize>(self, value: &T) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        self.encode_into(&mut bytes, value).map(|()| bytes)
    }

    #[inline]
    pub(crate) fn encode_into<T: Serialize>(
        self,
        bytes: &mut Vec<u8>,
        value: &T,
    ) -> Result<(), Fault> {
        *bytes = Vec::with_capacity(USUAL_MESSAGE);
        match self {
            Codec::Json => serde_json::to_writer(&mut *bytes, value).map_err(unusable::<T>)?,
            Codec::MessagePack => {
                rmp_serde::encode::write_named(bytes, value).map_err(unusable::<T>)?
            }
        }
        if bytes.len() > MAX_MESSAGE { Err(Fault::TooLarge) } else { Ok(()) }
    }

    pub(crate) fn decode<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T, Fault> {
        match self {
            Codec::Json => serde_json::from_slice(bytes).map_err(unusable::<T>),
            Codec::MessagePack => rmp_serde::from_slice(bytes).map_err(unusable::<T>),
        }
    }

    /// A reply that cannot be read is `Internal`, because the handler has run.
    pub(crate) fn decode_reply<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T, Fault> {
        self.decode(bytes).map_err(|_| Fault::Internal)
    }
}

#[cold]
fn unusable<T>(error: impl std::error::Error) -> Fault {
    let (value, error) = (std::any::type_name::<T>(), error.to_string());
    tracing::warn!(value, error, "a value could not be encoded or decoded");
    Fault::Protocol
}

/// A message as it arrives, before its type is known. `#[kind]` and `#[channel]` open it.
pub struct Inbound<'a> {
    pub(crate) codec: Codec,
    pub(crate) name: &'a str,
    pub(crate) body: &'a [u8],
    pub(crate) is_request: bool,
    /// Taken by the call that is made of it.
    pub(crate) caller: Cell<Option<Caller>>,
}

impl Inbound<'_> {
    /// Whether it is a `W`.
    pub fn is<W: Wire>(&self) -> bool {
        self.name == W::NAME && self.is_request == W::IS_REQUEST
    }

    /// Decodes it as a `W`.
    pub fn open<W: Wire>(&self) -> Result<W, Fault> {
        W::open(self)
    }
}

/// What a kind or a channel can accept: a [`Message`], or a [`Call`] of one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent between nodes",
    note = "put `#[message]` on it, and on the reply of a request"
)]
pub trait Wire: Sized {
    #[doc(hidden)]
    const NAME: &'static str;
    #[doc(hidden)]
    const IS_REQUEST: bool;
    #[doc(hidden)]
    fn open(inbound: &Inbound<'_>) -> Result<Self, Fault>;
}

/// For `#[kind]` and `#[channel]`: a message would be taken for another that has its name.
#[doc(hidden)]
pub const fn assert_distinct(mut accepted: &[(&str, bool)]) {
    const fn is_same(mut a: &[u8], mut b: &[u8]) -> bool {
        while let ([x, rest @ ..], [y, other_rest @ ..]) = (a, b)
            && *x == *y
        {
            (a, b) = (rest, other_rest);
        }
        a.is_empty() && b.is_empty()
    }
    while let [(name, is_request), later @ ..] = accepted {
        let mut others = later;
        while let [(other, is_also_request), rest @ ..] = others {
            assert!(
                *is_request != *is_also_request || !is_same(name.as_bytes(), other.as_bytes()),
                "two of the accepted messages have the same name on the wire: rename one"
            );
            others = rest;
        }
        accepted = later;
    }
}

impl<M: Message> Wire for M {
    const NAME: &'static str = <M as Message>::NAME;
    const IS_REQUEST: bool = false;

    fn open(inbound: &Inbound<'_>) -> Result<M, Fault> {
        inbound.codec.decode(inbound.body)
    }
}

impl<Q: Message + Request<Reply: Serialize>> Wire for Call<Q> {
    const NAME: &'static str = <Q as Message>::NAME;
    const IS_REQUEST: bool = true;

    fn open(inbound: &Inbound<'_>) -> Result<Self, Fault> {
        let body = inbound.codec.decode(inbound.body)?;
        let caller = inbound.caller.take().ok_or(Fault::Protocol)?;
        Ok(Call { body, reply_to: ReplyTo::new(Arc::new(caller)) })
    }
}

impl<R: Serialize> Responder<R> for Caller {
    fn respond(&self, answer: Result<R, Fault>) -> Option<R> {
        self.answer(answer.as_ref().map_err(|fault| *fault));
        None
    }
}

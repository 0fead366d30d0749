//! The names by which nodes reach each other's actors.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, hash};

use callboard_behavior::{Call, Fault, Request};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_KEY;
use crate::router::{ActorKey, Destination, Place};
use crate::{Inbound, Message, RemoteAsk, RemoteTell};

/// A kind or a channel.
pub trait Service: Sized + Send + Sync + 'static {
    /// The name that all nodes agree on. It is not the Rust type's.
    const NAME: &'static str;
}

/// A kind of global actor. `#[kind]` implements it.
pub trait Kind: Service {
    /// What the Entry Spot gets from the caller that creates an actor.
    type Input: Serialize + DeserializeOwned + Send + 'static;
    /// Why the Entry Spot may refuse.
    type Rejection: Serialize + DeserializeOwned + Send + 'static;

    /// `on_demand`: a message to a Missing id creates its actor, with the input that this makes.
    const ON_DEMAND: Option<fn() -> Self::Input> = None;

    /// `failover`: whatever would create a Missing id creates a Lost one too, with no release.
    const FAILOVER: bool = false;

    /// The id of the actor with this key: any 1 to 512 bytes of text.
    fn id(key: impl Into<Arc<str>>) -> Id<Self> {
        Id { key: key.into(), kind: PhantomData }
    }
}

/// A name with typed handlers, which any number of nodes may serve. `#[channel]` implements it.
pub trait Channel: Service {
    /// Whichever server is next in rotation.
    fn any() -> Via<Self> {
        Via { key: None, channel: PhantomData }
    }

    /// The server for `key`. Equal keys reach the same one for as long as the servers stay the same.
    fn keyed(key: impl Into<Arc<str>>) -> Via<Self> {
        Via { key: Some(key.into()), channel: PhantomData }
    }
}

/// A service that takes `W`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not accept `{W}`",
    note = "list it in `accepts(..)` where `{Self}` is declared"
)]
pub trait Accepts<W>: Service {}

/// A service all of whose messages are among the mail `M`.
pub trait Decodes<M>: Service {
    /// Turns a message into mail.
    fn decode(inbound: &Inbound<'_>) -> Result<M, Fault>;
}

/// The global id of an actor. It says nothing of where the actor is, and a message may hold it.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Id<K> {
    key: Arc<str>,
    #[serde(skip)]
    kind: PhantomData<fn() -> K>,
}

impl<K: Kind> Id<K> {
    /// The key.
    pub fn key(&self) -> &str {
        &self.key
    }

    pub(crate) fn is_valid(&self) -> bool {
        (1..=MAX_KEY).contains(&self.key.len())
    }

    pub(crate) fn actor_key(&self) -> ActorKey {
        let (on_demand, failover) = (K::ON_DEMAND.is_some(), K::FAILOVER);
        ActorKey { kind: K::NAME, key: Arc::clone(&self.key), on_demand, failover }
    }
}

/// The way to a server of the channel `C`.
pub struct Via<C> {
    key: Option<Arc<str>>,
    channel: PhantomData<fn() -> C>,
}

/// An [`Id`] or a [`Via`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a global address",
    note = "write `Id<{Self}>` for a kind, or `Via<{Self}>` for a channel"
)]
pub trait Address: Clone + fmt::Debug + Send + Sync + 'static {
    /// What it leads to.
    type Service: Service;

    #[doc(hidden)]
    fn destination(&self) -> Destination;
}

impl<K: Kind> Address for Id<K> {
    type Service = K;

    fn destination(&self) -> Destination {
        Destination::Actor(self.actor_key())
    }
}

impl<C: Channel> Address for Via<C> {
    type Service = C;

    fn destination(&self) -> Destination {
        Destination::Channel(C::NAME, self.key.clone())
    }
}

// Derives would demand each trait of the marker type too.
macro_rules! address {
    ($address:ident { key, $marker:ident }: $service:ident) => {
        impl<S: $service> $address<S> {
            /// The effect that sends a message: see [`RemoteTell`].
            pub fn tell<M: Message>(&self, message: M) -> RemoteTell<Self, M>
            where
                S: Accepts<M>,
            {
                RemoteTell::new(self.clone(), message)
            }

            /// The effect that makes a request: see [`RemoteAsk`].
            pub fn ask<Q: Message + Request>(&self, request: Q) -> RemoteAsk<Self, Q>
            where
                S: Accepts<Call<Q>>,
            {
                RemoteAsk::new(self.clone(), request)
            }
        }

        impl<S> Clone for $address<S> {
            fn clone(&self) -> Self {
                $address { key: self.key.clone(), $marker: PhantomData }
            }
        }

        impl<S> PartialEq for $address<S> {
            fn eq(&self, other: &Self) -> bool {
                self.key == other.key
            }
        }

        impl<S> Eq for $address<S> {}

        impl<S> PartialOrd for $address<S> {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl<S> Ord for $address<S> {
            fn cmp(&self, other: &Self) -> Ordering {
                self.key.cmp(&other.key)
            }
        }

        impl<S> hash::Hash for $address<S> {
            fn hash<H: hash::Hasher>(&self, state: &mut H) {
                self.key.hash(state);
            }
        }

        impl<S: Service> fmt::Debug for $address<S> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(S::NAME).field(&self.key).finish()
            }
        }
    };
}

address!(Id { key, kind }: Kind);
address!(Via { key, channel }: Channel);

/// One life of a global actor. Only a bind and a stop take it, and it cannot be put in a message.
pub struct ActorRef<K> {
    pub(crate) id: Id<K>,
    pub(crate) place: Place,
    pub(crate) incarnation: u64,
}

impl<K> ActorRef<K> {
    /// The id, which outlives the reference.
    pub fn id(&self) -> &Id<K> {
        &self.id
    }

    /// A number that is greater for each later life of the id. Outside writes can use it as a fence.
    pub fn incarnation(&self) -> u64 {
        self.incarnation
    }
}

impl<K> Clone for ActorRef<K> {
    fn clone(&self) -> Self {
        ActorRef { id: self.id.clone(), ..*self }
    }
}

impl<K> PartialEq for ActorRef<K> {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl<K: Service> fmt::Debug for ActorRef<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}#{}", self.id, self.incarnation)
    }
}

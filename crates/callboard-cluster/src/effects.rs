//! The effects by which an actor on a node reaches global actors, channels and its client.

use std::time::Duration;

use callboard_behavior::host::{Expected, Host, Outcome, Pace, Scope};
use callboard_behavior::{
    Answered, Behavior, Bounced, DEFAULT_TIMEOUT, Effect, Fault, Handles, Parcel, Request,
};
use callboard_runtime::Traceparent;
use serde::de::DeserializeOwned;

use crate::frame::Verb;
use crate::hosting::Surroundings;
use crate::limits::SEND_TIMEOUT;
use crate::node::{Done, Node, deadline};
use crate::router::{Destination, Letter, Sent};
use crate::{Address, Codec, Message};

/// The effect that sends a message to an [`Id`](crate::Id) or a [`Via`](crate::Via).
///
/// It is [`Node::tell`] for an actor, whose mail is held while the send waits for a route or for
/// room. A send that fails comes back as `Bounced<M, A>` if the actor handles that, and otherwise
/// goes to custody.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct RemoteTell<A, M> {
    to: A,
    message: M,
}

/// The effect that makes a request of an [`Id`](crate::Id) or a [`Via`](crate::Via).
///
/// It is [`Node::ask`] for an actor, whose mail is held until [`Answered`] comes back with the value
/// `C` that it carries.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct RemoteAsk<A, Q, C = ()> {
    to: A,
    request: Q,
    carry: C,
    timeout: Duration,
    pace: Pace,
}

/// The effect that sends a message to the client that is bound to this global actor now.
///
/// Nothing is stored or replayed. With no binding it comes back as `Bounced<M, Client>` if the actor
/// handles that, and otherwise goes to custody.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Push<M>(pub M);

/// Where a [`Push`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Client;

impl<A, M> RemoteTell<A, M> {
    pub(crate) fn new(to: A, message: M) -> Self {
        RemoteTell { to, message }
    }
}

impl<A, Q> RemoteAsk<A, Q> {
    pub(crate) fn new(to: A, request: Q) -> Self {
        RemoteAsk { to, request, carry: (), timeout: DEFAULT_TIMEOUT, pace: Pace::Hold }
    }

    /// Carries a value, such as the call being served, to the handler of the answer.
    pub fn carrying<C>(self, carry: C) -> RemoteAsk<A, Q, C> {
        let RemoteAsk { to, request, timeout, pace, .. } = self;
        RemoteAsk { to, request, carry, timeout, pace }
    }
}

impl<A, Q, C> RemoteAsk<A, Q, C> {
    /// Replaces the default timeout of 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        RemoteAsk { timeout, ..self }
    }

    /// Lets mail go on while fewer than `limit` concurrent asks and tasks are outstanding.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn concurrent(self, limit: u32) -> Self {
        RemoteAsk { pace: Pace::concurrent(limit), ..self }
    }
}

impl<B: Behavior, A: Address, M: Message> Effect<B> for RemoteTell<A, M> {
    fn perform(self, scope: &mut impl Scope<B>) {
        let destination = self.to.destination();
        send(scope, &destination, destination.mail(), self.to, self.message);
    }
}

impl<B: Behavior, M: Message> Effect<B> for Push<M> {
    fn perform(self, scope: &mut impl Scope<B>) {
        let Some((session, token)) = Surroundings::of(scope.host()).and_then(Surroundings::binding)
        else {
            return scope.bounce(Bounced { to: Client, fault: Fault::NotBound, message: self.0 });
        };
        send(scope, &Destination::Place(session), Verb::Push(token), Client, self.0);
    }
}

impl<B, A, Q, C> Effect<B> for RemoteAsk<A, Q, C>
where
    B: Handles<Answered<Q, C>>,
    A: Address,
    Q: Message + Request<Reply: DeserializeOwned>,
    C: Send + 'static,
{
    fn perform(self, scope: &mut impl Scope<B>) {
        let (lift, carry) = (scope.lift(), self.carry);
        let finish = move |answer| Outcome::Fact(lift(B::fact(Answered(answer, carry))));
        let expected = Expected { pace: self.pace, timeout: None, from: None };
        let Some(reply_to) = scope.host().expect(expected, finish) else { return };
        let to = self.to.destination();
        let prepared = node_of(scope.host())
            .and_then(|node| Ok((node.letter(to.mail(), &self.request)?, node)));
        let (letter, node) = match prepared {
            Ok(prepared) => prepared,
            Err(fault) => return reply_to.fail(fault),
        };
        let (codec, by) = (node.0.cluster.codec, deadline(self.timeout));
        let done: Done = Box::new(move |reply| match reply.and_then(|it| codec.decode_reply(it)) {
            Ok(reply) => drop(reply_to.send(reply)),
            Err(fault) => reply_to.fail(fault),
        });
        node.route(|router| router.call(&to, letter, Sent::ForReply, by, done));
    }
}

fn node_of(host: &impl Host) -> Result<Node, Fault> {
    let surroundings = Surroundings::of(host).ok_or_else(|| {
        tracing::error!(
            "an actor that is on no node used a global id; spawn it in `node.system()`"
        );
        Fault::Unavailable
    });
    surroundings?.node.upgrade().ok_or(Fault::Unavailable)
}

#[inline]
fn send<B: Behavior, To: Send + 'static, M: Message>(
    scope: &mut impl Scope<B>,
    destination: &Destination,
    verb: Verb,
    to: To,
    message: M,
) {
    let node = match node_of(scope.host()) {
        Ok(node) => node,
        Err(fault) => return scope.bounce(Bounced { to, fault, message }),
    };
    // A client reads JSON, whatever the nodes speak.
    let codec = if matches!(verb, Verb::Push(_)) { Codec::Json } else { node.0.cluster.codec };
    let mut letter = Letter::new(verb, M::NAME, Vec::new()).within(Traceparent::current());
    if let Err(fault) = codec.encode_into(&mut letter.body, &message) {
        return scope.bounce(Bounced { to, fault, message });
    }
    if !node.route(|router| router.try_send(destination, &letter)) {
        hold_mail_until_sent(scope, &node, (destination, letter), to, message);
    }
}

#[cold]
fn hold_mail_until_sent<B: Behavior, To: Send + 'static, M: Message>(
    scope: &mut impl Scope<B>,
    node: &Node,
    (destination, letter): (&Destination, Letter),
    to: To,
    message: M,
) {
    let lift = scope.lift();
    let finish = move |ended: Result<Option<Bounced<M, To>>, Fault>| match ended {
        Ok(Some(bounced)) => bounced.outcome::<B, _>(lift),
        _ => Outcome::Nothing,
    };
    let expected = Expected { pace: Pace::Hold, timeout: None, from: None };
    let Some(sender) = scope.host().expect(expected, finish) else { return };
    let custodian = node.clone();
    let done: Done = Box::new(move |admitted| {
        let bounced = admitted.err().map(|fault| Bounced { to, fault, message });
        // The send outlives an actor that has failed meanwhile.
        if let Some(Some(bounced)) = sender.send(bounced) {
            custodian.bury(bounced.fault, Parcel::new(bounced.message));
        }
    });
    node.route(|router| {
        router.call(destination, letter, Sent::OneWay, deadline(SEND_TIMEOUT), done)
    });
}

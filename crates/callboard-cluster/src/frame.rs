//! What one node says to another.

use callboard_behavior::Fault;
use callboard_runtime::Traceparent;
use serde::{Deserialize, Serialize};

/// Names an actor, a server, an Entry Spot or a session within one run. It is never reused.
pub(crate) type SlotId = u64;

/// The slot of a frame that is for the node itself.
pub(crate) const NO_SLOT: SlotId = 0;

/// Names one binding. The gateway's node makes it, and it means something only with that run's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Token {
    pub(crate) session: SlotId,
    pub(crate) serial: u64,
}

// Changing this enum or `Frame` changes the protocol's version.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Verb {
    Mail,
    Relay(Token),
    Bind(Token),
    Unbind(Token),
    Stop,
    /// To an Entry Spot. The frame's name is the actor's key.
    Create,
    Push(Token),
    /// To a session: a newer one took this binding.
    Evicted(Token),
    /// To a session: the actor of this binding has ended.
    Ended(Token),
    Reply,
    Fail(#[serde(with = "fault_code")] Fault),
    /// This many bytes for the sender's slot have left its backlog.
    Credit(u64),
    /// The sender no longer has this slot.
    Gone(SlotId),
    /// Mail for an entity. If its actor has stopped, it goes back and is no dead letter.
    ReturnableMail,
    /// Such mail, which this slot of the sender refused. It brings its credit with it.
    Returned(SlotId),
    /// [`Verb::Create`] with the kind's default input, for mail that is waiting.
    Summon,
    /// To a session: a push of this binding found no room, so later ones would follow a gap.
    Lapsed(Token),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frame<'a> {
    pub(crate) slot: SlotId,
    pub(crate) verb: Verb,
    /// The number of the request that this frame makes or answers.
    pub(crate) request: Option<u64>,
    /// A [`WireTrace`], or nothing.
    pub(crate) trace: &'a [u8],
    pub(crate) name: &'a str,
    pub(crate) body: &'a [u8],
}

/// The trace id, the parent id and the flags of a `traceparent`.
pub(crate) type WireTrace = Box<[u8; 25]>;

#[cold]
pub(crate) fn wire_trace(trace: Traceparent) -> WireTrace {
    let bytes = [&trace.trace_id()[..], &trace.parent_id(), &[trace.flags()]].concat();
    bytes.try_into().expect("the three parts have fixed sizes")
}

impl Frame<'_> {
    pub(crate) fn control(slot: SlotId, verb: Verb) -> Self {
        Frame { slot, verb, request: None, trace: &[], name: "", body: &[] }
    }

    /// A trace that cannot be read is left out, and the frame is still delivered.
    #[inline]
    pub(crate) fn traceparent(&self) -> Option<Traceparent> {
        let (trace_id, rest) = self.trace.split_first_chunk()?;
        let (parent_id, &[flags]) = rest.split_first_chunk()? else { return None };
        Traceparent::new(*trace_id, *parent_id, flags)
    }

    /// The credit that it uses. Replies and control frames use none.
    #[inline]
    pub(crate) fn cost(&self) -> usize {
        const OVERHEAD: usize = 32;
        match self.verb {
            Verb::Mail
            | Verb::ReturnableMail
            | Verb::Relay(_)
            | Verb::Create
            | Verb::Summon
            | Verb::Push(_) => OVERHEAD + self.trace.len() + self.name.len() + self.body.len(),
            _ => 0,
        }
    }

    /// The dead letter for a frame that will not be handled, if it is a send.
    pub(crate) fn dead_letter(&self) -> Option<DeadLetter> {
        let is_message = self.cost() > 0 || matches!(self.verb, Verb::Returned(_));
        let is_send = is_message && self.request.is_none();
        is_send.then(|| DeadLetter { name: self.name.to_owned(), body: self.body.to_vec() })
    }
}

/// What custody gets for a send between nodes that was never decoded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetter {
    /// The message's name on the wire.
    pub name: String,
    /// The message, in the cluster's codec. A push is always JSON.
    pub body: Vec<u8>,
}

mod fault_code {
    use callboard_behavior::Fault;
    use serde::{Deserialize, Deserializer, Serializer};

    /// A fault's code is its index. Those that are not listed are local, and travel as the first.
    const FAULTS: [Fault; 9] = [
        Fault::Unavailable,
        Fault::NotFound,
        Fault::CapacityExceeded,
        Fault::TooLarge,
        Fault::ShuttingDown,
        Fault::NotBound,
        Fault::Protocol,
        Fault::DeadlineExceeded,
        Fault::Internal,
    ];

    pub(super) fn serialize<S: Serializer>(fault: &Fault, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u64(FAULTS.iter().position(|listed| listed == fault).unwrap_or(0) as u64)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Fault, D::Error> {
        Ok(FAULTS.get(usize::deserialize(from)?).copied().unwrap_or(Fault::Internal))
    }
}

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::schema::{Kind, Schema};
use crate::source::Id;
use crate::subject::{Domain, Subject};

/// An address, and the messages on it.
#[derive(Clone, Debug)]
pub struct Channel {
    /// Its description, or else its summary.
    pub description: Option<String>,
    /// Its address as written. `None` if that is only known at run time.
    pub address: Option<String>,
    /// The address as a NATS subject. A channel that an interaction or a pipeline uses has one.
    pub subject: Option<Subject>,
    /// The parameters, in the order of the address.
    pub parameters: IndexMap<String, Parameter>,
    /// Named shapes to subscribe with.
    pub filters: IndexMap<String, Subject>,
    /// The messages, by their key in the channel.
    pub messages: IndexMap<String, Message>,
    pub(crate) id: Id,
}

/// A variable part of an address.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its description.
    pub description: Option<String>,
    /// Its values.
    pub domain: Arc<Domain>,
    /// The name of that domain, if it has one.
    pub domain_name: Option<String>,
}

/// A message, with its traits applied.
#[derive(Clone, Debug)]
pub struct Message {
    /// The key under which it is declared.
    pub name: String,
    /// Its description, or else its summary.
    pub description: Option<String>,
    /// Its own content type, or the document's default.
    pub content_type: Option<String>,
    /// The payload's schema.
    pub payload: Schema,
    /// The headers' schema.
    pub headers: Schema,
    /// Where its correlation id is, as a runtime expression.
    pub correlation_id: Option<String>,
    /// Its examples.
    pub examples: Vec<Example>,
    pub(crate) id: Id,
}

impl Message {
    /// Whether its content type is JSON, as it is taken to be if it has none.
    pub fn is_json(&self) -> bool {
        let essence = self.content_type.as_ref().and_then(|it| it.split(';').next());
        let essence = essence.map(|it| it.trim().to_ascii_lowercase());
        essence.is_none_or(|it| it.ends_with("/json") || it.ends_with("+json"))
    }

    /// The headers that its schema asks for in every case.
    pub fn required_headers(&self) -> Vec<String> {
        let cases = self.headers.shape().cases().unwrap_or_default();
        let objects = cases.iter().filter(|it| it.kind == Kind::Object).map(|it| it.required());
        let in_all = objects.reduce(|one, other| &one & &other).unwrap_or_default();
        in_all.into_iter().map(str::to_owned).collect()
    }
}

/// An example of a message.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Example {
    /// Its name.
    pub name: Option<String>,
    /// Its payload.
    pub payload: Option<Value>,
    /// Its headers.
    pub headers: Option<Value>,
}

/// What the application does on a channel.
#[derive(Clone, Debug)]
pub struct Operation {
    /// Its description, or else its summary.
    pub description: Option<String>,
    /// Its direction.
    pub action: Action,
    /// The name of its channel.
    pub channel: String,
    /// The keys of its messages in that channel: all of them, unless it lists some.
    pub messages: Vec<String>,
    /// What the payload of any of those messages satisfies.
    pub payload: Schema,
    /// AsyncAPI's own request and reply.
    pub reply: Option<Reply>,
    pub(crate) id: Id,
}

/// The direction of an operation, as the application sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// It publishes.
    Send,
    /// It subscribes.
    Receive,
}

impl Action {
    /// `send` or `receive`.
    pub fn name(self) -> &'static str {
        match self {
            Action::Send => "send",
            Action::Receive => "receive",
        }
    }

    /// The direction of a reply.
    pub(crate) fn reversed(self) -> Action {
        match self {
            Action::Send => Action::Receive,
            Action::Receive => Action::Send,
        }
    }
}

/// The answer to an operation's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// The name of its channel.
    pub channel: Option<String>,
    /// The keys of its messages in that channel.
    pub messages: Vec<String>,
    /// Where the request carries the address, as a runtime expression.
    pub address: Option<String>,
}

//! What the client of a WebSocket channel may say and hear, by each message's name on the wire.

use indexmap::IndexMap;

use super::plan::{Type, short};
use super::types::Planner;
use crate::model::{Action, Contract, Message};

pub(super) struct Protocol {
    pub name: String,
    pub description: Option<String>,
    /// Each with its body, and the bodies that may answer it.
    pub requests: IndexMap<String, (Type, Vec<Type>)>,
    pub sends: IndexMap<String, Type>,
    pub pushes: IndexMap<String, Type>,
}

impl Protocol {
    /// One for each channel that has a `ws` binding. The operations are the server's.
    pub fn all<'t>(contract: &'t Contract, planner: &mut Planner<'t>) -> Vec<Protocol> {
        let channels = contract.channels.iter();
        channels
            .filter(|(_, channel)| contract.node(channel.id).at("bindings/ws").is_some())
            .map(|(name, _)| Protocol::of(name, contract, planner))
            .collect()
    }

    fn of<'t>(channel: &str, contract: &'t Contract, planner: &mut Planner<'t>) -> Protocol {
        let mut protocol = Protocol {
            name: planner.names.type_name(&format!("{channel} protocol")),
            description: contract.channels[channel].description.clone(),
            requests: IndexMap::new(),
            sends: IndexMap::new(),
            pushes: IndexMap::new(),
        };
        let mut bodies = |channel: &str, keys: &[String]| -> IndexMap<String, Type> {
            let messages =
                keys.iter().filter_map(|key| contract.channels[channel].messages.get(key));
            messages
                .map(|it| (wire_name(contract, it), planner.whole(&it.payload, short(&it.name))))
                .collect()
        };
        for operation in contract.operations.values().filter(|it| it.channel == channel) {
            let messages = bodies(channel, &operation.messages);
            match (operation.action, &operation.reply) {
                (Action::Send, _) => protocol.pushes.extend(messages),
                (Action::Receive, None) => protocol.sends.extend(messages),
                (Action::Receive, Some(reply)) => {
                    let replies =
                        bodies(reply.channel.as_deref().unwrap_or(channel), &reply.messages);
                    for (name, body) in messages {
                        protocol.requests.insert(name, (body, replies.values().cloned().collect()));
                    }
                }
            }
        }
        protocol
    }
}

/// A message's `name`, or else its key.
pub(super) fn wire_name(contract: &Contract, message: &Message) -> String {
    contract.node(message.id).text_at("name").unwrap_or(&message.name).to_owned()
}

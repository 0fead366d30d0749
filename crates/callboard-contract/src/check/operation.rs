//! Operations, and AsyncAPI's rules about what they may refer to.

use super::channel::is_root_entry;
use super::{Api, Reader, description, nearest};
use crate::findings::{Code, Severity};
use crate::model::{Action, Operation, Reply};
use crate::schema::Schema;
use crate::source::Node;

impl<'t> Reader<'t> {
    pub(super) fn read_operations(&mut self, api: Api<'t>) {
        for written in api.root.each("operations") {
            if let Some(channel) = written.written("channel")
                && channel.target().is_some_and(|target| !is_root_entry(target, "channels"))
            {
                let message =
                    "an operation under `operations` may only name a channel under `channels`";
                self.error(Code::Asyncapi, channel, "$ref", message, "refer to `#/channels/NAME`");
            }
            let name = api.qualify(written.name());
            match self.read_operation(api, written.resolved()) {
                Some(operation) => _ = self.contract.operations.insert(name, operation),
                None => _ = self.unreadable.insert(("operation", name)),
            }
        }
        for written in api.root.each("components/operations") {
            self.message_keys(written.resolved(), Severity::Error);
        }
    }

    fn read_operation(&mut self, api: Api<'t>, node: Node<'t>) -> Option<Operation> {
        let messages = self.message_keys(node, Severity::Error);
        let reply = node.get("reply").map(|reply| self.read_reply(api, reply));
        let channel = self.channel_name(api, node.written("channel")?)?;
        let action = node.read("action")?;
        let sent_on = if action == Action::Send {
            Some(&channel)
        } else {
            reply.as_ref().and_then(|it| it.channel.as_ref())
        };
        if let Some(name) = sent_on {
            self.check_publishable(api, name, node);
        }
        let on_channel = &self.contract.channels[&channel].messages;
        let payloads =
            messages.iter().filter_map(|key| on_channel.get(key)).map(|message| &message.payload);
        let payload = Schema::any_of(self.tree, payloads);
        Some(Operation {
            description: description(node),
            action,
            channel,
            messages,
            payload,
            reply,
            id: node.id,
        })
    }

    fn read_reply(&mut self, api: Api<'t>, reply: Node<'t>) -> Reply {
        if let Some((dynamic, fixed)) =
            reply.written("address").zip(reply.text_at("channel/address"))
        {
            let message = format!(
                "the reply's address is dynamic, but its channel has the address `{fixed}`"
            );
            let help = "give the channel `address: null`, or remove the reply's `address`";
            self.found.error(Code::Asyncapi, dynamic.key_span(), message, help);
        }
        Reply {
            channel: reply.written("channel").and_then(|channel| self.channel_name(api, channel)),
            // Other tools do not hold a reply to this rule, so documents that break it exist.
            messages: self.message_keys(reply, self.nats_severity()),
            address: reply.read("address/location"),
        }
    }

    /// The keys, in its channel, of the messages that an operation or a reply lists.
    fn message_keys(&mut self, holder: Node<'t>, severity: Severity) -> Vec<String> {
        let Some(channel) = holder.get("channel").filter(|it| !it.is_broken()) else {
            return Vec::new();
        };
        if holder.get("messages").is_none() {
            return channel.each("messages").map(|message| message.name().to_owned()).collect();
        }
        let mut keys = Vec::new();
        for (mention, target) in holder.each("messages").filter_map(|it| Some((it, it.target()?))) {
            if target.parent().is_some() && target.parent() == channel.get("messages") {
                keys.push(target.name().to_owned());
                continue;
            }
            let entry =
                channel.each("messages").find(|entry| entry.resolved() == target.resolved());
            let prefix =
                holder.written("channel").and_then(Node::reference).unwrap_or("#/channels/NAME");
            let help = match entry {
                Some(entry) => format!("refer to `{prefix}/messages/{}`", entry.name()),
                None => format!("add it to the channel, and refer to `{prefix}/messages/NAME`"),
            };
            let message = "this does not refer to one of the channel's `messages`";
            self.found.add(
                severity,
                Code::Asyncapi,
                nearest(mention, "$ref").span(),
                message,
                help,
            );
            keys.extend(entry.map(|entry| entry.name().to_owned()));
        }
        keys
    }

    fn check_publishable(&mut self, api: Api<'t>, channel: &str, operation: Node<'t>) {
        let channel = &self.contract.channels[channel];
        let node = self.tree.node(channel.id);
        if let Some(subject) =
            channel.subject.as_ref().filter(|it| it.has_wildcard() && self.speaks_nats(api, node))
        {
            let message =
                format!("`{}` sends to `{subject}`, which has a wildcard", operation.name());
            let help = "replace the wildcard by a `{parameter}`, and subscribe with a filter";
            self.found.add(
                self.nats_severity(),
                Code::PublishWildcard,
                nearest(node, "address").span(),
                message,
                help,
            );
        }
    }

    /// The name of the operation at `path`, which must go in this direction on a NATS subject.
    pub(super) fn operation(
        &mut self,
        holder: Node<'t>,
        path: &str,
        action: Action,
    ) -> Option<String> {
        let mention = holder.at(path)?;
        let name = mention.text()?;
        let actual =
            self.look_up(mention, "operation", |contract| &contract.operations).map(|it| it.action);
        if actual == Some(action) {
            self.check_executable(name, action);
        }
        if actual == Some(action.reversed()) {
            let message = format!(
                "`{}` needs a `{}` operation, and `{name}` is a `{}`",
                mention.name(),
                action.name(),
                action.reversed().name()
            );
            self.found.reject(
                Code::WrongDirection,
                mention,
                message,
                format!("name an operation with `action: {}`", action.name()),
            );
        } else if let Some(channel) =
            actual.map(|_| self.contract.channel_of(name)).filter(|it| it.subject.is_none())
        {
            if self.are_sound(self.tree.node(channel.id), &["address"]) {
                let message = format!("the channel of `{name}` has no NATS subject as its address");
                self.found.error(
                    Code::InvalidSubject,
                    mention.span(),
                    message,
                    "give it one, such as `jobs.{peer}`",
                );
            }
            self.found.mark_flawed(mention);
        }
        Some(name.to_owned())
    }
}

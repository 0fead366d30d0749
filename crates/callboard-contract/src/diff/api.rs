//! Changes to channels, messages and operations.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::Impact::{Breaking, Compatible, Unknown};
use super::{Diff, participle};
use crate::model::{Action, Channel, Contract, Message};
use crate::source::{Id, Node};
use crate::subject::placeholders;

const BOTH: [Action; 2] = [Action::Send, Action::Receive];

/// The keys of the messages that are sent on a channel, and of those that are received.
type Traffic<'a> = HashMap<&'a str, [Option<IndexSet<&'a String>>; 2]>;

fn traffic(contract: &Contract) -> Traffic<'_> {
    let mut traffic = Traffic::new();
    for it in contract.operations.values() {
        let reply = it.reply.iter().filter_map(|reply| {
            Some((reply.channel.as_ref()?, it.action.reversed(), &reply.messages))
        });
        for (channel, direction, messages) in reply.chain([(&it.channel, it.action, &it.messages)])
        {
            traffic.entry(channel).or_default()[direction as usize]
                .get_or_insert_default()
                .extend(messages);
        }
    }
    // With no operation to say which way a channel runs, it may run either.
    for (name, channel) in &contract.channels {
        traffic
            .entry(name)
            .or_insert_with(|| BOTH.map(|_| Some(channel.messages.keys().collect())));
    }
    traffic
}

impl Diff {
    pub(super) fn apis(&mut self, old: &Contract, new: &Contract) {
        let nodes = |before: Id, after: Id| [old.node(before), new.node(after)];
        for (place, before, after) in
            self.common("application", &old.apis, &new.apis, [Breaking, Compatible])
        {
            self.settings(place.trim_end_matches(" ``"), nodes(*before, *after), &["servers"]);
        }
        self.common("channel", &old.channels, &new.channels, [Breaking, Compatible]);
        let (old_traffic, new_traffic) = (traffic(old), traffic(new));
        for (name, before, after) in old
            .channels
            .iter()
            .filter_map(|(name, it)| Some((name.as_str(), it, new.channels.get(name)?)))
        {
            let place = format!("channel `{name}`");
            self.address(&place, before, after);
            self.settings(&place, nodes(before.id, after.id), &["servers", "bindings"]);
            // A channel that lists no message may carry any.
            if before.messages.is_empty() != after.messages.is_empty() {
                self.note(Unknown, &place, "only one version says what its messages are");
            }
            for key in before.parameters.keys() {
                let written = nodes(before.id, after.id).map(|it| it.get("parameters")?.get(key));
                if let [Some(was), Some(is)] = written {
                    let place = format!("{place}, parameter `{key}`");
                    self.settings(&place, [was, is], &["location", "default"]);
                }
            }
            for direction in BOTH {
                let [was, is] =
                    [&old_traffic, &new_traffic].map(|it| it[name][direction as usize].as_ref());
                let Some((was, is)) = was.zip(is) else { continue };
                for (key, parameter) in &before.parameters {
                    let now = after.parameters.get(key).map_or(&parameter.domain, |it| &it.domain);
                    self.domain(
                        &format!("{place}, parameter `{key}`"),
                        direction,
                        &parameter.domain,
                        now,
                    );
                }
                let impacts = if direction == Action::Send {
                    [Compatible, Breaking]
                } else {
                    [Breaking, Compatible]
                };
                let sort = format!("{place}, {} message", participle(direction));
                for (place, before, after) in
                    self.common(&sort, &listed(before, was), &listed(after, is), impacts)
                {
                    self.message(&place, direction, before, after);
                    self.settings(&place, nodes(before.id, after.id), &["name", "bindings"]);
                }
            }
        }
        for (place, before, after) in
            self.common("operation", &old.operations, &new.operations, [Breaking, Compatible])
        {
            let route = |it: &crate::model::Operation| {
                it.reply.as_ref().map(|it| (it.channel.clone(), it.address.clone()))
            };
            let changes = [
                ("action", before.action != after.action),
                ("channel", before.channel != after.channel),
                ("reply", route(before) != route(after)),
            ];
            changes.iter().filter(|(_, changed)| *changed).for_each(|(field, _)| {
                self.note(Breaking, &place, format!("its `{field}` changed"))
            });
            let keys = |it: &crate::model::Operation| -> [IndexSet<String>; 2] {
                [
                    it.messages.iter().cloned().collect(),
                    it.reply.iter().flat_map(|it| it.messages.clone()).collect(),
                ]
            };
            // The channel's traffic has the verdict, unless another operation hides the change.
            if keys(before) != keys(after)
                && old_traffic[before.channel.as_str()] == new_traffic[after.channel.as_str()]
            {
                self.note(Unknown, &place, "its `messages` changed");
            }
            self.settings(&place, nodes(before.id, after.id), &["security", "bindings"]);
        }
    }

    fn address(&mut self, place: &str, old: &Channel, new: &Channel) {
        if old.address != new.address {
            let [before, after] = [old, new].map(|it| it.address.as_deref().unwrap_or("null"));
            let fixed = |address| {
                let (uses, end) = placeholders(address);
                (uses.into_iter().map(|(text, _)| text).collect::<Vec<_>>(), end)
            };
            let is_renaming = fixed(before) == fixed(after)
                && !old.parameters.keys().all(|it| new.parameters.contains_key(it));
            self.note(
                if is_renaming { Unknown } else { Breaking },
                place,
                format!("its address was `{before}`, and is now `{after}`"),
            );
        }
        for (place, before, after) in self.common(
            &format!("{place}, filter"),
            &old.filters,
            &new.filters,
            [Breaking, Compatible],
        ) {
            if before != after {
                let is_wider = before.is_covered_by(std::slice::from_ref(after));
                self.note(
                    if is_wider { Unknown } else { Breaking },
                    &place,
                    format!("was `{before}`, and is now `{after}`"),
                );
            }
        }
    }

    fn message(&mut self, place: &str, direction: Action, old: &Message, new: &Message) {
        self.schema(place, "payload", direction, &old.payload, &new.payload);
        self.schema(place, "header", direction, &old.headers, &new.headers);
        for (field, before, after) in [
            ("contentType", &old.content_type, &new.content_type),
            ("correlationId", &old.correlation_id, &new.correlation_id),
        ] {
            if before != after {
                let impact = if before.is_some() && after.is_some() { Breaking } else { Unknown };
                self.note(impact, place, format!("its `{field}` changed"));
            }
        }
    }

    /// Fields whose meaning lies with a protocol or a deployment, in an object or its traits.
    fn settings(&mut self, place: &str, nodes: [Node<'_>; 2], fields: &[&str]) {
        for field in fields {
            let [before, after] = nodes.map(|node| {
                node.each("traits")
                    .map(Node::resolved)
                    .chain([node])
                    .filter_map(|it| it.get(field))
                    .collect::<Vec<_>>()
            });
            if before.len() != after.len()
                || !before.iter().zip(after).all(|(old, new)| old.says_the_same(new))
            {
                self.note(Unknown, place, format!("its `{field}` changed"));
            }
        }
    }
}

fn listed<'a>(channel: &'a Channel, keys: &IndexSet<&String>) -> IndexMap<String, &'a Message> {
    keys.iter().filter_map(|key| Some(((*key).clone(), channel.messages.get(*key)?))).collect()
}

//! No two channels may share a subject.

use std::collections::BTreeSet;

use super::{Reader, nearest};
use crate::findings::Code;
use crate::source::Node;
use crate::subject::{Subject, overlaps};

impl Reader<'_> {
    /// A peer hears more than the channel that it serves, since NATS filters know no domains.
    pub(super) fn check_overlaps(&mut self, served: &BTreeSet<String>) {
        let channels = self.contract.channels.iter().zip(&self.channel_apis);
        let channels: Vec<_> = channels
            .filter_map(|((name, channel), api)| {
                Some((name, channel.subject.as_ref()?, self.tree.node(channel.id), *api))
            })
            .filter(|(_, _, node, api)| self.speaks_nats(*api, *node))
            .collect();
        let must_differ = |later: usize, earlier: usize| {
            let ((_, subject, node, api), (_, other, other_node, other_api)) =
                (channels[later], channels[earlier]);
            if api.alias == other_api.alias {
                share_a_server(node, other_node)
            } else {
                // Two applications meet by each declaring the same channel.
                subject.filter() != other.filter()
            }
        };
        let heard = channels.iter().map(|(name, subject, ..)| match served.contains(*name) {
            true => subject.filter_but_for("peer"),
            false => Subject::clone(subject),
        });
        let heard: Vec<_> = heard.collect();
        let found = overlaps(&heard.iter().collect::<Vec<_>>(), must_differ);
        for ((name, subject, node, _), overlap) in channels.iter().zip(found) {
            let Some((earlier, heard)) = overlap else { continue };
            let (other, address, ..) = channels[earlier];
            let (message, or) = match subject.overlap(address) {
                Some(shared) => (
                    format!("`{name}` and `{other}` share the subject `{shared}`"),
                    ", or by disjoint domains",
                ),
                None => (
                    format!("to a peer, `{heard}` is on both `{name}` and `{other}`"),
                    ", since a peer subscribes to every value of a parameter",
                ),
            };
            let help = format!("`{other}` is `{address}`: tell them apart by a fixed token{or}");
            self.found.add(
                self.nats_severity(),
                Code::SubjectOverlap,
                nearest(*node, "address").span(),
                message,
                help,
            );
        }
    }
}

/// A channel that names no server is on all of them.
fn share_a_server<'t>(channel: Node<'t>, other: Node<'t>) -> bool {
    let [ours, theirs] =
        [channel, other].map(|it| it.each("servers").map(Node::resolved).collect::<Vec<_>>());
    ours.is_empty() || theirs.is_empty() || ours.iter().any(|server| theirs.contains(server))
}

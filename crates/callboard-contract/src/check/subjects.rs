//! No two channels may share a subject.

use super::{Reader, nearest};
use crate::findings::Code;
use crate::source::Node;
use crate::subject::{Subject, overlaps};

impl Reader<'_> {
    pub(super) fn check_overlaps(&mut self) {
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
        let subjects: Vec<&Subject> = channels.iter().map(|channel| channel.1).collect();
        for ((name, _, node, _), overlap) in channels.iter().zip(overlaps(&subjects, must_differ)) {
            let Some((earlier, shared)) = overlap else { continue };
            let (other, address, ..) = channels[earlier];
            let message = format!("`{name}` and `{other}` share the subject `{shared}`");
            let help = format!(
                "`{other}` is `{address}`: tell them apart by a fixed token, or by disjoint domains"
            );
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

//! Streams, and what interactions ask of them and of the server.

use std::time::Duration;

use indexmap::IndexMap;

use super::channel::is_nats;
use super::{Api, Reader, nearest};
use crate::findings::{Code, Severity};
use crate::model::{Delivery, Distribution, Inclusion, Interaction, Retention, Stream};
use crate::source::Node;
use crate::subject::{check_literal, overlaps};
use crate::text::time;

/// JetStream's own default.
const ACK_WAIT: Duration = Duration::from_secs(30);

impl<'t> Reader<'t> {
    pub(super) fn read_streams(&mut self) {
        let mut stored = Vec::new();
        for node in self.declared("streams") {
            if check_literal(node.name()).is_err() || node.name().contains(['/', '\\']) {
                let help = "a stream's name has no space, dot, slash or wildcard";
                self.found.error(
                    Code::InvalidValue,
                    node.key_span(),
                    format!("`{}` cannot name a stream", node.name()),
                    help,
                );
            }
            let first = stored.len();
            for written in node.each("subjects") {
                let subject = self.subject(written, &IndexMap::new(), Some(Severity::Error));
                stored.extend(subject.map(|subject| (subject, written, node.name())));
            }
            let stream = Stream {
                subjects: stored[first..].iter().map(|(subject, ..)| subject.clone()).collect(),
                retention: node.read("retention").unwrap_or_default(),
                storage: node.read("storage").unwrap_or_default(),
                replicas: node.count_at("replicas").unwrap_or(1),
                max_age: self.duration(node, "maxAge"),
                ack_wait: self.duration(node, "consumer/ackWait").unwrap_or(ACK_WAIT),
                max_deliver: node.count_at("consumer/maxDeliver"),
            };
            self.contract.streams.insert(node.name().to_owned(), stream);
        }
        let subjects: Vec<_> = stored.iter().map(|(subject, ..)| subject).collect();
        for ((_, written, _), overlap) in stored.iter().zip(overlaps(&subjects, |_, _| true)) {
            if let Some((earlier, shared)) = overlap {
                let message = format!("`{shared}` is stored by `{}` already", stored[earlier].2);
                self.found.error(
                    Code::StreamConflict,
                    written.span(),
                    message,
                    "NATS stores a subject once: narrow one of the two",
                );
            }
        }
    }

    pub(super) fn check_delivery(&mut self, node: Node<'t>, interaction: &Interaction) {
        if !self.are_sound(node, &["delivery"]) {
            return;
        }
        let Delivery::Stream { stream: name, expire } = &interaction.delivery else {
            return self.check_core(node, interaction);
        };
        let declared = self.profile.and_then(|profile| profile.get("streams")?.written(name));
        let Some((declared, stream)) = declared.zip(self.contract.streams.get(name).cloned())
        else {
            return;
        };
        let mut conflicts = Vec::new();
        for (role, subject) in self.used_subjects(node, interaction) {
            if role != "cancel/via"
                && self.are_sound(declared, &["subjects"])
                && !subject.is_covered_by(&stream.subjects)
            {
                let help = format!("add `{}` to the stream's `subjects`", subject.filter());
                conflicts
                    .push((format!("`{name}` does not store every {role} on `{subject}`"), help));
            }
        }
        let deadline =
            Some(interaction.deadline.max).filter(|_| self.are_sound(node, &["deadline"]));
        for (what, needed) in [("deadline", deadline), ("expiry", *expire)] {
            if let Some((age, needed)) =
                stream.max_age.zip(needed).filter(|(age, needed)| age < needed)
            {
                let message = format!(
                    "`{name}` drops messages after {}, before the {what} of {}",
                    time(age),
                    time(needed)
                );
                conflicts.push((message, "raise the stream's `maxAge`".to_owned()));
            }
        }
        if stream.retention == Retention::Workqueue
            && interaction.distribute == Distribution::Each
            && self.are_sound(node, &["distribute"])
        {
            let message = format!(
                "`{name}` is a work queue, and `each` delivers to every peer independently"
            );
            conflicts.push((message, "use `retention: limits`, or distribute to `any`".to_owned()));
        }
        for (message, help) in conflicts {
            self.error(Code::StreamConflict, node, "delivery/stream", message, help);
        }
    }

    fn check_core(&mut self, node: Node<'t>, interaction: &Interaction) {
        if interaction.audience.offline == Inclusion::Include {
            let message = "Core NATS keeps nothing for a peer that is offline";
            self.error(
                Code::NeedsStream,
                node,
                "audience/offline",
                message,
                "add `delivery: { stream: NAME }`",
            );
        }
        let subjects = self.used_subjects(node, interaction);
        let Some((_, request)) =
            subjects.iter().find(|(role, _)| *role == "request" && interaction.result.is_some())
        else {
            return;
        };
        let stores =
            |stream: &Stream| stream.subjects.iter().any(|it| it.overlap(request).is_some());
        if let Some((name, _)) = self.contract.streams.iter().find(|(_, stream)| stores(stream)) {
            let message =
                format!("`{name}` stores these requests, and will answer them in the peers' place");
            let help =
                format!("add `delivery: {{ stream: {name} }}`, or narrow the stream's `subjects`");
            self.found.warn(Code::StreamConflict, nearest(node, "request").span(), message, help);
        }
    }

    pub(super) fn check_server_features(&mut self, api: Api<'t>) {
        let interactions = self.declared("interactions");
        let streams = self.declared("streams").map(|it| (it, "JetStream", (2, 2)));
        let headers = interactions.clone().map(|it| (it, "message headers", (2, 2)));
        let expiries = interactions.filter_map(|it| {
            Some((it.at("delivery/expire")?, "expiry of single messages", (2, 11)))
        });
        let servers = api.root.each("servers").filter(|server| is_nats(*server));
        let Some((version, server)) =
            servers.filter_map(|it| Some((nats_version(it)?, it.name()))).min()
        else {
            return;
        };
        for (node, feature, needed) in
            streams.chain(headers).chain(expiries).filter(|(.., needed)| version < *needed)
        {
            let message = format!(
                "`{}` needs {feature}, which NATS {}.{} on `{server}` lacks",
                node.name(),
                version.0,
                version.1
            );
            let help = format!(
                "run NATS {}.{} or later, and raise the server's `protocolVersion`",
                needed.0, needed.1
            );
            self.found.error(Code::ServerFeature, node.key_span(), message, help);
        }
    }
}

fn nats_version(server: Node<'_>) -> Option<(u32, u32)> {
    let mut numbers =
        server.resolved().text_at("protocolVersion")?.trim_start_matches('v').split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

//! What an interaction needs, and what no check of the contract can settle.

use super::subject;
use crate::model::{
    Aggregate, CancelBy, Checkpoint, Completion, Contract, Delivery, Distribution, Interaction,
    Select, Undersized,
};
use crate::text::time;

pub(super) const INPUTS: &str = "Runtime inputs";
pub(super) const ADMISSION: &str = "Left to check at admission";
pub(super) const RUNTIME: &str = "Left to check at runtime";
pub(super) const DEPLOYMENT: &str = "Left to check in the deployment";
pub(super) const PORTS: &str = "Guarantees that depend on a port";

pub(super) fn sections(contract: &Contract, it: &Interaction) -> [(&'static str, Vec<String>); 5] {
    [
        (INPUTS, inputs(it)),
        (ADMISSION, admission(it)),
        (RUNTIME, runtime(it)),
        (DEPLOYMENT, deployment(contract, it)),
        (PORTS, ports(contract, it)),
    ]
}

fn applying<const N: usize>(sentences: [(bool, &str); N]) -> Vec<String> {
    sentences
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, sentence)| sentence.to_owned())
        .collect()
}

fn asks_at(it: &Interaction, checkpoint: Checkpoint) -> bool {
    it.authorize.as_ref().is_some_and(|authorize| authorize.at.contains(&checkpoint))
}

fn inputs(it: &Interaction) -> Vec<String> {
    let named = it.inputs.iter().map(|(name, domain)| format!("`{name}`: {domain}."));
    named
        .chain(applying([
            (it.request.is_some(), "The payload."),
            (it.distribute == Distribution::None, "The branches, each with its peer."),
            (true, "The caller's identity."),
            (it.deadline.min != it.deadline.max, "A deadline, if the default will not do."),
        ]))
        .collect()
}

fn admission(it: &Interaction) -> Vec<String> {
    let needs_many = matches!(it.complete, Completion::Quorum(_))
        && it.audience.undersized == Undersized::Reject;
    applying([
        (
            !it.inputs.is_empty(),
            "Each input is in its domain, and fits the addresses that it fills.",
        ),
        (it.request.is_some(), "The payload satisfies its schema."),
        (it.deadline.min != it.deadline.max, "A chosen deadline is within its bounds."),
        (asks_at(it, Checkpoint::Admission), "The caller is authorized."),
        (true, "The audience is not empty once it is resolved and its exclusions are made."),
        (needs_many, "That audience is large enough for the quorum."),
        (it.dedupe.is_some(), "A key that was seen before comes with the same inputs."),
    ])
}

fn runtime(it: &Interaction) -> Vec<String> {
    applying([
        (asks_at(it, Checkpoint::Dispatch), "Each peer is authorized to get its request."),
        (it.request.is_some(), "Each request gets its receipt."),
        (
            matches!(it.distribute, Distribution::Any(_)),
            "The claim is renewed in time, and a result is from the latest attempt.",
        ),
        (
            it.result.is_some(),
            "Each result has a ticket that was issued to its peer, and satisfies its schema.",
        ),
        (
            it.result.is_some() && asks_at(it, Checkpoint::Result),
            "Each peer is still authorized when its result comes.",
        ),
        (it.cancel.is_some(), "Whoever cancels is allowed to."),
        (true, "The completion rule is met before the deadline."),
    ])
}

pub(super) fn deployment(contract: &Contract, it: &Interaction) -> Vec<String> {
    let mut sentences = applying([
        (true, "The NATS server is of the declared version."),
        (!ports(contract, it).is_empty(), "Each port is supplied, in its declared version."),
    ]);
    sentences.extend(it.result.iter().map(|name| {
        format!(
            "NATS permissions let a peer publish to {} only as itself.",
            subject(contract, name)
        )
    }));
    if let Delivery::Stream { stream, .. } = &it.delivery {
        let age = contract.streams[stream]
            .max_age
            .map_or("for ever".to_owned(), |age| format!("for {}", time(age)));
        sentences.push(format!(
            "The stream `{stream}` and its consumers exist as declared, and keep messages {age}."
        ));
    }
    sentences
}

pub(super) fn ports(contract: &Contract, it: &Interaction) -> Vec<String> {
    let any = if let Distribution::Any(any) = &it.distribute { Some(any) } else { None };
    let selector =
        any.and_then(|any| if let Select::Port(port) = &any.select { Some(port) } else { None });
    let canceller = it
        .cancel
        .as_ref()
        .and_then(|it| if let CancelBy::Policy(port) = &it.by { Some(port) } else { None });
    let reducer = if let Aggregate::Reducer(port) = &it.aggregate { Some(port) } else { None };
    let resolver = it.audience.members.resolver().map(str::to_owned);
    let uses = [
        (resolver.as_ref(), "the audience is the true membership"),
        (it.authorize.as_ref().map(|it| &it.policy), "only those with the right take part"),
        (any.and_then(|any| any.eligible.as_ref()), "only an eligible peer gets the work"),
        (selector, "the right peer is picked"),
        (canceller, "only those with the right cancel"),
        (reducer, "the value is a true account of the results"),
        (it.handler.as_ref(), "the work is done right, and is safe to repeat"),
    ];
    let sentence = |(name, guarantee): (Option<&String>, &str)| {
        let (name, port) = contract.ports.get_key_value(name?)?;
        let prose =
            [("Effects", &port.effects), ("Requires", &port.requires), ("Ensures", &port.ensures)];
        let claims = prose
            .iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(label, lines)| format!(" {label}: {}", lines.join(" ")));
        Some(format!(
            "`{name}` ({}, version {}): that {guarantee}.{}",
            port.kind.name(),
            port.version,
            claims.collect::<String>()
        ))
    };
    uses.into_iter().filter_map(sentence).collect()
}

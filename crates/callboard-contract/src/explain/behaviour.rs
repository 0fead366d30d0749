//! What an interaction does.

use super::subject;
use crate::model::{
    Aggregate, CancelBy, CancelMode, Checkpoint, Completion, Contract, Count, Deadline, Delivery,
    Distribution, Inclusion, Interaction, LateResults, Members, Membership, OnPartialDispatch,
    OnRevoke, OnTimeout, Quorum, Remaining, Select, Undersized,
};
use crate::text::{counted, names, series, time};

pub(super) fn pattern(it: &Interaction) -> &'static str {
    match (&it.distribute, &it.audience.members) {
        (Distribution::None, _) => "gather",
        (Distribution::Any(_), _) => "anycast",
        (Distribution::One, _) | (Distribution::Each, Members::Peer(_)) => "unicast",
        (Distribution::Each, _)
            if it.delivery != Delivery::Core
                && matches!(it.complete, Completion::Sent | Completion::AllSuccessful) =>
        {
            "fan-out"
        }
        _ if it.result.is_some() => "scatter-gather",
        (Distribution::Each, Members::Scope { .. }) => "broadcast",
        (Distribution::Each, _) => "multicast",
        _ => "scatter",
    }
}

/// Sentences, each with the field that it speaks for.
pub(crate) fn clauses(contract: &Contract, it: &Interaction) -> Vec<(&'static str, String)> {
    let waits = it.result.is_some();
    let sends = it.request.is_some();
    let fixed = |applies: bool, sentence: &str| applies.then(|| sentence.to_owned());
    let result = it
        .result
        .as_ref()
        .map(|name| format!("Results come back on {} (`{name}`).", subject(contract, name)));
    let success = it.success.as_ref().map(|it| {
        format!(
            "A result is a success if `{}` is `{}`; any other fails its branch.",
            it.pointer, it.equals
        )
    });
    let all = [
        ("audience", Some(audience(it))),
        ("authorize", Some(authorization(it))),
        ("distribute", Some(distribution(it))),
        (
            "request",
            it.request
                .as_ref()
                .map(|name| format!("Requests go to {} (`{name}`).", subject(contract, name))),
        ),
        ("result", result.or(fixed(true, "No result comes back."))),
        ("handler", it.handler.as_ref().map(|name| format!("The handler `{name}` does the work."))),
        ("delivery", Some(delivery(&it.delivery))),
        (
            "onPartialDispatch",
            fixed(
                sends,
                match it.on_partial_dispatch {
                    OnPartialDispatch::Continue => {
                        "If some requests cannot be sent, it goes on with the others."
                    }
                    OnPartialDispatch::Abort => "If some requests cannot be sent, it is aborted.",
                },
            ),
        ),
        ("retry", sends.then(|| retry(it))),
        ("success", success.or(fixed(waits, "Any valid result is a success."))),
        ("complete", Some(completion(it))),
        (
            "count",
            fixed(
                waits,
                match it.count {
                    Count::Peers => {
                        "It counts peers: each votes once, however many attempts it answers."
                    }
                    Count::Branches => "It counts branches, and never attempts.",
                },
            ),
        ),
        ("aggregate", waits.then(|| format!("Its value is {}.", aggregate(&it.aggregate)))),
        ("deadline", Some(deadline(it.deadline))),
        (
            "onTimeout",
            fixed(
                true,
                match it.on_timeout {
                    OnTimeout::Fail => "At the deadline it fails.",
                    OnTimeout::Partial => {
                        "At the deadline it ends as partial, with the results so far."
                    }
                },
            ),
        ),
        (
            "remaining",
            fixed(
                waits,
                match it.remaining {
                    Remaining::Detach => {
                        "Branches that are open when it closes are left to run (detach)."
                    }
                    Remaining::Cancel => "Branches that are open when it closes are cancelled.",
                },
            ),
        ),
        (
            "lateResults",
            fixed(
                waits,
                match it.late_results {
                    LateResults::Discard => "Late results are discarded.",
                    LateResults::Record => "Late results are recorded, and change nothing.",
                },
            ),
        ),
        ("cancel", Some(cancellation(contract, it))),
        (
            "dedupe",
            it.dedupe
                .as_ref()
                .map(|key| format!("Calls by one caller with the same `{key}` are one operation.")),
        ),
        ("retain", Some(format!("A closed operation is kept for {}.", time(it.retain)))),
    ];
    all.into_iter().filter_map(|(field, sentence)| Some((field, sentence?))).collect()
}

fn audience(it: &Interaction) -> String {
    let audience = &it.audience;
    let who = match &audience.members {
        Members::Peers(peers) => names(peers, "and"),
        Members::Peer(input) => format!("the peer that the input `{input}` names"),
        Members::Group { input, resolver } => {
            format!("the group that the input `{input}` names, as `{resolver}` lists it")
        }
        Members::Scope { input, resolver } => format!(
            "everyone in the scope that the input `{input}` names, as `{resolver}` lists it"
        ),
    };
    let when = match audience.membership {
        Membership::Admission => "It is fixed at admission".to_owned(),
        Membership::Dispatch => "It is fixed at dispatch".to_owned(),
        Membership::Live { close_after } => format!(
            "It is live: a late joiner gets a branch, {}",
            close_after.map_or("until the end".to_owned(), |it| format!("for {}", time(it)))
        ),
    };
    let [sender, offline] = [audience.sender, audience.offline]
        .map(|it| if it == Inclusion::Include { "included" } else { "excluded" });
    let revoked = if audience.on_revoke == OnRevoke::Cancel { "cancelled" } else { "kept" };
    let undersized = if audience.undersized == Undersized::Reject {
        "is rejected"
    } else {
        "proceeds unless it is empty"
    };
    format!(
        "The audience is {who}. {when}. The sender is {sender}, and offline peers are {offline}. \
         A revoked peer's branch is {revoked}. An audience that is too small {undersized}."
    )
}

fn authorization(it: &Interaction) -> String {
    let Some(authorize) = &it.authorize else {
        return "No policy is asked: any caller may start it.".to_owned();
    };
    let stages = authorize.at.iter().map(|stage| match stage {
        Checkpoint::Admission => "admission",
        Checkpoint::Dispatch => "dispatch",
        Checkpoint::Result => "result",
        Checkpoint::Cancel => "cancel",
    });
    format!("The policy `{}` is asked at {}.", authorize.policy, series(stages, "and"))
}

fn distribution(it: &Interaction) -> String {
    match &it.distribute {
        Distribution::One => "That peer gets the one branch.".to_owned(),
        Distribution::Each => "Each peer gets a branch of its own.".to_owned(),
        Distribution::None => {
            "Nothing is sent: the caller gives the branches, and gets reply subjects.".to_owned()
        }
        Distribution::Split(pointer) => {
            format!("Each element of `{pointer}` is a branch; they are dealt round the audience.")
        }
        Distribution::Branches(all) => {
            let part = |pointer: &str| {
                if pointer.is_empty() { "the payload".to_owned() } else { format!("`{pointer}`") }
            };
            let branches = all
                .iter()
                .map(|(name, it)| format!("`{name}` takes {} to `{}`", part(&it.payload), it.peer));
            format!("The branch {}.", series(branches, "and"))
        }
        Distribution::Any(any) => {
            let pick = match &any.select {
                Select::First => "the first".to_owned(),
                Select::RoundRobin => "each in turn".to_owned(),
                Select::Port(port) => format!("the choice of `{port}`"),
            };
            let among = any
                .eligible
                .as_ref()
                .map(|port| format!(" among those that `{port}` allows"))
                .unwrap_or_default();
            format!(
                "One peer at a time gets the work: {pick}{among}. Its claim lasts {} and is \
                 renewed every {}; an earlier attempt's result is stale.",
                time(any.claim),
                time(any.renew)
            )
        }
    }
}

fn delivery(delivery: &Delivery) -> String {
    let Delivery::Stream { stream, expire } = delivery else {
        return "It travels on Core NATS, and its state is in memory.".to_owned();
    };
    let expiry =
        expire.map(|it| format!(" A request expires after {}.", time(it))).unwrap_or_default();
    format!("Requests, results and its state are durable, in the stream `{stream}`.{expiry}")
}

fn retry(it: &Interaction) -> String {
    let timeout = it.retry.timeout.map(|it| format!(" of up to {}", time(it))).unwrap_or_default();
    let pause = it.retry.backoff.map(|it| {
        format!(
            ", with a pause of {} that grows {} times up to {}",
            time(it.initial),
            it.factor,
            time(it.max)
        )
    });
    format!(
        "A branch gets {}{timeout}{}.",
        counted(it.retry.attempts, "attempt"),
        pause.unwrap_or_default()
    )
}

fn completion(it: &Interaction) -> String {
    let rule = match it.complete {
        Completion::Sent => {
            "every request has its receipt, which does not say that a peer got it".to_owned()
        }
        Completion::One => "its one branch has succeeded".to_owned(),
        Completion::FirstSuccess => "the first branch has succeeded".to_owned(),
        Completion::AllTerminal => "every branch has ended, in success or not".to_owned(),
        Completion::AllSuccessful => "every branch has succeeded".to_owned(),
        Completion::Quorum(Quorum::Count(count)) => format!("a quorum of {count} has succeeded"),
        Completion::Quorum(Quorum::Majority) => "a majority has succeeded".to_owned(),
        Completion::Quorum(Quorum::Fraction(part, whole)) => {
            format!("a quorum of {part}/{whole}, rounded up, has succeeded")
        }
    };
    format!("It completes when {rule}.")
}

fn aggregate(aggregate: &Aggregate) -> String {
    match aggregate {
        Aggregate::Collect => "the successful results, collected by branch".to_owned(),
        Aggregate::First => "the first successful result".to_owned(),
        Aggregate::Sum(pointer) => format!("the sum of `{pointer}`"),
        Aggregate::Min(pointer) => format!("the least `{pointer}`"),
        Aggregate::Max(pointer) => format!("the greatest `{pointer}`"),
        Aggregate::Mean(pointer) => format!("the mean of `{pointer}`"),
        Aggregate::Tally(pointer) => format!("how often each `{pointer}` came"),
        Aggregate::Reducer(port) => format!("what `{port}` makes of the successful results"),
    }
}

pub(super) fn deadline(Deadline { default, min, max }: Deadline) -> String {
    let choice = if min == max {
        String::new()
    } else {
        format!("; the caller may choose {} to {}", time(min), time(max))
    };
    format!("The deadline is {} from admission{choice}.", time(default))
}

fn cancellation(contract: &Contract, it: &Interaction) -> String {
    let Some(cancel) = &it.cancel else { return "Peers are never told to stop.".to_owned() };
    let who = match &cancel.by {
        CancelBy::Caller => "The caller".to_owned(),
        CancelBy::Policy(port) => format!("Whoever `{port}` allows"),
    };
    let mode = match cancel.mode {
        CancelMode::Advisory => "which is advisory".to_owned(),
        CancelMode::Acknowledged { timeout } => {
            format!("and have {} to acknowledge", time(timeout))
        }
    };
    format!("{who} may cancel it. Peers are told on {}, {mode}.", subject(contract, &cancel.via))
}

//! The part of a contract that decides, in a form that a journal can keep.

use std::time::Duration;

use callboard_contract::model::{
    Aggregate, CancelMode, Completion, Count, Delivery, Distribution, Inclusion, Interaction,
    LateResults, Membership, OnPartialDispatch, OnRevoke, OnTimeout, Pipeline, Quorum, Remaining,
    Select, Undersized,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Millis;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    pub includes_sender: bool,
    pub includes_offline: bool,
    /// For a live audience: how long after admission peers may join.
    pub joinable_for: Option<Millis>,
    pub keeps_revoked: bool,
    pub proceeds_undersized: bool,
    pub anycast: Option<Anycast>,
    /// Whether requests go through a stream. An attempt's time then runs from its receipt.
    pub is_stored: bool,
    pub expire: Option<Millis>,
    pub aborts_unsent: bool,
    pub success: Option<(String, Value)>,
    pub goal: Goal,
    pub counts_peers: bool,
    pub settles_for_partial: bool,
    pub records_late: bool,
    pub retry: Retry,
    pub stop: Stop,
    pub cancels_remaining: bool,
    pub reduction: Reduction,
    pub ticket_digits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Anycast {
    pub claim: Millis,
    pub asks_selector: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Goal {
    Sent,
    AllTerminal,
    AllSuccessful,
    Count(usize),
    Majority,
    Fraction(usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Retry {
    pub attempts: usize,
    pub timeout: Option<Millis>,
    pub first_pause: Millis,
    pub factor: f64,
    pub longest_pause: Millis,
}

/// How peers are told of a cancellation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stop {
    Untold,
    Advisory,
    Acknowledged(Millis),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Reduction {
    Collect,
    First,
    Sum(String),
    Min(String),
    Max(String),
    Mean(String),
    Tally(String),
    Port,
}

/// A pipeline's stages, each after all that it waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flow(pub Vec<Edges>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edges {
    pub stage: String,
    pub after: Vec<usize>,
    pub on_failure_of: Option<usize>,
}

/// Rounds up, so that no span above zero becomes zero.
pub(crate) fn millis(span: Duration) -> Millis {
    span.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(Millis::MAX)
}

impl Rules {
    pub fn of(it: &Interaction, ticket_digits: u32) -> Rules {
        let backoff = it.retry.backoff;
        Rules {
            includes_sender: it.audience.sender == Inclusion::Include,
            includes_offline: it.audience.offline == Inclusion::Include,
            joinable_for: match it.audience.membership {
                Membership::Live { close_after } => Some(close_after.map_or(Millis::MAX, millis)),
                Membership::Admission | Membership::Dispatch => None,
            },
            keeps_revoked: it.audience.on_revoke == OnRevoke::Keep,
            proceeds_undersized: it.audience.undersized == Undersized::Proceed,
            anycast: match &it.distribute {
                Distribution::Any(any) => Some(Anycast {
                    claim: millis(any.claim),
                    asks_selector: matches!(any.select, Select::Port(_)),
                }),
                _ => None,
            },
            is_stored: it.delivery != Delivery::Core && it.request.is_some(),
            expire: match it.delivery {
                Delivery::Stream { expire, .. } => expire.map(millis),
                Delivery::Core => None,
            },
            aborts_unsent: it.on_partial_dispatch == OnPartialDispatch::Abort,
            success: it.success.clone().map(|it| (it.pointer, it.equals)),
            goal: match it.complete {
                Completion::Sent => Goal::Sent,
                Completion::One | Completion::FirstSuccess => Goal::Count(1),
                Completion::AllTerminal => Goal::AllTerminal,
                Completion::AllSuccessful => Goal::AllSuccessful,
                Completion::Quorum(Quorum::Count(count)) => Goal::Count(count),
                Completion::Quorum(Quorum::Majority) => Goal::Majority,
                Completion::Quorum(Quorum::Fraction(part, whole)) => Goal::Fraction(part, whole),
            },
            counts_peers: it.count == Count::Peers,
            settles_for_partial: it.on_timeout == OnTimeout::Partial,
            records_late: it.late_results == LateResults::Record,
            retry: Retry {
                attempts: if it.request.is_some() { it.retry.attempts } else { 1 },
                timeout: it.retry.timeout.map(millis),
                first_pause: backoff.map_or(0, |it| millis(it.initial)),
                factor: backoff.map_or(1.0, |it| it.factor),
                longest_pause: backoff.map_or(0, |it| millis(it.max)),
            },
            stop: match it.cancel.as_ref().map(|it| it.mode) {
                None => Stop::Untold,
                Some(CancelMode::Advisory) => Stop::Advisory,
                Some(CancelMode::Acknowledged { timeout }) => Stop::Acknowledged(millis(timeout)),
            },
            cancels_remaining: it.remaining == Remaining::Cancel,
            reduction: match it.aggregate.clone() {
                Aggregate::Collect => Reduction::Collect,
                Aggregate::First => Reduction::First,
                Aggregate::Sum(pointer) => Reduction::Sum(pointer),
                Aggregate::Min(pointer) => Reduction::Min(pointer),
                Aggregate::Max(pointer) => Reduction::Max(pointer),
                Aggregate::Mean(pointer) => Reduction::Mean(pointer),
                Aggregate::Tally(pointer) => Reduction::Tally(pointer),
                Aggregate::Reducer(_) => Reduction::Port,
            },
            ticket_digits,
        }
    }

    pub fn is_success(&self, result: &Value) -> bool {
        self.success.as_ref().is_none_or(|(pointer, wanted)| {
            match (result.pointer(pointer), wanted) {
                (Some(Value::Number(found)), Value::Number(wanted)) => {
                    super::aggregate::compare(found, wanted).is_eq()
                }
                (found, wanted) => found == Some(wanted),
            }
        })
    }
}

impl Goal {
    /// How many votes it takes, if it is a quorum.
    pub fn quorum(self, voters: usize) -> Option<usize> {
        let quorum = match self {
            Goal::Sent | Goal::AllTerminal | Goal::AllSuccessful => return None,
            Goal::Count(count) => Quorum::Count(count),
            Goal::Majority => Quorum::Majority,
            Goal::Fraction(part, whole) => Quorum::Fraction(part, whole),
        };
        Some(quorum.of(voters).max(1))
    }
}

impl Retry {
    /// The pause after so many attempts. It multiplies, because `powi` may differ between machines.
    pub fn pause_after(&self, attempts: usize) -> Millis {
        let pause = (1..attempts).fold(self.first_pause as f64, |pause, _| pause * self.factor);
        (pause as Millis).min(self.longest_pause)
    }
}

impl Flow {
    pub fn of(pipeline: &Pipeline) -> Flow {
        let index = |name: &String| pipeline.stages.get_index_of(name);
        let edges = pipeline.stages.iter().map(|(name, stage)| Edges {
            stage: name.clone(),
            after: stage.after.iter().filter_map(index).collect(),
            on_failure_of: stage.on_failure_of.as_ref().and_then(index),
        });
        Flow(edges.collect())
    }
}

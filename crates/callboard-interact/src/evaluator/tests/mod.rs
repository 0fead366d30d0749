//! Properties of the evaluator, over random rules and random inputs. One seed replays a failure.

mod properties;
mod rules;
mod world;

use std::sync::Arc;

use serde_json::{Value, json};

use super::rules::Retry;
use super::{Admission, Candidate, Goal, Reduction, Rules, Stop, Task, Work};
use crate::Interact;
use crate::id::Secret;
use crate::json::Json;

const TIMEOUT: u64 = 10_000;

/// Each peer is asked once, and all must approve.
fn plain_rules() -> Rules {
    Rules {
        includes_sender: false,
        includes_offline: false,
        joinable_for: None,
        keeps_revoked: false,
        proceeds_undersized: false,
        anycast: None,
        is_stored: false,
        expire: None,
        aborts_unsent: false,
        success: Some(("/ok".to_owned(), json!(true))),
        goal: Goal::AllSuccessful,
        counts_peers: true,
        settles_for_partial: false,
        records_late: false,
        retry: Retry { attempts: 1, timeout: None, first_pause: 0, factor: 2.0, longest_pause: 0 },
        stop: Stop::Untold,
        cancels_remaining: false,
        reduction: Reduction::Collect,
        ticket_digits: 32,
    }
}

fn payload() -> Json {
    Json::of(&Value::Null)
}

fn roster(peers: impl IntoIterator<Item = usize>) -> Vec<Candidate> {
    let candidate = |n| Candidate { peer: format!("p{n}").into(), is_online: true };
    peers.into_iter().map(candidate).collect()
}

fn admission(secret: u128, task: Task) -> Box<Admission> {
    let (origin, secret) = (Arc::new(Interact::new("test").origin), Secret(secret));
    Box::new(Admission {
        origin,
        secret,
        timeout: TIMEOUT,
        retain: 500,
        is_durable: true,
        claim: None,
        task,
    })
}

fn interaction(rules: Rules, work: Work, peers: usize) -> Task {
    Task::Interaction { rules: Arc::new(rules), work, roster: Some(roster(0..peers)), turn: 0 }
}

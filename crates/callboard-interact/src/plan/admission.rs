//! The checks that a call passes before anything is sent.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use callboard_contract::Token;
use callboard_contract::model::{Completion, Deadline, Distribution, Members, Membership, Select};
use serde::Serialize;
use serde_json::Value;

use super::{InteractionPlan, Plans};
use crate::evaluator::{Admission, KeyClaim, Millis, Part, Task, Work, millis};
use crate::id::Secret;
use crate::json::Json;
use crate::limits::{HEADER_ROOM, MAX_BRANCHES, MAX_TEXT};
use crate::outcome::Ending;
use crate::{Interact, Origin, Why};

impl Plans {
    /// A payload must fit in a message of `max_message` bytes.
    pub async fn admit(
        &self,
        call: Interact,
        secret: Secret,
        max_message: usize,
    ) -> Result<Admission, Ending> {
        if let Some(plan) = self.interactions.get(&call.origin.name) {
            plan.admit(call, secret, max_message).await
        } else if let Some(plan) = self.pipelines.get(&call.origin.name) {
            plan.admit(call, secret, max_message)
        } else {
            Err(Ending::rejected(
                Why::UnknownName,
                format!("{:?} is not run here", call.origin.name),
            ))
        }
    }
}

impl InteractionPlan {
    async fn admit(
        &self,
        Interact { origin, payload, deadline, branches }: Interact,
        secret: Secret,
        max_message: usize,
    ) -> Result<Admission, Ending> {
        check_origin(&origin)?;
        self.check_inputs(&origin)?;
        let timeout = chosen(deadline, self.model.deadline)?;
        let payload = payload.map_err(invalid_payload)?;
        self.payload.apply(&payload).map_err(invalid_payload)?;
        let work = self.work(&payload, &branches, max_message)?;
        let claim = self.model.dedupe.as_deref().map(|pointer| {
            let key = part(&payload, pointer)?;
            Ok(KeyClaim {
                key: digest(&(&origin.name, &origin.caller, key)),
                call: digest(&(&origin.inputs, &payload, &branches)),
            })
        });
        let (claim, origin) = (claim.transpose()?, Arc::new(origin));

        let port_failed = |why| Ending::rejected(Why::Port, why);
        if !self.admits_caller(&origin).await.map_err(port_failed)? {
            return Err(Ending::rejected(Why::Unauthorized, "the policy denies this caller"));
        }
        // A gather has no dispatch to wait for.
        let roster = match self.model.audience.membership {
            Membership::Dispatch if self.request.is_some() => None,
            _ => Some(self.survey(&origin).await.map_err(port_failed)?),
        };
        let turn = match &self.model.distribute {
            Distribution::Any(any) if any.select == Select::RoundRobin => {
                self.turns.fetch_add(1, Ordering::Relaxed)
            }
            _ => 0,
        };
        let task = Task::Interaction { rules: Arc::clone(&self.rules), work, roster, turn };
        let (retain, is_durable) = (millis(self.model.retain), self.stream.is_some());
        Ok(Admission { origin, secret, timeout, retain, is_durable, claim, task })
    }

    fn check_inputs(&self, origin: &Origin) -> Result<(), Ending> {
        if let Some(stray) = origin.inputs.keys().find(|it| !self.model.inputs.contains_key(*it)) {
            return Err(invalid_input(format!("there is no input {stray:?}")));
        }
        for (name, declared) in &self.model.inputs {
            let missing = || invalid_input(format!("the input `{name}` is missing"));
            let value = origin.inputs.get(name).ok_or_else(missing)?;
            let is_peer = matches!(&self.model.audience.members,
                Members::Peer(input) if input == name);
            let filled =
                self.subjects().flat_map(|it| it.tokens()).filter_map(|token| match token {
                    Token::Parameter(it, domain) if it == "peer" => is_peer.then_some(domain),
                    Token::Parameter(it, domain) => (it == name).then_some(domain),
                    _ => None,
                });
            if let Some(domain) = filled.chain([declared]).find(|it| !it.contains(value)) {
                return Err(invalid_input(format!("the input `{name}` must be {domain}")));
            }
        }
        Ok(())
    }

    fn work(
        &self,
        payload: &Value,
        given: &[(String, String)],
        max_message: usize,
    ) -> Result<Work, Ending> {
        let Some((_, check)) = &self.request else { return self.gathered(given) };
        if !given.is_empty() {
            return Err(invalid_input("only a gather takes branches from its caller"));
        }
        let request = |value: &Value| {
            check.apply(value).map_err(invalid_payload)?;
            encoded(value, max_message)
        };
        Ok(match &self.model.distribute {
            Distribution::Any(_) => Work::Any(request(payload)?),
            Distribution::Split(pointer) => match part(payload, pointer)?.as_array() {
                Some(items) if (1..=MAX_BRANCHES).contains(&items.len()) => {
                    Work::Split(items.iter().map(request).collect::<Result<_, _>>()?)
                }
                _ => {
                    let why = format!("`{pointer}` must be an array of 1 to {MAX_BRANCHES} items");
                    return Err(invalid_payload(why));
                }
            },
            Distribution::Branches(declared) => {
                let parts = declared.iter().map(|(name, branch)| {
                    let payload = request(part(payload, &branch.payload)?)?;
                    Ok(Part {
                        name: name.as_str().into(),
                        peer: branch.peer.as_str().into(),
                        payload,
                    })
                });
                Work::Named(parts.collect::<Result<_, _>>()?)
            }
            _ => Work::Each(request(payload)?),
        })
    }

    fn gathered(&self, given: &[(String, String)]) -> Result<Work, Ending> {
        let is_one = self.model.complete == Completion::One;
        if given.len() > MAX_BRANCHES || (is_one && given.len() != 1) {
            let allowed =
                if is_one { "one branch".into() } else { format!("{MAX_BRANCHES} at most") };
            return Err(invalid_input(format!("this gather takes {allowed}")));
        }
        let nothing = Json::of(&Value::Null);
        if given.is_empty() {
            return Ok(Work::Each(nothing));
        }
        let mut names = BTreeSet::new();
        let parts = given.iter().map(|(name, peer)| {
            check_text("a branch's name", name)?;
            self.check_peer(peer).map_err(invalid_input)?;
            if !names.insert(name) {
                return Err(invalid_input(format!("the branch {name:?} is given twice")));
            }
            Ok(Part {
                name: name.as_str().into(),
                peer: peer.as_str().into(),
                payload: nothing.clone(),
            })
        });
        parts.collect::<Result<_, _>>().map(Work::Named)
    }
}

pub(super) fn check_origin(origin: &Origin) -> Result<(), Ending> {
    let texts = [
        ("the caller", &origin.caller),
        ("the cause", &origin.cause),
        ("traceparent", &origin.traceparent),
    ];
    texts
        .into_iter()
        .try_for_each(|(what, text)| text.iter().try_for_each(|it| check_text(what, it)))
}

fn check_text(what: &str, text: &str) -> Result<(), Ending> {
    if text.len() > MAX_TEXT || text.contains(char::is_control) {
        return Err(invalid_input(format!("{what} must be one line of {MAX_TEXT} bytes at most")));
    }
    Ok(())
}

pub(super) fn chosen(deadline: Option<Duration>, bounds: Deadline) -> Result<Millis, Ending> {
    let deadline = deadline.unwrap_or(bounds.default);
    if !(bounds.min..=bounds.max).contains(&deadline) {
        let [min, max] = [bounds.min, bounds.max].map(humantime::format_duration);
        return Err(invalid_input(format!("the deadline must be from {min} to {max}")));
    }
    Ok(millis(deadline))
}

pub(super) fn encoded(value: &Value, max_message: usize) -> Result<Json, Ending> {
    let (json, room) = (Json::of(value), max_message.saturating_sub(HEADER_ROOM));
    match json.as_ref().len() {
        size if size > room => Err(invalid_payload(format!("it has {size} bytes, and {room} fit"))),
        _ => Ok(json),
    }
}

pub(super) fn part<'a>(value: &'a Value, pointer: &str) -> Result<&'a Value, Ending> {
    value
        .pointer(pointer)
        .ok_or_else(|| invalid_payload(format!("there is nothing at `{pointer}`")))
}

/// Equal for equal values, whatever the order of their fields. Journals hold these.
pub(crate) fn digest(value: &impl Serialize) -> u128 {
    let mut value = serde_json::to_value(value).expect("its keys are text");
    value.sort_all_objects();
    Secret(0).derive(value.to_string().as_bytes())
}

pub(super) fn invalid_input(why: impl std::fmt::Display) -> Ending {
    Ending::rejected(Why::InvalidInput, why)
}

pub(super) fn invalid_payload(why: impl std::fmt::Display) -> Ending {
    Ending::rejected(Why::InvalidPayload, why)
}

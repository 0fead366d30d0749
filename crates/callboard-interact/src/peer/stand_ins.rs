//! Peers that answer with a contract's own examples.

use std::collections::{BTreeMap, BTreeSet};
use std::future::ready;

use callboard_cluster::bus::BusMessage;
use callboard_contract::model::{Delivery, Interaction, Members, Work};
use callboard_contract::{Contract, Subject};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{Handler, Job, JobError, Post, Serving};
use crate::limits::{MAX_JOBS, SETUP_LANES};
use crate::plan::{Check, subject_of};
use crate::{Broker, BrokerError, Operation, SetupError};

/// Stand-ins for the peers of some interactions. Dropping this stops them.
#[derive(Debug)]
#[must_use = "dropping it stops the peers"]
pub struct StandIns {
    broker: Broker,
    /// The answer for each interaction that has a result.
    answers: BTreeMap<String, Answer>,
    _serving: Vec<Serving>,
}

#[derive(Clone, Debug)]
struct Answer {
    results: Subject,
    example: Option<Value>,
}

impl Broker {
    /// Plays the `peers`, or everyone if that is empty, in these interactions and pipelines.
    ///
    /// Each answers with the first example of its result that is valid and a success, or else just
    /// valid. If there is none, it fails the branch.
    pub async fn stand_ins(
        &self,
        contract: &Contract,
        names: &[String],
        peers: &[String],
    ) -> Result<StandIns, SetupError> {
        let played = interactions(contract, names)?;
        let mut answers = BTreeMap::new();
        for &name in &played {
            answers.extend(Answer::of(contract, name)?.map(|it| (name.to_owned(), it)));
        }
        let (mut taken, mut posts) = (BTreeSet::new(), Vec::new());
        for name in played {
            let Some(duties) = contract.duties(name) else { continue };
            let is_stored = contract.interactions[name].delivery != Delivery::Core;
            let handler = answering(
                duties.senders.iter().filter_map(|it| answers.get(*it)).cloned().collect(),
            );
            let senders = duties.senders.iter().map(|it| &contract.interactions[*it]);
            // A work queue takes no wildcard beside the consumers of its fixed peers.
            let known = Some(peers.to_vec())
                .filter(|it| !it.is_empty())
                .or_else(|| fixed_peers(senders).filter(|_| is_stored));
            for peer in known.map_or(vec![None], |all| all.into_iter().map(Some).collect()) {
                if taken.insert((duties.requests.to_string(), is_stored, peer.clone())) {
                    posts.push(Post::new(
                        self.clone(),
                        contract,
                        name,
                        peer.as_deref(),
                        handler.clone(),
                    )?);
                }
            }
        }
        let starts: Vec<_> = posts.into_iter().map(|post| Serving::start(post, MAX_JOBS)).collect();
        let serving = stream::iter(starts).buffered(SETUP_LANES).try_collect().await?;
        Ok(StandIns { broker: self.clone(), answers, _serving: serving })
    }
}

impl StandIns {
    /// The interactions whose result has no valid example.
    pub fn without_example(&self) -> impl Iterator<Item = &str> {
        self.answers.iter().filter(|(_, it)| it.example.is_none()).map(|(name, _)| name.as_str())
    }

    /// Answers each branch of a gather, which sends no request for a peer to see.
    pub async fn answer(&self, gather: &Operation) -> Result<(), BrokerError> {
        let answer = gather.origin().and_then(|it| self.answers.get(&*it.name));
        let Some(example) = answer.and_then(|it| it.example.as_ref()) else { return Ok(()) };
        for reply in gather.reply_subjects() {
            self.broker.bus.publish(BusMessage::new(&reply.subject, example.to_string())).await?;
        }
        Ok(())
    }
}

impl Answer {
    fn of(contract: &Contract, name: &str) -> Result<Option<Answer>, SetupError> {
        let Interaction { result: Some(result), success, .. } = &contract.interactions[name] else {
            return Ok(None);
        };
        let (operation, messages) =
            (&contract.operations[result], &contract.channel_of(result).messages);
        let check = Check::new(&operation.payload, name)?;
        let examples = operation.messages.iter().flat_map(|key| &messages[key].examples);
        let mut valid =
            examples.filter_map(|it| it.payload.as_ref()).filter(|it| check.apply(it).is_ok());
        let succeeds = |it: &&Value| {
            success.as_ref().is_none_or(|rule| it.pointer(&rule.pointer) == Some(&rule.equals))
        };
        let example = valid.clone().find(succeeds).or_else(|| valid.next()).cloned();
        Ok(Some(Answer { results: subject_of(contract, result).clone(), example }))
    }
}

/// A request does not say which interaction sent it, but its reply subject says what to answer.
fn answering(answers: Vec<Answer>) -> Handler {
    Handler::function(move |job: Job<Value>| {
        let Some(reply) = &job.reply else { return ready(Ok(Value::Null)) };
        let answer = answers.iter().find(|it| it.results.parse(reply).is_some());
        let example = answer.and_then(|it| it.example.clone());
        ready(example.ok_or_else(|| JobError::permanent("the contract has no example of a result")))
    })
}

fn interactions<'a>(
    contract: &'a Contract,
    names: &'a [String],
) -> Result<BTreeSet<&'a str>, SetupError> {
    let mut all = BTreeSet::new();
    for name in names {
        if let Some(pipeline) = contract.pipelines.get(name) {
            all.extend(pipeline.stages.values().filter_map(|stage| match &stage.work {
                Work::Run(interaction) => Some(interaction.as_str()),
                Work::Publish(_) => None,
            }));
        } else if contract.interactions.contains_key(name) {
            all.insert(name.as_str());
        } else {
            return Err(SetupError::Undeclared {
                what: "interaction or pipeline",
                name: name.clone(),
            });
        }
    }
    Ok(all)
}

fn fixed_peers<'a>(interactions: impl Iterator<Item = &'a Interaction>) -> Option<Vec<String>> {
    let lists = interactions.map(|it| match &it.audience.members {
        Members::Peers(peers) => Some(peers.clone()),
        _ => None,
    });
    Some(lists.collect::<Option<Vec<_>>>()?.concat())
}

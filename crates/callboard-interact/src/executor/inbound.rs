//! What a coordinator reads: results, and the messages that start runs.

use std::sync::Arc;

use callboard_cluster::bus::BusMessage;
use callboard_contract::model::Checkpoint;
use futures_util::StreamExt;
use futures_util::stream::{BoxStream, SelectAll};
use tokio::sync::watch;

use super::horizon::Horizon;
use super::{Context, Event, Executor};
use crate::broker::{Consumer, Incoming, NamedStream, Read, Stored, in_order};
use crate::evaluator::{Input, KeyClaim, Name, Signal, Task};
use crate::id::{Secret, Ticket};
use crate::limits::MAX_STORED_RUNS;
use crate::outcome::Ending;
use crate::plan::{InteractionPlan, ResultRoute, digest};
use crate::{Interact, OperationId, Origin, SetupError, Why, wire};

const BATCH: usize = 1024;

#[derive(Default)]
pub(super) struct Sources {
    all: Vec<Source>,
    pub horizon: Horizon,
    /// The stored messages that start runs, which can wait where they are.
    backlogs: Messages,
    others: Messages,
}

/// Each with the index of its source.
type Messages = SelectAll<BoxStream<'static, (usize, Read)>>;

struct Source {
    filter: String,
    consumer: Option<Consumer>,
    purpose: Purpose,
}

enum Purpose {
    Results(Vec<ResultRoute>),
    Trigger(Name),
}

impl Source {
    fn is_for_results(&self) -> bool {
        matches!(self.purpose, Purpose::Results(_))
    }
}

impl Sources {
    /// One source for each filter of results, however many interactions share it.
    pub fn of(Context { plans, name, .. }: &Context) -> Result<Sources, SetupError> {
        let source = |filter: String, stream: &Option<NamedStream>, reader: &str, purpose| {
            let consumer =
                stream.as_ref().map(|it| Consumer::of_coordinator(it, reader, filter.clone()));
            Source { filter, consumer, purpose }
        };
        let mut all: Vec<Source> = Vec::new();
        for plan in plans.interactions.values() {
            let Some(route) = &plan.result else { continue };
            let filter =
                wire::filter_for(&route.subject, "coordinator", name).map_err(SetupError::Name)?;
            let new = source(filter, &plan.stream, name, Purpose::Results(vec![route.clone()]));
            match all
                .iter_mut()
                .find(|it| (&it.filter, &it.consumer) == (&new.filter, &new.consumer))
            {
                Some(Source { purpose: Purpose::Results(routes), .. }) => {
                    if routes.iter().all(|it| it.subject != route.subject) {
                        routes.push(route.clone());
                    }
                }
                _ => all.push(new),
            }
        }
        for (pipeline, plan) in &plans.pipelines {
            all.extend(plan.trigger.iter().map(|it| {
                let (filter, reader) =
                    (it.subject.filter().to_string(), format!("{name} {pipeline}"));
                source(filter, &it.stream, &reader, Purpose::Trigger(pipeline.clone()))
            }));
        }
        Ok(Sources { all, ..Sources::default() })
    }

    pub async fn listen(&mut self, Context { broker, .. }: &Context) -> Result<(), SetupError> {
        for (index, source) in self.all.iter().enumerate() {
            let is_backlog = source.consumer.is_some() && !source.is_for_results();
            let (group, batch) = if is_backlog {
                (&mut self.backlogs, MAX_STORED_RUNS)
            } else {
                (&mut self.others, BATCH)
            };
            let messages = broker.listen(&source.filter, source.consumer.as_ref(), batch).await?;
            let messages = match source.consumer.clone() {
                Some(consumer) => {
                    let wanted =
                        if is_backlog { watch::channel(0).1 } else { self.horizon.follow(index) };
                    in_order(Arc::clone(&broker.streams), consumer, messages, wanted)
                }
                None => messages.map(Read::Message).boxed(),
            };
            group.push(messages.map(move |it| (index, it)).boxed());
        }
        Ok(())
    }

    pub async fn next(&mut self, may_start_run: bool) -> Option<(usize, Read)> {
        tokio::select! {
            biased;
            Some(next) = self.others.next() => Some(next),
            Some(next) = self.backlogs.next(), if may_start_run => Some(next),
            else => None,
        }
    }
}

/// A signal from the peer to whom its ticket was issued.
struct Heard {
    id: OperationId,
    ticket: Ticket,
    peer: Name,
    signal: Signal,
    /// Set if a policy must allow it first.
    judge: Option<(Arc<InteractionPlan>, Arc<Origin>)>,
}

impl Heard {
    fn into_input(self) -> Input {
        Input::Heard { ticket: self.ticket, peer: self.peer, signal: self.signal }
    }

    /// A policy that fails has not said that the peer has left, so that fails only the attempt.
    async fn judged(mut self) -> Input {
        if let Some((plan, origin)) = &self.judge {
            match plan.allows_peer(Checkpoint::Result, &self.peer, origin).await {
                Ok(true) => {}
                Ok(false) => self.signal = Signal::Denied,
                Err(message) => self.signal = Signal::Error { message, is_transient: true },
            }
        }
        self.into_input()
    }
}

impl Executor {
    /// A backlog that started all at once would overwhelm the peers, and its runs would time out.
    pub(super) fn may_start_stored_run(&self) -> bool {
        self.evaluator.stored_runs() < MAX_STORED_RUNS
            && self.has_room()
            && !(self.log.is_full() || self.is_draining)
    }

    pub(super) fn receive(&mut self, source: usize, read: Read) {
        let Incoming { message, stored } = match read {
            Read::Message(incoming) => incoming,
            Read::Until(time) => return self.sources.horizon.advance(source, time),
        };
        match &self.sources.all[source].purpose {
            Purpose::Results(_) => return self.take_result(source, &message, stored),
            Purpose::Trigger(_) if self.is_draining => return,
            Purpose::Trigger(pipeline) => {
                // The same stored message is the same run, however often it is delivered.
                let key = stored.as_ref().map(|it| digest(&(pipeline, it.sequence, it.at)));
                self.trigger(pipeline.clone(), &message, key.map(|key| KeyClaim { key, call: 0 }));
            }
        }
        self.log.acknowledge(stored);
    }

    fn take_result(&mut self, source: usize, message: &BusMessage, stored: Option<Stored>) {
        let stored_at = stored.as_ref().map(|it| it.at);
        if let Some(at) = stored_at {
            self.sources.horizon.advance(source, at.min(self.now).saturating_sub(1));
            self.pass_time();
        }
        let Some(heard) = self.hear(source, message) else { return self.log.acknowledge(stored) };
        let (id, since) = (heard.id, stored_at.unwrap_or(0));
        if heard.judge.is_none() {
            self.feed_since(since, id, heard.into_input());
            return self.log.acknowledge(stored);
        }
        let (ticket, peer) = (heard.ticket, heard.peer.clone());
        self.feed_since(since, id, Input::Heard { ticket, peer, signal: Signal::Arrived });
        self.unjudged += 1;
        stored_at.into_iter().for_each(|at| self.sources.horizon.hold(at));
        self.spawn(async move |_| Some(Event::Judged(id, heard.judged().await, stored)));
    }

    pub(super) fn take_judged(&mut self, id: OperationId, input: Input, stored: Option<Stored>) {
        self.feed(id, input);
        self.unjudged -= 1;
        stored.iter().for_each(|it| self.sources.horizon.release(it.at));
        self.log.acknowledge(stored);
    }

    fn hear(&self, source: usize, message: &BusMessage) -> Option<Heard> {
        let Purpose::Results(routes) = &self.sources.all[source].purpose else { return None };
        routes.iter().find_map(|route| self.hear_on(route, message))
    }

    fn hear_on(&self, route: &ResultRoute, message: &BusMessage) -> Option<Heard> {
        let (ticket, peer) = route.parse(&message.subject)?;
        let (id, record, peer) = self.evaluator.issuer(ticket, peer)?;
        let plan = self.context.plans.interactions.get(&record.origin.name)?;
        let signal =
            plan.result.as_ref().filter(|it| it.subject == route.subject)?.signal(message)?;
        let is_judged = matches!(signal, Signal::Result(_)) && plan.asks_at(Checkpoint::Result);
        let judge = is_judged.then(|| (Arc::clone(plan), Arc::clone(&record.origin)));
        Some(Heard { id, ticket, peer: peer.clone(), signal, judge })
    }

    fn trigger(&mut self, pipeline: Name, message: &BusMessage, claim: Option<KeyClaim>) {
        let Context { broker, plans, .. } = &*self.context;
        let plan = &plans.pipelines[&pipeline];
        let Some(topic) =
            plan.trigger.as_ref().filter(|it| it.subject.parse(&message.subject).is_some())
        else {
            return;
        };
        let header = |name| wire::header(message, name).map(crate::json::one_line);
        let mut call =
            Interact { payload: topic.check.read(&message.payload), ..Interact::new(&pipeline) };
        (call.origin.cause, call.origin.traceparent) =
            (header(wire::OPERATION), header(wire::TRACEPARENT));
        let (id, origin) = (OperationId(broker.random.next()), call.origin.clone());
        let admission = plan.admit(call, Secret(broker.random.next()), broker.bus.max_payload());
        let admitted = admission.and_then(|mut admission| {
            admission.claim = claim;
            if let Task::Pipeline { is_patient, lane, .. } = &mut admission.task {
                *is_patient = lane.is_some();
            }
            self.admit(id, admission, self.has_room())
        });
        if let Err(rejection) = admitted {
            let Ending { reason, detail, .. } = &rejection;
            let reason = reason.as_ref().map(Why::to_string);
            tracing::warn!(%pipeline, ?reason, ?detail, "a message started no run");
            self.observe(&origin, &rejection.of(id), None);
        }
    }
}

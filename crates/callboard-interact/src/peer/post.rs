//! One request, from its arrival to its answer.

use std::collections::BTreeSet;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use callboard_behavior::DEFAULT_TIMEOUT;
use callboard_cluster::bus::BusMessage;
use callboard_contract::model::Delivery;
use callboard_contract::{Contract, Subject};
use callboard_runtime::Traced;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Handler, Job, JobError, Withdrawn};
use crate::broker::{Consumer, Incoming, NamedStream, Stored};
use crate::evaluator::{Millis, millis};
use crate::limits::BROKER_PAUSE;
use crate::plan::{Check, unrunnable};
use crate::{Broker, BrokerError, SetupError, json, wire};

/// One peer's place on one channel of requests.
pub(super) struct Post {
    pub broker: Broker,
    pub filter: String,
    pub cancel_filters: BTreeSet<String>,
    pub stream: Option<NamedStream>,
    subject: Subject,
    handler: Handler,
    /// The request's schema, and the handler port's `input` and `output`.
    inputs: Vec<Check>,
    output: Option<Check>,
    renew: Option<Duration>,
    expire: Option<Millis>,
}

enum Ended {
    Done(Result<Value, JobError>),
    Stopped,
}

pub(super) fn identity(message: &BusMessage) -> Option<Withdrawn> {
    let header = |name| wire::header(message, name);
    let (operation, branch) = (header(wire::OPERATION)?.into(), header(wire::BRANCH)?.into());
    Some(Withdrawn { operation, branch, attempt: header(wire::ATTEMPT)?.parse().ok()? })
}

fn reply_of(message: &BusMessage) -> Option<&str> {
    wire::header(message, wire::REPLY).or(message.reply.as_deref())
}

fn deadline(message: &BusMessage) -> Option<Millis> {
    wire::header(message, wire::DEADLINE)?.parse().ok()
}

impl Post {
    /// With no `peer`, it stands in for them all.
    pub fn new(
        broker: Broker,
        contract: &Contract,
        name: &str,
        peer: Option<&str>,
        handler: Handler,
    ) -> Result<Post, SetupError> {
        let undeclared = || SetupError::Undeclared { what: "interaction", name: name.to_owned() };
        let served = contract.interactions.get(name).ok_or_else(undeclared)?;
        let request =
            served.request.as_ref().ok_or_else(|| unrunnable(name, "it sends no request"))?;
        let duties = contract.duties(name).expect("it sends requests");
        let own = |it: &Subject| match peer {
            Some(peer) => wire::filter_for(it, "peer", peer).map_err(SetupError::Name),
            None => Ok(it.filter().to_string()),
        };
        let port = served.handler.as_ref().map(|it| &contract.ports[it]);
        let schemas =
            [&contract.operations[request].payload].into_iter().chain(port.map(|it| &it.input));
        Ok(Post {
            filter: own(duties.requests)?,
            cancel_filters: duties.cancellations.into_iter().map(own).collect::<Result<_, _>>()?,
            stream: match &served.delivery {
                Delivery::Stream { stream, .. } => Some(NamedStream::of(contract, stream)),
                Delivery::Core => None,
            },
            inputs: schemas.map(|it| Check::new(it, name)).collect::<Result<_, _>>()?,
            output: port.map(|it| Check::new(&it.output, name)).transpose()?,
            renew: duties.renew,
            expire: duties.expire.map(millis),
            subject: duties.requests.clone(),
            broker,
            handler,
        })
    }

    pub fn consumer(&self) -> Option<Consumer> {
        self.stream.as_ref().map(|stream| Consumer::of_peer(stream, self.filter.clone()))
    }

    pub async fn attend(&self, request: Incoming, cancellation: CancellationToken) {
        let Incoming { message, stored } = request;
        let reply = reply_of(&message);
        let receipt = stored.as_ref().and_then(|it| it.receipt.as_deref());
        let is_settled = if stored.as_ref().is_some_and(|it| self.is_stale(&message, it)) {
            true
        } else {
            let settling = async {
                let ended = self.work(&message, cancellation).await;
                self.answer(ended, reply, deadline(&message)).await
            };
            tokio::select! {
                biased;
                is_settled = settling => is_settled,
                () = self.renew_claim(reply) => false,
                () = self.keep_from_redelivery(receipt) => false,
            }
        };
        if let Some(receipt) = receipt.filter(|_| is_settled) {
            self.broker.streams.acknowledge(receipt.to_owned()).await;
        }
    }

    /// A one-way request's deadline was for storing it, so only its expiry counts.
    fn is_stale(&self, message: &BusMessage, stored: &Stored) -> bool {
        let deadline = wire::header(message, wire::REPLY).and(deadline(message));
        let expiry = self.expire.map(|expire| stored.at.saturating_add(expire));
        deadline.into_iter().chain(expiry).any(|end| end <= self.broker.clock.now())
    }

    async fn renew_claim(&self, reply: Option<&str>) {
        let Some(reply) = reply else { return pending().await };
        // A stored request has been waiting, with its expiry or its claim running.
        let mut is_due = self.stream.is_some() && (self.renew.is_some() || self.expire.is_some());
        loop {
            if std::mem::replace(&mut is_due, true) {
                _ = self.broker.bus.publish(progress(reply, wire::WORKING)).await;
            }
            let Some(renew) = self.renew else { return pending().await };
            tokio::time::sleep(renew).await;
        }
    }

    async fn keep_from_redelivery(&self, receipt: Option<&str>) {
        let Some((receipt, stream)) = receipt.zip(self.stream.as_ref()) else {
            return pending().await;
        };
        loop {
            tokio::time::sleep(stream.model.ack_wait / 3).await;
            self.broker.streams.extend(receipt.to_owned()).await;
        }
    }

    fn job(
        &self,
        message: &BusMessage,
        cancellation: CancellationToken,
    ) -> Result<Job<Value>, String> {
        let parameters =
            self.subject.parse(&message.subject).ok_or("its subject is not the channel's")?;
        let payload = json::parse(&message.payload)?;
        self.inputs.iter().try_for_each(|check| check.apply(&payload))?;
        let header = |name| wire::header(message, name).map(str::to_owned);
        let mut job = Job {
            deadline: deadline(message),
            parameters: parameters.into_iter().map(|(name, it)| (name.into(), it.into())).collect(),
            cause: header(wire::CAUSE),
            traceparent: header(wire::TRACEPARENT),
            cancellation,
            reply: reply_of(message).map(str::to_owned),
            ..Job::new(payload)
        };
        if let Some(Withdrawn { operation, branch, attempt }) = identity(message) {
            (job.operation, job.branch, job.attempt) = (operation, branch, attempt);
        }
        Ok(job)
    }

    async fn work(&self, message: &BusMessage, cancellation: CancellationToken) -> Ended {
        let job = match self.job(message, cancellation.clone()) {
            _ if cancellation.is_cancelled() => return Ended::Stopped,
            Ok(job) => job,
            Err(why) => {
                return Ended::Done(Err(JobError::permanent(format!("invalid request: {why}"))));
            }
        };
        let left = job.deadline.unwrap_or(0).saturating_sub(self.broker.clock.now());
        let patience = Duration::from_millis(left).max(DEFAULT_TIMEOUT);
        let trace = job.traceparent.as_deref().and_then(|text| text.parse().ok());
        let mut working = pin!(Traced::new(trace, self.handler.run(job, patience)));
        let mut done = cancellation.run_until_cancelled(&mut working).await;
        if done.is_none() {
            if let Some((tell, job)) = self.handler.notice.as_ref().zip(identity(message)) {
                tell(job).await;
            }
            if !self.handler.stops_when_dropped {
                done = Some(working.await);
            }
        }
        match done {
            Some(done) if done.is_ok() || !cancellation.is_cancelled() => Ended::Done(done),
            _ => Ended::Stopped,
        }
    }

    /// Returns whether a stored request is dealt with, and need not be delivered again.
    async fn answer(&self, ended: Ended, reply: Option<&str>, deadline: Option<Millis>) -> bool {
        let answer = match (ended, reply) {
            (Ended::Done(Err(error)), None) => {
                let why = json::one_line(&error.to_string());
                tracing::warn!(filter = %self.filter, why, "a one-way job failed");
                return !error.is_transient();
            }
            (_, None) => return true,
            (Ended::Stopped, Some(reply)) => progress(reply, wire::STOPPED),
            (Ended::Done(done), Some(reply)) => match done.and_then(|it| self.encoded(&it)) {
                Ok(result) => BusMessage::new(reply, result),
                Err(error) => failure(reply, &error),
            },
        };
        let Some(stream) = &self.stream else {
            return self.broker.bus.publish(answer).await.is_ok();
        };
        loop {
            match self.broker.streams.store(&stream.name, answer.clone()).await {
                Ok(()) => return true,
                Err(BrokerError::Unavailable(_)) if Some(self.broker.clock.now()) < deadline => {
                    tokio::time::sleep(BROKER_PAUSE).await;
                }
                Err(error) => {
                    tracing::warn!(filter = %self.filter, %error, "a result was not stored");
                    return false;
                }
            }
        }
    }

    fn encoded(&self, result: &Value) -> Result<Vec<u8>, JobError> {
        let invalid = |why| JobError::permanent(format!("invalid result: {why}"));
        self.output.iter().try_for_each(|check| check.apply(result)).map_err(invalid)?;
        let bytes = serde_json::to_vec(result)?;
        match bytes.len() <= self.broker.bus.max_payload() {
            true => Ok(bytes),
            false => Err(invalid("it is larger than a message may be".to_owned())),
        }
    }
}

fn progress(reply: &str, kind: &str) -> BusMessage {
    let mut message = BusMessage::new(reply, "");
    wire::set(&mut message, wire::PROGRESS, kind);
    message
}

fn failure(reply: &str, error: &JobError) -> BusMessage {
    let mut message = BusMessage::new(reply, "");
    wire::set(&mut message, wire::ERROR, json::one_line(&error.message));
    wire::set(&mut message, wire::ERROR_CODE, error.code.to_string());
    message
}

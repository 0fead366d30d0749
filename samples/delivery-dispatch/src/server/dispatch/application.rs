//! Decides a delivery's candidate, deadline, attempt and terminal status.

use std::time::Duration;

use callboard::prelude::*;

use super::infrastructure::Services;
use crate::shared::configuration::{Candidates, Courier, RETENTION};
use crate::shared::contracts::{
    Admission, AdmitDeliveryReq, AssignDeliveryMsg, CourierUnavailableMsg, DeliveryStatus,
    DeliveryStatusChangedReq, Name, OfferDeliveryMsg, OfferDeliveryResultMsg,
};
use crate::shared::evidence::{AttemptRecord, Outcome};
use crate::shared::markers::Marker;

/// The one owner of a delivery.
#[derive(Debug)]
pub struct DispatchWorker {
    delivery: AssignDeliveryMsg,
    candidates: Candidates,
    offer_deadline: Duration,
    /// The attempt that waits for a decision. Attempt `n` goes to the `n`th candidate.
    open_attempt: Option<i32>,
}

/// The task that makes a step known: evidence first, then each status in order, then a marker.
///
/// Mail is held until it is done, so the next step cannot overtake it.
#[derive(Debug, Default, PartialEq)]
pub struct Publish {
    /// For the evidence store.
    pub attempts: Vec<AttemptRecord>,
    /// For Tracking.
    pub statuses: Vec<DeliveryStatusChangedReq>,
    /// For the runner.
    pub marker: Option<Marker>,
}

/// What follows once a step is known.
#[derive(Debug, PartialEq)]
pub enum Then {
    /// Send this offer, and start its deadline.
    Offer(OfferDeliveryMsg),
    /// Stay for a while, to tell repeated requests and late decisions for what they are.
    Retire,
    /// Nothing.
    Wait,
}

/// The worker's one timer.
#[derive(Debug, PartialEq)]
pub enum Alarm {
    /// This attempt's deadline.
    OfferExpires(i32),
    /// The end of the finished delivery's retention.
    Forget,
}

/// Each alarm replaces the one before.
const ALARM: u64 = 0;

/// What a [`DispatchWorker`] does.
#[effects]
#[expect(missing_docs, reason = "each variant holds its own description")]
pub enum DispatchEffect {
    Publish(Run<Publish, Then>),
    Offer(RemoteTell<Id<Courier>, OfferDeliveryMsg>),
    Alarm(Timer<Alarm>),
    Reply(Reply<AdmitDeliveryReq>),
}

#[behavior(effects = DispatchEffect, resources = Services)]
impl DispatchWorker {
    #[on_start]
    fn start(&mut self, At(now, _): At<Addr<Mail<Self>>>) -> Acted<Self> {
        self.offer(1, now, Publish::default())
    }

    /// A delivery is not replicated, so it ends with its node, and its customer is told so.
    #[on_stop]
    fn stop(&mut self, At(now, ()): At<()>) -> Acted<Self> {
        let Some(attempt) = self.open_attempt.take() else { return Ok(Actions::cont()) };
        let mut step = Publish::default();
        step.attempts.extend(self.record(attempt, Outcome::Expired));
        let failed = self.status(DeliveryStatus::Failed, attempt, now);
        step.statuses.push(DeliveryStatusChangedReq { courier_id: None, ..failed });
        send(step.start().carrying(Then::Wait))
    }

    fn admit(&mut self, call: Call<AdmitDeliveryReq>) -> Acted<Self> {
        let is_repeat = call.0 == self.delivery;
        send(call.reply(if is_repeat { Admission::Admitted } else { Admission::Conflict }))
    }

    fn decided(&mut self, At(now, result): At<OfferDeliveryResultMsg>) -> Acted<Self> {
        let OfferDeliveryResultMsg { delivery_id, courier_id, attempt, accepted, .. } = result;
        let is_open =
            self.open_attempt == Some(attempt) && self.courier(attempt) == Some(&courier_id);
        if !is_open {
            let (delivery, courier) = (delivery_id.clone(), courier_id.clone());
            let stale = Publish {
                attempts: vec![AttemptRecord {
                    delivery_id,
                    attempt,
                    courier_id,
                    outcome: Outcome::Stale,
                }],
                statuses: Vec::new(),
                marker: Some(Marker::StaleDecision { delivery, courier, attempt }),
            };
            return send(stale.start().carrying(Then::Wait));
        }
        self.close(attempt, if accepted { Outcome::Accepted } else { Outcome::Rejected }, now)
    }

    fn not_shown(&mut self, At(now, message): At<CourierUnavailableMsg>) -> Acted<Self> {
        self.close(message.attempt, Outcome::Unavailable, now)
    }

    fn not_sent(
        &mut self,
        At(now, offer): At<Bounced<OfferDeliveryMsg, Id<Courier>>>,
    ) -> Acted<Self> {
        self.close(offer.message.attempt, Outcome::Unavailable, now)
    }

    fn alarm(&mut self, At(now, Fired(alarm)): At<Fired<Alarm>>) -> Acted<Self> {
        match alarm {
            Alarm::OfferExpires(attempt) => self.close(attempt, Outcome::Expired, now),
            Alarm::Forget => Ok(Actions::finish()),
        }
    }

    fn published(&mut self, Done(published, then): Done<Publish, Then>) -> Acted<Self> {
        published?;
        match then {
            Then::Offer(offer) => {
                let deadline =
                    Timer::labelled(ALARM, self.offer_deadline, Alarm::OfferExpires(offer.attempt));
                Ok(Actions::cont()
                    .with_send(deadline)
                    .with_send(Courier::id(&offer.courier_id).tell(offer)))
            }
            Then::Retire => send(Timer::labelled(ALARM, RETENTION, Alarm::Forget)),
            Then::Wait => Ok(Actions::cont()),
        }
    }
}

impl DispatchWorker {
    /// A worker that will offer `delivery` to each of `candidates` for up to `offer_deadline`.
    pub fn new(
        delivery: AssignDeliveryMsg,
        candidates: Candidates,
        offer_deadline: Duration,
    ) -> Self {
        DispatchWorker { delivery, candidates, offer_deadline, open_attempt: None }
    }

    /// Ends `attempt` with `outcome`, unless something else has ended it first.
    fn close(&mut self, attempt: i32, outcome: Outcome, now: Time) -> Acted<Self> {
        if self.open_attempt.take_if(|open| *open == attempt).is_none() {
            return Ok(Actions::cont());
        }
        let mut step = Publish::default();
        step.attempts.extend(self.record(attempt, outcome));
        if outcome != Outcome::Accepted {
            return self.offer(attempt + 1, now, step);
        }
        // The sample has no real courier on the road, so the rest follows at once.
        let rest = [DeliveryStatus::Accepted, DeliveryStatus::PickedUp, DeliveryStatus::Delivered];
        step.statuses.extend(rest.map(|status| self.status(status, attempt, now)));
        send(step.start().carrying(Then::Retire))
    }

    /// Opens `attempt`, or fails the delivery if no candidate is left for it.
    fn offer(&mut self, attempt: i32, now: Time, mut step: Publish) -> Acted<Self> {
        let Some(courier) = self.courier(attempt) else {
            step.statuses.push(self.status(DeliveryStatus::Failed, attempt, now));
            step.marker = Some(Marker::CandidatesExhausted(self.delivery.delivery_id.clone()));
            return send(step.start().carrying(Then::Retire));
        };
        let offer = OfferDeliveryMsg {
            delivery_id: self.delivery.delivery_id.clone(),
            courier_id: courier.clone(),
            attempt,
            pickup_address: self.delivery.pickup_address.clone(),
            dropoff_address: self.delivery.dropoff_address.clone(),
        };
        let status =
            if attempt == 1 { DeliveryStatus::Assigned } else { DeliveryStatus::Reassigned };
        step.attempts.extend(self.record(attempt, Outcome::Offered));
        step.statuses.push(self.status(status, attempt, now));
        self.open_attempt = Some(attempt);
        send(step.start().carrying(Then::Offer(offer)))
    }

    fn courier(&self, attempt: i32) -> Option<&Name> {
        self.candidates.get(usize::try_from(attempt).ok()?.checked_sub(1)?)
    }

    fn record(&self, attempt: i32, outcome: Outcome) -> Option<AttemptRecord> {
        let (delivery_id, courier_id) =
            (self.delivery.delivery_id.clone(), self.courier(attempt)?.clone());
        Some(AttemptRecord { delivery_id, attempt, courier_id, outcome })
    }

    fn status(&self, status: DeliveryStatus, attempt: i32, now: Time) -> DeliveryStatusChangedReq {
        DeliveryStatusChangedReq {
            delivery_id: self.delivery.delivery_id.clone(),
            customer_id: self.delivery.customer_id.clone(),
            status,
            courier_id: self.courier(attempt).cloned(),
            occurred_at_unix_ms: now.unix_millis(),
        }
    }
}

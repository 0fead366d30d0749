//! A customer's subscriptions, and the statuses that wait for a subscription or a session.

use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::time::Duration;

use callboard::Abandon;
use callboard::prelude::*;

use crate::shared::configuration::MAX_PER_ACTOR;
use crate::shared::contracts::{
    DeliveryStatus, DeliveryStatusNotify, DeliveryStatusUpdatedMsg, FlushReq, FollowDeliveryReq,
    Name,
};
use crate::shared::markers::{Log, Marker};

/// A backlog is pushed this many deliveries at a time. All at once, it could overflow the
/// connection's queue, and would be lost with it.
const CATCH_UP_BATCH: usize = 100;
const CATCH_UP_PAUSE: Duration = Duration::from_millis(100);
/// The label of the one [`CatchUp`] timer.
const CATCH_UP: u64 = 0;

/// One customer, whether or not it is connected.
pub struct CustomerActor {
    idle_time: Duration,
    connected: bool,
    deliveries: BTreeMap<Name, Followed>,
    /// The deliveries with no subscription, oldest first, which are the first to make room.
    unsubscribed: BTreeMap<u64, Name>,
    last_number: u64,
}

struct Followed {
    /// Its place in `unsubscribed`, and the label of its timer.
    number: u64,
    kept: Vec<DeliveryStatusNotify>,
    latest: Option<DeliveryStatusNotify>,
}

/// The timer that ends a delivery's idle time.
#[derive(Debug, PartialEq)]
pub struct Forget(Name);

/// The timer that goes on with the backlog, from this delivery.
#[derive(Debug, PartialEq)]
pub struct CatchUp(Name);

/// What a [`CustomerActor`] does.
#[effects]
#[expect(missing_docs, reason = "each variant holds its own description")]
pub enum CustomerEffect {
    Status(Push<DeliveryStatusNotify>),
    GiveUp(Abandon<DeliveryStatusNotify>),
    Reply(Reply<FollowDeliveryReq>),
    Flushed(Reply<FlushReq>),
    Forget(Timer<Forget>),
    CatchUp(Timer<CatchUp>),
    Log(Exec<Marker>),
}

type Effects = Actions<CustomerEffect>;

#[behavior(effects = CustomerEffect, resources = Log)]
impl CustomerActor {
    fn bound(&mut self, _: Bound) -> Acted<Self> {
        self.connected = true;
        Ok(self.push_backlog(..))
    }

    fn catch_up(&mut self, Fired(CatchUp(next)): Fired<CatchUp>) -> Acted<Self> {
        Ok(self.push_backlog(next..))
    }

    fn disconnected(&mut self, _: Disconnected) -> Acted<Self> {
        self.connected = false;
        send(Timer::<CatchUp>::Cancel(CATCH_UP))
    }

    fn follow(&mut self, call: Call<FollowDeliveryReq>) -> Acted<Self> {
        let (delivery, mut effects) = (call.delivery_id.clone(), Actions::cont());
        let number = self.touch(&delivery, &mut effects).map(|followed| followed.number);
        number.inspect(|number| drop(self.unsubscribed.remove(number)));
        effects.push(call.reply(number.is_some()));
        self.push_kept(&delivery, &mut effects);
        Ok(effects)
    }

    fn updated(&mut self, update: DeliveryStatusUpdatedMsg) -> Acted<Self> {
        let DeliveryStatusUpdatedMsg {
            delivery_id, status, courier_id, occurred_at_unix_ms, ..
        } = update;
        let (delivery, mut effects) = (delivery_id.clone(), Actions::cont());
        let notify = DeliveryStatusNotify { delivery_id, status, courier_id, occurred_at_unix_ms };
        match self.touch(&delivery, &mut effects) {
            // Dispatch tries a status again if a Tracking node dies before it answers.
            Some(followed) if followed.latest.as_ref() == Some(&notify) => {}
            Some(followed) => followed.kept.push(followed.latest.insert(notify).clone()),
            None => effects.push(Abandon(notify)),
        }
        self.push_kept(&delivery, &mut effects);
        Ok(effects)
    }

    fn flush(&mut self, call: Call<FlushReq>) -> Acted<Self> {
        send(call.reply(()))
    }

    fn forget(&mut self, Fired(Forget(delivery)): Fired<Forget>) {
        if let Some(followed) = self.deliveries.remove(&delivery) {
            self.unsubscribed.remove(&followed.number);
        }
    }

    /// What was kept ends with this node, and is counted.
    #[on_stop]
    fn stop(&mut self) -> Acted<Self> {
        let kept = std::mem::take(&mut self.deliveries).into_values().flat_map(|it| it.kept);
        Ok(Actions::cont().with_sends(kept.map(Abandon)))
    }
}

impl CustomerActor {
    /// A customer that forgets a delivery after `idle_time` with no news of it.
    pub fn new(idle_time: Duration) -> Self {
        let (deliveries, unsubscribed) = (BTreeMap::new(), BTreeMap::new());
        CustomerActor { idle_time, connected: false, deliveries, unsubscribed, last_number: 0 }
    }

    /// Finds or adds a delivery, and restarts its idle time. Fails if subscriptions fill the table.
    fn touch(&mut self, delivery: &Name, effects: &mut Effects) -> Option<&mut Followed> {
        if self.deliveries.len() >= MAX_PER_ACTOR && !self.deliveries.contains_key(delivery) {
            let (number, oldest) = self.unsubscribed.pop_first()?;
            let kept = self.deliveries.remove(&oldest)?.kept;
            effects.push(Timer::<Forget>::Cancel(number));
            kept.into_iter().for_each(|notify| effects.push(Abandon(notify)));
        }
        let followed = self.deliveries.entry(delivery.clone()).or_insert_with(|| {
            self.last_number += 1;
            self.unsubscribed.insert(self.last_number, delivery.clone());
            Followed { number: self.last_number, kept: Vec::new(), latest: None }
        });
        effects.push(Timer::labelled(followed.number, self.idle_time, Forget(delivery.clone())));
        Some(followed)
    }

    fn push_backlog(&mut self, deliveries: impl RangeBounds<Name>) -> Effects {
        let mut waiting = self.deliveries.range(deliveries).filter(|(_, it)| self.is_due(it));
        let batch: Vec<_> = waiting.by_ref().take(CATCH_UP_BATCH).map(|it| it.0.clone()).collect();
        let rest = waiting.next().map(|(next, _)| CatchUp(next.clone()));
        let mut effects = Actions::cont()
            .with_sends(rest.map(|rest| Timer::labelled(CATCH_UP, CATCH_UP_PAUSE, rest)));
        batch.iter().for_each(|delivery| self.push_kept(delivery, &mut effects));
        effects
    }

    fn is_due(&self, followed: &Followed) -> bool {
        !followed.kept.is_empty() && !self.unsubscribed.contains_key(&followed.number)
    }

    /// Pushes what is kept of a delivery, if it has a subscription and there is a session.
    fn push_kept(&mut self, delivery: &Name, effects: &mut Effects) {
        let Some(followed) = self.deliveries.get_mut(delivery) else { return };
        if !self.connected || self.unsubscribed.contains_key(&followed.number) {
            return;
        }
        let kept = std::mem::take(&mut followed.kept);
        if kept.last().is_some_and(|last| last.status.is_terminal()) {
            effects.push(Timer::<Forget>::Cancel(followed.number));
            self.deliveries.remove(delivery);
        }
        for notify in kept {
            let delivered = notify.status == DeliveryStatus::Delivered;
            effects.push(Push(notify));
            if delivered {
                effects.push(Marker::PushedDelivered(delivery.clone()).exec());
            }
        }
    }
}

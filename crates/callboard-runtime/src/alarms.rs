//! Wakes actors at their deadlines. Each actor keeps its own timers, and at most one alarm here.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;

use callboard_behavior::ActorId;
use futures_util::future::select;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::cell::AnyCell;
use crate::lock::Lock;
use crate::signal::Notice;

#[derive(Default)]
pub(crate) struct Alarms {
    set: Lock<BTreeMap<(Instant, ActorId), Arc<dyn AnyCell>>>,
    earlier: Notify,
}

impl Alarms {
    /// Moves an actor's alarm.
    pub(crate) fn reset(&self, actor: &dyn AnyCell, from: Option<Instant>, to: Option<Instant>) {
        let mut set = self.set.lock();
        let first = set.first_key_value().map(|((at, _), _)| *at);
        if let Some(from) = from {
            set.remove(&(from, actor.id()));
        }
        let Some(to) = to else { return };
        set.insert((to, actor.id()), actor.retain());
        drop(set);
        if first.is_none_or(|first| to < first) {
            self.earlier.notify_one();
        }
    }

    /// Rings alarms for as long as it is polled.
    pub(crate) async fn ring(&self) {
        loop {
            match self.take_due(Instant::now()) {
                Ok((at, actor)) => {
                    actor.notify(Notice::Alarm(at));
                    tokio::task::coop::consume_budget().await;
                }
                Err(Some(next)) => {
                    select(pin!(tokio::time::sleep_until(next)), pin!(self.earlier.notified()))
                        .await;
                }
                Err(None) => self.earlier.notified().await,
            }
        }
    }

    /// An alarm that is due, or else the time of the next one.
    fn take_due(&self, now: Instant) -> Result<(Instant, Arc<dyn AnyCell>), Option<Instant>> {
        let mut set = self.set.lock();
        let first = set.first_entry().ok_or(None)?;
        let at = first.key().0;
        if at <= now { Ok((at, first.remove())) } else { Err(Some(at)) }
    }
}

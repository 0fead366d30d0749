//! What has come from the gateway and has yet to be taken.

use std::collections::BTreeMap;

use callboard_cluster::Message;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, oneshot};

use super::ConnectorError;
use crate::wire;

const MAX_UNREAD_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Received {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    /// Bodies by type, and then by order of arrival.
    unread: BTreeMap<String, BTreeMap<u64, String>>,
    unread_bytes: usize,
    arrivals: u64,
    /// Who waits for the type and body of each reply.
    requests: BTreeMap<u64, oneshot::Sender<(String, String)>>,
    end: Option<ConnectorError>,
}

impl State {
    fn remove(&mut self, name: &str, arrival: u64) {
        let body = self.unread.get_mut(name).and_then(|bodies| bodies.remove(&arrival));
        self.unread_bytes -= body.map_or(0, |body| cost(name, &body));
    }
}

fn cost(name: &str, body: &str) -> usize {
    name.len() + body.len() + 64
}

impl Received {
    pub(super) fn take(&self, text: &str) -> Result<(), ConnectorError> {
        let (re, frame) = wire::read(text, "re");
        let frame = frame.map_err(|error| ConnectorError::Malformed(error.message))?;
        let mut state = self.state.lock();
        if let Some(re) = re {
            // A reply that comes after its request has timed out is dropped.
            let waiting = re.as_u64().and_then(|id| state.requests.remove(&id));
            let _ = waiting.map(|waiting| waiting.send((frame.name, frame.body.to_owned())));
            return Ok(());
        }
        if state.unread_bytes + cost(&frame.name, frame.body) > MAX_UNREAD_BYTES {
            return Err(ConnectorError::Overflow);
        }
        state.unread_bytes += cost(&frame.name, frame.body);
        state.arrivals += 1;
        let arrival = state.arrivals;
        state.unread.entry(frame.name).or_default().insert(arrival, frame.body.to_owned());
        self.changed.notify_waiters();
        Ok(())
    }

    pub(super) fn finish(&self, why: ConnectorError) {
        let mut state = self.state.lock();
        state.end.get_or_insert(why);
        state.requests.clear();
        self.changed.notify_waiters();
    }

    pub(super) fn unread(&self) -> usize {
        self.state.lock().unread.values().map(BTreeMap::len).sum()
    }

    /// Registers now, so that a quick reply is not missed. Dropping the future undoes that.
    pub(super) fn expect_reply<R: Message>(
        &self,
        id: u64,
    ) -> impl Future<Output = Result<R, ConnectorError>> {
        let (sender, reply) = oneshot::channel();
        let mut state = self.state.lock();
        if state.end.is_none() {
            state.requests.insert(id, sender);
        }
        let registered = Registered(self, id);
        async move {
            let Ok((name, body)) = reply.await else { return Err(registered.0.end().await) };
            drop(registered);
            match name.as_str() {
                wire::ERROR => Err(ConnectorError::Refused(decode(&body)?)),
                name if name == R::NAME => decode(&body),
                name => {
                    Err(ConnectorError::Malformed(format!("expected {}, got {name:?}", R::NAME)))
                }
            }
        }
    }

    /// A push that has come is given out even after the connection has ended.
    pub(super) async fn push<M: Message>(
        &self,
        wanted: impl Fn(&M) -> bool,
    ) -> Result<M, ConnectorError> {
        let mut unseen = 0;
        self.until(|state| {
            let mut bodies =
                state.unread.get(M::NAME).into_iter().flat_map(|it| it.range(unseen..));
            let found = bodies.find_map(|(arrival, body)| {
                Some((
                    *arrival,
                    decode(body).map(|push| wanted(&push).then_some(push)).transpose()?,
                ))
            });
            unseen = state.arrivals + 1;
            if let Some((arrival, push)) = found {
                state.remove(M::NAME, arrival);
                return Some(push);
            }
            if let Some((&arrival, body)) =
                state.unread.get(wire::ERROR).and_then(|it| it.first_key_value())
            {
                let refusal = decode(body).and_then(|error| Err(ConnectorError::Refused(error)));
                state.remove(wire::ERROR, arrival);
                return Some(refusal);
            }
            state.end.clone().map(Err)
        })
        .await
    }

    pub(super) async fn end(&self) -> ConnectorError {
        self.until(|state| state.end.clone()).await
    }

    async fn until<T>(&self, mut ready: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(value) = ready(&mut self.state.lock()) {
                return value;
            }
            changed.await;
        }
    }
}

struct Registered<'a>(&'a Received, u64);

impl Drop for Registered<'_> {
    fn drop(&mut self) {
        self.0.state.lock().requests.remove(&self.1);
    }
}

fn decode<T: DeserializeOwned>(body: &str) -> Result<T, ConnectorError> {
    wire::decode_any(body).map_err(|error| ConnectorError::Malformed(error.message))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde::{Deserialize, Serialize};

    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Count {
        n: u8,
    }

    impl Message for Count {
        const NAME: &str = "Count";
    }

    #[test]
    fn the_names_of_unread_pushes_count_towards_the_limit() {
        let (received, name) = (Received::default(), "x".repeat(1000));
        received.state.lock().unread_bytes = MAX_UNREAD_BYTES - 2500;
        let take = |n| received.take(&format!(r#"{{"type":"{name}{n}"}}"#));
        assert_eq!([0, 1, 2].map(take), [Ok(()), Ok(()), Err(ConnectorError::Overflow)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..<_>::default() })]

        #[test]
        fn whatever_a_gateway_says_each_wait_ends_and_nothing_stays_counted(
            frames in prop::collection::vec(
                r#"\{"type":("Count"|"Error"|1)(,"re":(1|2|-1|1\.5|null))?(,"body":(\{"n":[0-9]{1,3}\}|\[\]|null|.))?\}"#,
                0..8,
            ),
        ) {
            let received = Received::default();
            let reply = received.expect_reply::<Count>(1);
            for frame in frames {
                let taken = received.take(&frame);
                prop_assert!(matches!(taken, Ok(()) | Err(ConnectorError::Malformed(_))));
            }
            received.finish(ConnectorError::Closed(1000));
            prop_assert!(reply.now_or_never().is_some());
            for _ in 0..received.unread() {
                prop_assert!(received.push::<Count>(|_| true).now_or_never().is_some());
            }
            let state = received.state.lock();
            prop_assert_eq!((state.unread_bytes, state.requests.len()), (0, 0));
        }
    }
}

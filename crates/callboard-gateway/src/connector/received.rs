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
        self.unread_bytes -= body.map_or(0, |body| cost(&body));
    }
}

fn cost(body: &str) -> usize {
    body.len() + 64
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
        if state.unread_bytes + cost(frame.body) > MAX_UNREAD_BYTES {
            return Err(ConnectorError::Overflow);
        }
        state.unread_bytes += cost(frame.body);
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

//! The clients.

mod client;
mod connection;
mod tally;

use std::net::SocketAddr;

use anyhow::Result;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::task::coop::unconstrained;
use tokio::time::Instant;

pub use tally::{Grievance, Parting, Tally, Told};

use self::client::Client;
use self::connection::Connection;
use crate::plan::Plan;

const JOINING_AT_ONCE: usize = 100;

/// Clients that have joined, and have yet to do anything.
pub struct Crowd<'a> {
    members: Vec<(Client<'a>, Connection<'a>)>,
    tally: &'a Mutex<Tally>,
}

impl<'a> Crowd<'a> {
    pub async fn gather(plan: &'a Plan, edge: SocketAddr, tally: &'a Mutex<Tally>) -> Result<Self> {
        let joining = stream::iter(0..plan.clients).map(async |number| {
            let client = Client::new(number, plan, edge, tally);
            client.join().await.map(|connection| (client, connection))
        });
        Ok(Crowd { members: joining.buffer_unordered(JOINING_AT_ONCE).try_collect().await?, tally })
    }

    /// Offers the whole load, and ends with every socket closed.
    pub async fn press(self) {
        let start = Instant::now();
        let lives = self.members.into_iter().map(async |(mut client, connection)| {
            if let Err(error) = client.live(connection, start).await {
                self.tally.lock().complain(Grievance::Connection, error);
            }
        });
        // With a budget, each 128 steps would cost a poll of every client that is waiting for its turn.
        unconstrained(lives.collect::<FuturesUnordered<_>>().collect()).await
    }
}

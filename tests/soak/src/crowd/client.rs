//! One client's life. All offer jobs at the same rate, whatever the answers.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::connection::{Connection, NO_CLOSE};
use super::tally::{Parting, Tally};
use crate::messages::{Flood, Flooding, IsFlooding};
use crate::plan::{PATIENCE, Plan};

/// What a client does once in each cycle.
#[derive(Clone, Copy, PartialEq)]
enum Habit {
    Steady,
    /// Reads nothing for a sixth of the cycle, and must lose nothing by it.
    Slow,
    /// Asks for a flood and stops reading, until the gateway gives up on it.
    Deaf,
    /// Resets its socket with a job on the way, and comes back as someone else.
    Resets,
    /// Leaves its socket open and unattended, and comes back as someone else.
    FallsSilent,
    /// Drops its socket and reconnects, at the same moment as the rest of the storm.
    Storms,
    /// The same, but leaves the old socket for the gateway to close.
    StormsTwice,
}

impl Habit {
    fn of(client: u32) -> Habit {
        match (client % 20, client % 500) {
            (_, 0) => Habit::Deaf,
            (1, _) => Habit::Slow,
            (2, _) => Habit::Resets,
            (3, _) => Habit::FallsSilent,
            (4..=6, _) => Habit::Storms,
            (7..=9, _) => Habit::StormsTwice,
            _ => Habit::Steady,
        }
    }
}

pub struct Client<'a> {
    number: u32,
    plan: &'a Plan,
    edge: SocketAddr,
    tally: &'a Mutex<Tally>,
    /// How many desks it has left behind.
    desks: u32,
    /// Unattended sockets, with since when.
    abandoned: Vec<(Connection<'a>, Instant)>,
}

impl<'a> Client<'a> {
    pub fn new(number: u32, plan: &'a Plan, edge: SocketAddr, tally: &'a Mutex<Tally>) -> Self {
        Client { number, plan, edge, tally, desks: 0, abandoned: Vec::new() }
    }

    fn desk(&self) -> String {
        format!("{}-{}", self.number, self.desks)
    }

    pub async fn join(&self) -> Result<Connection<'a>> {
        let mut connection = Connection::join(self.edge, self.tally, &self.desk()).await?;
        connection.is_prompt = !matches!(Habit::of(self.number), Habit::Slow | Habit::Deaf);
        Ok(connection)
    }

    pub async fn live(&mut self, mut connection: Connection<'a>, start: Instant) -> Result<()> {
        let (plan, habit) = (self.plan, Habit::of(self.number));
        let (end, phase) =
            (start + plan.duration, f64::from(self.number) / f64::from(plan.clients));
        let mut next_job = start + plan.job_interval().mul_f64(phase);
        let is_stormy = matches!(habit, Habit::Storms | Habit::StormsTwice);
        let mut next_turn = start + plan.cycle().mul_f64(if is_stormy { 0.5 } else { phase });
        // A job that is late is offered all the same, so a slow service does not lessen its load.
        while next_job < end || Instant::now() < end {
            tokio::select! {
                biased;
                () = sleep_until(next_job), if next_job < end => {
                    next_job += plan.job_interval();
                    connection.submit().await?;
                }
                () = sleep_until(next_turn), if next_turn < end => {
                    connection = self.misbehave(habit, connection).await?;
                    while next_turn <= Instant::now() {
                        next_turn += plan.cycle();
                    }
                }
                heard = connection.listen() => heard?,
                () = sleep_until(end) => {}
            }
        }
        connection.settle().await
    }

    async fn misbehave(&mut self, habit: Habit, mut old: Connection<'a>) -> Result<Connection<'a>> {
        let began = Instant::now();
        let (parting, new) = match habit {
            Habit::Steady => return Ok(old),
            Habit::Slow => {
                sleep(self.plan.cycle() / 6).await;
                return Ok(old);
            }
            Habit::Deaf => {
                old.call(Flood).await?;
                timeout(3 * PATIENCE, self.flood_ends()).await.context("a flood went on")??;
                old.expect_close(4002).await?;
                (Parting::TooSlow, self.join().await?)
            }
            Habit::Resets => {
                old.submit().await?;
                old.reset()?;
                self.desks += 1;
                (Parting::Reset, self.join().await?)
            }
            Habit::FallsSilent => {
                self.abandon(old).await?;
                self.desks += 1;
                (Parting::FellSilent, self.join().await?)
            }
            Habit::Storms => {
                drop(old);
                let new = self.join().await?;
                self.tally.lock().rejoin_times.push(began.elapsed());
                (Parting::Reconnected, new)
            }
            Habit::StormsTwice => {
                // A job that the new binding overtook would be refused as `NotBound`.
                old.await_answers().await?;
                let new = self.join().await?;
                self.tally.lock().rejoin_times.push(began.elapsed());
                old.expect_close(4001).await?;
                (Parting::Superseded, new)
            }
        };
        self.tally.lock().parted(parting);
        Ok(new)
    }

    /// A client that does not read can only learn this on another connection.
    async fn flood_ends(&self) -> Result<()> {
        let mut aside = Connection::open(self.edge, self.tally).await?;
        let mut polls = tokio::time::interval(Duration::from_millis(100));
        loop {
            polls.tick().await;
            let answer = aside.call(IsFlooding { desk: self.desk() }).await?;
            if !serde_json::from_str::<Flooding>(&answer)?.still {
                return Ok(());
            }
        }
    }

    /// Checks too that the gateway has dropped those that have been silent for too long.
    async fn abandon(&mut self, mut connection: Connection<'a>) -> Result<()> {
        let overdue = callboard::gateway::Limits::default().silence + Duration::from_secs(10);
        if let Some(at) = self.abandoned.iter().position(|(_, since)| since.elapsed() > overdue) {
            self.abandoned.remove(at).0.expect_close(NO_CLOSE).await.context("a silent client")?;
        }
        connection.is_prompt = false;
        self.abandoned.push((connection, Instant::now()));
        Ok(())
    }
}

//! The live runs of the cluster, and this node's link to each.

use std::collections::BTreeMap;
use std::mem;

use bytes::Bytes;
use tokio::time::Instant;

use super::{Destination, Letter, Place};
use crate::batch::Batch;
use crate::frame::{Frame, SlotId, Verb};
use crate::limits::{ACK_BATCH, ACK_DELAY, CREDIT_BATCH, IN_FLIGHT_PER_LINK, IN_FLIGHT_PER_NODE};
use crate::link::{Header, Link};
use crate::records::{Profile, RunId};
use crate::{Channel, Kind};

/// A node that is Serving and linked to this one. A Serving node is its own peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    pub(crate) run: RunId,
    pub(crate) profile: Profile,
}

impl Peer {
    /// The node's name, which need not be unique.
    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// Whether actors of this kind can be created on it.
    pub fn hosts<K: Kind>(&self, _kind: K) -> bool {
        self.profile.kinds.contains_key(K::NAME)
    }

    /// Whether it serves this channel.
    pub fn serves<C: Channel>(&self, _channel: C) -> bool {
        self.profile.channels.contains_key(C::NAME)
    }
}

/// Every run with a lease. `None` for one that this node cannot speak to, which is alive all the same.
pub(crate) type Roster = BTreeMap<RunId, Option<Profile>>;

pub(crate) struct Mesh {
    pub(super) me: RunId,
    roster: Roster,
    remotes: BTreeMap<RunId, Remote>,
    /// Frames from this node to itself, which skip the link.
    loopback: Batch,
    admissible: Vec<Peer>,
    servers: BTreeMap<String, Vec<Place>>,
    /// Whether there may be a packet to send, or a loopback frame to take, since this was last read.
    pub(crate) wants_transmit: bool,
    pub(crate) wants_loopback: bool,
    /// The time by which an acknowledgement or credit has to go, if that is news.
    pub(crate) wants_transmit_by: Option<Instant>,
    traffic: Traffic,
}

/// What has passed over the links.
#[derive(Default)]
pub(crate) struct Traffic {
    pub(crate) sent_bytes: u64,
    pub(crate) received_bytes: u64,
    pub(crate) resent_batches: u64,
}

/// The links as they are now, and their traffic since the last survey.
pub(crate) struct Survey {
    pub(crate) up: usize,
    /// Runs that have a lease and cannot be reached.
    pub(crate) down: usize,
    pub(crate) backlog: usize,
    pub(crate) traffic: Traffic,
}

struct Remote {
    link: Link,
    was_up: bool,
    /// What operators were last told.
    reported_up: bool,
    /// Bytes received since an acknowledgement was last hurried.
    taken: usize,
    /// Credit to return, by slot, with its sum and the time by which it goes.
    owed: BTreeMap<SlotId, usize>,
    owed_bytes: usize,
    owed_by: Option<Instant>,
}

impl Mesh {
    pub(super) fn new(me: RunId) -> Self {
        Mesh {
            me,
            roster: Roster::new(),
            remotes: BTreeMap::new(),
            loopback: Batch::default(),
            admissible: Vec::new(),
            servers: BTreeMap::new(),
            wants_transmit: false,
            wants_loopback: false,
            wants_transmit_by: None,
            traffic: Traffic::default(),
        }
    }

    pub(crate) fn is_alive(&self, run: RunId) -> bool {
        run == self.me || self.roster.contains_key(&run)
    }

    pub(crate) fn profile(&self, run: RunId) -> Option<&Profile> {
        self.roster.get(&run)?.as_ref()
    }

    pub(super) fn is_draining(&self) -> bool {
        self.profile(self.me).is_some_and(|me| me.draining)
    }

    #[inline]
    pub(super) fn reaches(&self, run: RunId) -> bool {
        run == self.me || self.remotes.contains_key(&run)
    }

    pub(super) fn is_up(&self, run: RunId, now: Instant) -> bool {
        run == self.me || self.remotes.get(&run).is_some_and(|remote| remote.link.is_up(now))
    }

    pub(crate) fn admissible(&self) -> &[Peer] {
        &self.admissible
    }

    /// Whether some node hosts `kind`, and whichever has an id of it can be asked.
    pub(super) fn reaches_hosts_of(&self, kind: &str, now: Instant) -> bool {
        let hosts_it =
            |run: &&RunId| self.profile(**run).is_some_and(|it| it.kinds.contains_key(kind));
        let mut hosts = self.roster.keys().filter(hosts_it).peekable();
        hosts.peek().is_some() && hosts.all(|run| self.is_up(*run, now))
    }

    pub(super) fn servers(&self, channel: &str) -> &[Place] {
        self.servers.get(channel).map_or(&[], Vec::as_slice)
    }

    /// Takes a new roster. Returns the runs that it no longer has, with their links.
    pub(super) fn replace_roster(&mut self, roster: Roster, now: Instant) -> Vec<(RunId, Link)> {
        for (run, _) in roster.iter().filter(|(run, it)| it.is_some() && **run != self.me) {
            self.remotes.entry(*run).or_insert_with(|| {
                self.wants_transmit = true;
                let (link, owed) = (Link::new(self.me, now), BTreeMap::new());
                Remote {
                    link,
                    was_up: false,
                    reported_up: false,
                    taken: 0,
                    owed,
                    owed_bytes: 0,
                    owed_by: None,
                }
            });
        }
        self.roster = roster;
        let dead = self.remotes.extract_if(.., |run, _| !self.roster.contains_key(run));
        dead.map(|(run, remote)| (run, remote.link)).collect()
    }

    /// Works out who is admissible. Returns whether that has changed.
    pub(super) fn review(&mut self, now: Instant) -> bool {
        self.remotes.values_mut().for_each(|remote| remote.was_up = remote.link.is_up(now));
        let linked = self.roster.iter().filter(|(run, _)| self.is_up(**run, now));
        let serving = linked
            .filter_map(|(run, profile)| Some((*run, profile.as_ref()?)))
            .filter(|(_, profile)| !profile.draining);
        if serving.clone().eq(self.admissible.iter().map(|peer| (peer.run, &peer.profile))) {
            return false;
        }
        self.admissible = serving.map(|(run, it)| Peer { run, profile: it.clone() }).collect();
        self.servers.clear();
        for Peer { run, profile } in &self.admissible {
            for (channel, slot) in &profile.channels {
                self.servers.entry(channel.clone()).or_default().push(Place::new(*run, *slot));
            }
        }
        true
    }

    /// Queues a frame for a run that [`Mesh::reaches`].
    #[inline]
    pub(super) fn push(&mut self, run: RunId, frame: &Frame<'_>) {
        if run == self.me {
            self.wants_loopback |= self.loopback.is_empty();
            self.loopback.push(frame);
        } else if let Some(remote) = self.remotes.get_mut(&run) {
            self.wants_transmit |= remote.link.push(frame);
        }
    }

    /// Tells a session that a push will never come, ahead of any later push that is waiting.
    pub(super) fn announce_loss(&mut self, to: &Destination, unsent: &Letter) {
        if let (Destination::Place(session), Verb::Push(token)) = (to, unsent.verb) {
            self.push(session.run, &Frame::control(session.slot, Verb::Lapsed(token)));
        }
    }

    pub(crate) fn take_loopback(&mut self) -> Vec<u8> {
        mem::take(&mut self.loopback).into_bytes()
    }

    pub(super) fn owe(&mut self, run: RunId, slot: SlotId, bytes: usize, now: Instant) {
        let Some(remote) = self.remotes.get_mut(&run) else { return };
        *remote.owed.entry(slot).or_default() += bytes;
        remote.owed_bytes += bytes;
        let by = if remote.owed_bytes >= CREDIT_BATCH { now } else { now + ACK_DELAY };
        if remote.owed_by.is_none_or(|earlier| by < earlier) {
            remote.owed_by = Some(by);
            self.wants_transmit |= by == now;
            self.transmit_by(by);
        }
    }

    fn transmit_by(&mut self, by: Instant) {
        self.wants_transmit_by = Some(self.wants_transmit_by.map_or(by, |other| other.min(by)));
    }

    /// Takes a packet from a linked run. Returns whether its batch is to be delivered, and whether
    /// the link has gone up or down.
    pub(super) fn receive(&mut self, header: &Header, size: usize, now: Instant) -> (bool, bool) {
        let Some(remote) = self.remotes.get_mut(&header.from) else { return (false, false) };
        let deliver = remote.link.receive(header, now);
        self.traffic.received_bytes += size as u64;
        remote.taken += size;
        if remote.taken >= ACK_BATCH {
            remote.taken = 0;
            remote.link.hurry(now);
        }
        let (link_changed, by) = (remote.link.is_up(now) != remote.was_up, remote.link.wake_at());
        self.wants_transmit |= remote.link.has_unsent() || by <= now;
        self.transmit_by(by);
        (deliver, link_changed)
    }

    /// The packets to send now.
    pub(crate) fn transmit(&mut self, now: Instant) -> Vec<(RunId, Bytes)> {
        let window = (IN_FLIGHT_PER_NODE / self.remotes.len().max(1)).min(IN_FLIGHT_PER_LINK);
        let mut packets = Vec::new();
        for (run, remote) in &mut self.remotes {
            if remote.owed_by.take_if(|by| *by <= now || remote.link.has_unsent()).is_some() {
                remote.owed_bytes = 0;
                for (slot, bytes) in mem::take(&mut remote.owed) {
                    remote.link.push(&Frame::control(slot, Verb::Credit(bytes as u64)));
                }
            }
            packets.extend(std::iter::from_fn(|| Some((*run, remote.link.transmit(now, window)?))));
            self.traffic.sent_bytes += mem::take(&mut remote.link.sent_bytes);
            self.traffic.resent_batches += mem::take(&mut remote.link.resent);
        }
        packets
    }

    /// When there will next be a packet to send, if nothing else happens.
    pub(crate) fn next_transmit(&self) -> Option<Instant> {
        self.remotes.values().flat_map(|it| [Some(it.link.wake_at()), it.owed_by]).flatten().min()
    }

    pub(crate) fn announce_lease_change(&mut self, now: Instant) {
        self.remotes.values_mut().for_each(|remote| remote.link.announce_lease_change(now));
        self.wants_transmit = true;
    }

    pub(crate) fn survey(&mut self, now: Instant) -> Survey {
        let links = || self.remotes.values().map(|remote| &remote.link);
        let up = links().filter(|link| link.is_up(now)).count();
        let others = self.roster.keys().filter(|run| **run != self.me).count();
        let backlog = links().map(Link::backlog).sum();
        Survey { up, down: others - up, backlog, traffic: mem::take(&mut self.traffic) }
    }

    /// The peers whose links have gone up or down since this was last asked, and which it is.
    pub(crate) fn take_link_changes(&mut self) -> Vec<(String, bool)> {
        let changes = self.remotes.iter_mut().filter_map(|(run, remote)| {
            let is_news = mem::replace(&mut remote.reported_up, remote.was_up) != remote.was_up;
            let profile = self.roster.get(run).filter(|_| is_news)?.as_ref()?;
            Some((profile.name.clone(), remote.was_up))
        });
        changes.collect()
    }

    pub(super) fn is_flushed(&self) -> bool {
        self.loopback.is_empty() && self.remotes.values().all(|remote| remote.link.is_flushed())
    }
}

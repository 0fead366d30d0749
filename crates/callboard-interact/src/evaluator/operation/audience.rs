//! Who takes part: the first listing, late joiners, and those who leave.

use foldhash::{HashMap, HashSet};

use super::{Branch, Operation, Phase, Wait};
use crate::evaluator::{Action, Candidate, Millis, Name, Part, Rules, Step, Work};
use crate::json::Json;
use crate::limits::{MAX_BRANCHES, SURVEY_PAUSE};
use crate::outcome::Ending;
use crate::{BranchState, Why};

#[derive(Debug, PartialEq)]
pub(super) struct Audience {
    sender: Option<String>,
    /// Whether each branch is a peer's own, so that it leaves the count with its peer.
    pub is_each: bool,
    /// Whether it was too small from the start, and the operation went on regardless.
    pub is_undersized: bool,
    /// While peers may join: when that ends.
    joinable_until: Option<Millis>,
    /// What a late joiner is sent.
    payload: Option<Json>,
    survey: Survey,
    /// An anycast's peers, with the next in turn first.
    pub candidates: Vec<Name>,
    turn: usize,
}

#[derive(Debug, PartialEq)]
enum Survey {
    Never,
    Asked,
    At(Millis),
}

impl Audience {
    pub fn new(rules: &Rules, caller: Option<String>, turn: usize, now: Millis) -> Audience {
        Audience {
            sender: caller.filter(|_| !rules.includes_sender),
            is_each: false,
            is_undersized: false,
            joinable_until: rules.joinable_for.map(|span| now.saturating_add(span)),
            payload: None,
            survey: if rules.joinable_for.is_some() { Survey::Asked } else { Survey::Never },
            candidates: Vec::new(),
            turn,
        }
    }

    pub fn is_growing(&self) -> bool {
        self.is_each && self.joinable_until.is_some()
    }

    pub fn due(&self) -> Option<Millis> {
        let survey = if let Survey::At(due) = self.survey { Some(due) } else { None };
        survey.into_iter().chain(self.joinable_until).min()
    }

    pub fn pass(&mut self, due: Millis, step: &mut Step) {
        if self.joinable_until == Some(due) {
            self.close();
        } else {
            self.survey = Survey::Asked;
            step.push(Action::Survey);
        }
    }

    pub fn close(&mut self) {
        (self.joinable_until, self.payload) = (None, None);
    }

    pub fn resume(&self, step: &mut Step) {
        if self.survey == Survey::Asked {
            step.push(Action::Survey);
        }
    }
}

impl Operation {
    pub(super) fn surveyed(&mut self, roster: Result<Vec<Candidate>, String>, step: &mut Step) {
        let was_asked = self.audience.survey == Survey::Asked;
        if was_asked {
            self.audience.survey = Survey::At(step.now + SURVEY_PAUSE);
        }
        match (std::mem::replace(&mut self.phase, Phase::Open), roster) {
            (Phase::Listing(work), Ok(roster)) => {
                if let Err(rejection) = self.deal(work, self.present(&roster), step) {
                    self.branches.clear();
                    self.end(rejection, step);
                }
            }
            (Phase::Listing(_), Err(why)) => self.end(Ending::rejected(Why::Port, why), step),
            (Phase::Open, Ok(roster)) if was_asked => self.relist(&roster, step),
            // A listing that fails says nothing about who has left.
            (phase, _) => self.phase = phase,
        }
    }

    /// Those who are to be asked, each once.
    fn present(&self, roster: &[Candidate]) -> Vec<Name> {
        let mut seen = HashSet::default();
        let is_asked = |it: &&Candidate| {
            (it.is_online || self.rules.includes_offline)
                && self.audience.sender.as_deref() != Some(&it.peer)
                && seen.insert(it.peer.clone())
        };
        roster.iter().filter(is_asked).map(|it| it.peer.clone()).collect()
    }

    fn deal(&mut self, work: Work, mut peers: Vec<Name>, step: &mut Step) -> Result<(), Ending> {
        if peers.is_empty() {
            return Err(Ending::rejected(Why::EmptyAudience, "nobody is left to ask"));
        }
        let mut absent = Vec::new();
        match work {
            Work::Each(payload) => {
                (self.audience.is_each, self.audience.payload) = (true, Some(payload));
                peers.into_iter().for_each(|peer| self.add_own_branch(peer));
            }
            Work::Any(payload) => {
                let first = self.audience.turn % peers.len();
                peers.rotate_left(first);
                let peer = peers[0].clone();
                self.add_parts([Part { name: "0".into(), peer, payload }]);
                self.audience.candidates = peers;
            }
            Work::Split(payloads) => {
                let dealt = payloads.into_iter().zip(peers.iter().cycle()).enumerate();
                self.add_parts(dealt.map(|(index, (payload, peer))| Part {
                    name: index.to_string().into(),
                    peer: peer.clone(),
                    payload,
                }));
            }
            Work::Named(parts) => {
                let peers: HashSet<_> = peers.into_iter().collect();
                absent.extend((0..parts.len()).filter(|it| !peers.contains(&parts[*it].peer)));
                self.add_parts(parts);
            }
        }
        if let Some(shortfall) = self.shortfall(&absent) {
            if !self.rules.proceeds_undersized {
                return Err(Ending::rejected(Why::Undersized, shortfall));
            }
            self.audience.is_undersized = true;
        }
        absent.into_iter().for_each(|branch| self.finish(branch, BranchState::Revoked, step));
        self.each_open(|it, branch| it.next_attempt(branch, false, step));
        self.judge(step);
        Ok(())
    }

    fn shortfall(&self, absent: &[usize]) -> Option<String> {
        if let Some(Branch { name, peer, .. }) = absent.first().map(|it| &self.branches[*it]) {
            return Some(format!(
                "the branch `{name}` is for `{peer}`, who is not in the audience"
            ));
        }
        let voters = self.tally.voters;
        let quorum = self.rules.goal.quorum(voters).filter(|quorum| *quorum > voters)?;
        Some(format!("the quorum is {quorum}, and only {voters} can count"))
    }

    fn add_parts(&mut self, parts: impl IntoIterator<Item = Part>) {
        let mut voters = HashMap::default();
        for part in parts {
            let voter = match self.rules.counts_peers {
                true => *voters.entry(part.peer.clone()).or_insert_with(|| self.tally.add_voter()),
                false => self.tally.add_voter(),
            };
            self.add_branch(part, voter);
        }
    }

    fn add_own_branch(&mut self, peer: Name) {
        let Some(payload) = self.audience.payload.clone() else { return };
        let voter = self.tally.add_voter();
        self.add_branch(Part { name: peer.clone(), peer, payload }, voter);
    }

    fn add_branch(&mut self, Part { name, peer, payload }: Part, voter: usize) {
        self.tally.add_branch(voter);
        self.branches.push(Branch {
            name,
            peer,
            payload: Some(payload),
            voter,
            state: BranchState::Open,
            wait: Wait::Nothing,
            attempt: None,
            spent: 0,
            unfinished: 0,
            is_answered: false,
            result: None,
            error: None,
        });
    }

    /// Going offline is not leaving: only a peer that is no longer listed is revoked.
    fn relist(&mut self, roster: &[Candidate], step: &mut Step) {
        if self.audience.joinable_until.is_some() {
            let mut joiners = self.present(roster);
            let asked = self.branches.iter().map(|it| &it.peer);
            // An anycast's one branch remembers only its last peer, and a denied one must stay out.
            let asked = asked.chain(self.attempts.iter().map(|it| &it.peer));
            let known: HashSet<_> = asked.chain(&self.audience.candidates).collect();
            joiners.retain(|peer| !known.contains(peer));
            joiners.truncate(MAX_BRANCHES.saturating_sub(known.len()));
            drop(known);
            if self.rules.anycast.is_some() {
                self.audience.candidates.splice(..0, joiners);
            } else if self.audience.is_each {
                for peer in joiners {
                    self.add_own_branch(peer);
                    self.next_attempt(self.branches.len() - 1, false, step);
                }
            }
        }
        let listed: HashSet<_> = roster.iter().map(|it| &it.peer).collect();
        self.revoke(|peer| !listed.contains(peer), step);
    }

    pub(super) fn revoke(&mut self, has_left: impl Fn(&Name) -> bool, step: &mut Step) {
        if self.phase != Phase::Open {
            return;
        }
        self.audience.candidates.retain(|peer| !has_left(peer));
        if !self.rules.keeps_revoked {
            self.each_open(|it, branch| {
                if has_left(&it.branches[branch].peer) {
                    it.tell_to_stop(branch, step);
                    it.dismiss(branch, step);
                }
            });
        }
    }

    /// Takes a branch from its peer. An anycast's goes to another, and that costs no attempt.
    pub(super) fn dismiss(&mut self, branch: usize, step: &mut Step) {
        let Branch { peer, wait, spent, .. } = &mut self.branches[branch];
        if self.rules.anycast.is_none() {
            self.finish(branch, BranchState::Revoked, step);
            if self.audience.is_each {
                self.tally.strike_one();
            }
        } else if let Wait::Answer { .. } = wait {
            self.audience.candidates.retain(|it| it != peer);
            *spent -= 1;
            self.next_attempt(branch, true, step);
        }
    }
}

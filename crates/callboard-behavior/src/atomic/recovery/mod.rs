//! Decides recoveries, one at a time: check the budget, ask the source, charge, wait out the delay.

mod policy;
mod preparation;
mod source;

use std::collections::VecDeque;
use std::time::Duration;

use self::policy::Terms;
pub use self::policy::{
    InvalidRelease, PoolFailureReaction, PoolRecovery, Recovery, RestartLimit, RestartRelease,
    Strategy,
};
pub use self::preparation::Preparation;
pub(super) use self::preparation::{Submission, Unprepared};
pub use self::source::{
    NoSource, Supplied, SupplyWorkers, WorkerFactory, WorkerPreparationFailure,
    WorkerPreparationFailureReason, WorkerSource,
};
use super::family::{Alarm, Attempt, Family, FamilyEffect, FamilyFact};
use super::owner::Owner;
use crate::{Exit, Now, Parcel};

pub(super) struct Recoveries<F: Family> {
    terms: Option<Terms>,
    /// Away while a recovery is being decided.
    source: Option<Box<Preparation<F>>>,
    /// Stopped roles, oldest first. An entry counts only while its seat has the same ticket.
    queue: VecDeque<Attempt>,
    /// The role whose recovery is being decided, and the seats that the recovery is for.
    deciding: Option<Attempt>,
    selected: Vec<usize>,
    /// The uptime at which each worker was replaced. The oldest may have left the window.
    charges: VecDeque<Duration>,
    seats: Vec<Seat<F>>,
}

struct Seat<F: Family> {
    /// The exit that waits for a decision.
    undecided: Option<(Attempt, Exit)>,
    replacement: Option<Submission<F>>,
    /// The timer that the replacement waits for.
    delay: Option<Attempt>,
    /// Recoveries since a worker last stayed ready for a whole window.
    streak: u32,
    ready_since: Option<Duration>,
}

/// What came of asking the source.
pub(super) enum Decision<F: Family> {
    /// These seats now hold replacements.
    Admitted(Vec<usize>),
    /// The seat that needed the recovery, unless it no longer does, and why there is none.
    Failed(Option<usize>, Unprepared<F>),
}

impl<F: Family> Recoveries<F> {
    pub(super) fn new(recovery: Recovery<F::Source>, roles: usize) -> Self {
        let (source, terms) = recovery.automatic.unzip();
        let seat = || Seat {
            undecided: None,
            replacement: None,
            delay: None,
            streak: 0,
            ready_since: None,
        };
        Recoveries {
            terms,
            source: source.map(Preparation::new),
            queue: VecDeque::new(),
            deciding: None,
            selected: Vec::new(),
            charges: VecDeque::new(),
            seats: std::iter::repeat_with(seat).take(roles).collect(),
        }
    }

    pub(super) fn is_automatic(&self) -> bool {
        self.terms.is_some()
    }

    pub(super) fn covers(&self, exit: &Exit) -> bool {
        self.terms.is_some_and(|terms| terms.cover(exit))
    }

    pub(super) fn is_undecided(&self, seat: usize) -> bool {
        self.seats[seat].undecided.is_some()
    }

    pub(super) fn holds_replacement(&self, seat: usize) -> bool {
        self.seats[seat].replacement.is_some()
    }

    pub(super) fn is_released(&self, seat: usize) -> bool {
        self.holds_replacement(seat) && self.seats[seat].delay.is_none()
    }

    pub(super) fn note_ready(&mut self, seat: usize, now: &impl Now) {
        if self.terms.is_some_and(|terms| terms.release.grows()) {
            self.seats[seat].ready_since = Some(now.uptime());
        }
    }

    pub(super) fn note_stopped(&mut self, seat: usize, now: &impl Now) {
        let seat = &mut self.seats[seat];
        if let (Some(since), Some(terms)) = (seat.ready_since.take(), self.terms)
            && now.uptime().saturating_sub(since) >= terms.limit.window
        {
            seat.streak = 0;
        }
    }

    /// Puts a stopped role in line for a decision.
    pub(super) fn request(&mut self, owner: &mut Owner<F>, seat: usize, exit: Exit) {
        let ticket = owner.attempt(seat);
        self.seats[seat].undecided = Some((ticket, exit));
        self.queue.push_back(ticket);
    }

    /// Takes a role out of line, and gives back its exit.
    pub(super) fn withdraw(&mut self, seat: usize) -> Option<Exit> {
        self.seats[seat].undecided.take().map(|(_, exit)| exit)
    }

    /// Ends all recovery of a role.
    pub(super) fn cancel(&mut self, owner: &mut Owner<F>, seat: usize) {
        self.withdraw(seat);
        owner.surrender_any(self.take_replacement(seat));
    }

    pub(super) fn take_replacement(&mut self, seat: usize) -> Option<Submission<F>> {
        self.seats[seat].delay = None;
        self.seats[seat].replacement.take()
    }

    /// The next role to decide on, if the source is free. It is passed to [`Recoveries::begin`].
    #[inline]
    pub(super) fn next(&mut self) -> Option<usize> {
        self.source.as_ref()?;
        while let Some(ticket) = self.queue.pop_front() {
            if self.is_current(ticket) {
                return Some(ticket.seat);
            }
        }
        None
    }

    fn is_current(&self, ticket: Attempt) -> bool {
        self.seats[ticket.seat].undecided.as_ref().is_some_and(|(held, _)| *held == ticket)
    }

    /// Asks for a worker for each role in `selected`, or gives back the exit of `stopped` if the
    /// budget cannot pay for them all.
    pub(super) fn begin(
        &mut self,
        owner: &mut Owner<F>,
        stopped: usize,
        selected: Vec<usize>,
        role: impl Fn(usize) -> F::Role,
        now: &impl Now,
    ) -> Result<(), Exit> {
        let RestartLimit { maximum, window } = self.terms.expect("there is a source").limit;
        // Only a budget that looks spent is worth a reading of the clock.
        if self.charges.len() + selected.len() > maximum {
            self.expire_charges(window, now.uptime());
        }
        if self.charges.len() + selected.len() > maximum {
            return Err(self.withdraw(stopped).expect("the role was next in line"));
        }
        let mut request = self.source.take().expect("the source was free");
        request.roles.extend(selected.iter().copied().map(role));
        self.deciding = self.seats[stopped].undecided.as_ref().map(|(ticket, _)| *ticket);
        self.selected = selected;
        owner.emit(FamilyEffect::Prepare(request));
        Ok(())
    }

    fn expire_charges(&mut self, window: Duration, now: Duration) {
        let oldest = now.saturating_sub(window);
        while self.charges.pop_front_if(|charge| *charge < oldest).is_some() {}
    }

    /// Takes the source's answer. A selected seat gets its replacement if it still `wants` one.
    pub(super) fn decide(
        &mut self,
        owner: &mut Owner<F>,
        mut answer: Box<Preparation<F>>,
        wants: impl Fn(&Self, usize) -> bool,
        now: &impl Now,
    ) -> Result<Decision<F>, Parcel> {
        let is_ours = answer.is_done() && answer.roles.len() == self.selected.len();
        let (Some(terms), Some(stopped)) = (self.terms, self.deciding.take_if(|_| is_ours)) else {
            return Err(FamilyFact::Prepared(answer).into_parcel());
        };
        if !owner.is_serving() {
            owner.late(FamilyFact::Prepared(answer));
            return Ok(Decision::Admitted(Vec::new()));
        }
        let decision = match answer.take() {
            Ok(submissions) => {
                let streak = &mut self.seats[stopped.seat].streak;
                *streak = streak.saturating_add(1);
                let delay = terms.release.delay(*streak);
                let now = now.uptime();
                self.expire_charges(terms.limit.window, now);
                let mut admitted = std::mem::take(&mut self.selected);
                let mut submissions = submissions.into_iter();
                admitted.retain(|&seat| {
                    if !wants(self, seat) {
                        owner.surrender_any(submissions.next());
                        return false;
                    }
                    self.charges.push_back(now);
                    self.seats[seat].replacement = submissions.next();
                    if !delay.is_zero() {
                        let timer = owner.attempt(seat);
                        self.seats[seat].delay = Some(timer);
                        owner.emit(FamilyEffect::SetAlarm(delay, Alarm::Release(timer)));
                    }
                    true
                });
                Decision::Admitted(admitted)
            }
            Err(failure) => {
                Decision::Failed(self.is_current(stopped).then_some(stopped.seat), failure)
            }
        };
        self.source = Some(answer);
        Ok(decision)
    }

    /// Ends a delay. Returns its seat, unless the replacement has been cancelled.
    pub(super) fn release(&mut self, timer: Attempt) -> Option<usize> {
        self.seats.get_mut(timer.seat)?.delay.take_if(|held| *held == timer).map(|it| it.seat)
    }

    /// The replacements that were never started.
    pub(super) fn into_parcels(self) -> impl Iterator<Item = Parcel> {
        self.seats.into_iter().filter_map(|seat| seat.replacement).map(Parcel::new)
    }
}

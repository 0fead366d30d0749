//! What a hosted actor's effects share with the node that delivers to it.

use std::sync::Arc;
use std::time::Duration;

use callboard_behavior::host::Host;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::frame::{Token, Verb};
use crate::limits::SEND_TIMEOUT;
use crate::node::{Node, WeakNode};
use crate::records::RunId;
use crate::router::{Letter, Place};

/// The environment of every actor on a node.
pub(crate) struct Surroundings {
    pub(crate) node: WeakNode,
    /// Only a global actor, a server and their children have one.
    presence: Option<Arc<Presence>>,
}

impl Surroundings {
    pub(crate) fn of_node(node: WeakNode) -> Self {
        Surroundings { node, presence: None }
    }

    pub(super) fn of_actor(node: &Node, presence: &Arc<Presence>) -> Arc<Self> {
        Arc::new(Surroundings { node: node.downgrade(), presence: Some(Arc::clone(presence)) })
    }

    pub(crate) fn of(host: &impl Host) -> Option<&Self> {
        host.environment()?.downcast_ref()
    }

    /// The session to which a push goes now, and the token that it carries.
    pub(crate) fn binding(&self) -> Option<(Place, Token)> {
        let binding = self.presence.as_ref()?.0.lock().binding?;
        Some((binding.session(), binding.token))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Binding {
    pub(super) gateway: RunId,
    pub(super) token: Token,
}

impl Binding {
    fn session(self) -> Place {
        Place::new(self.gateway, self.token.session)
    }

    pub(super) fn tell_session(self, node: &Node, news: fn(Token) -> Verb) {
        node.route(|router| router.post(self.session(), Letter::control(news(self.token))));
    }
}

pub(super) struct Presence(Mutex<State>);

struct State {
    closed: bool,
    last_used: Instant,
    /// How many envelopes have been let in. The actor is not idle until it has opened them all.
    let_in: u64,
    /// When it was asked for on behalf of mail that has yet to come.
    summoned: Option<Instant>,
    binding: Option<Binding>,
    /// The runs that may have cached a route here.
    callers: Vec<RunId>,
}

/// A use of an actor that is not stopping. It cannot stop as idle while this lasts.
pub(super) struct Visit<'a>(MutexGuard<'a, State>);

impl Visit<'_> {
    pub(super) fn brings_envelope(mut self) {
        self.0.let_in += 1;
        self.0.summoned = None;
    }

    /// However short the idle time, the mail gets a while to come. It would only summon another.
    pub(super) fn announces_mail(mut self) {
        self.0.summoned = Some(self.0.last_used);
    }
}

impl Presence {
    pub(super) fn new() -> Arc<Self> {
        let last_used = Instant::now();
        Arc::new(Presence(Mutex::new(State {
            closed: false,
            last_used,
            let_in: 0,
            summoned: None,
            binding: None,
            callers: vec![],
        })))
    }

    /// Notes a use. Returns `None` if the actor is stopping.
    pub(super) fn visit(&self, by: RunId, now: Instant) -> Option<Visit<'_>> {
        let mut state = self.0.lock();
        state.last_used = state.last_used.max(now);
        if !state.callers.contains(&by) {
            state.callers.push(by);
        }
        (!state.closed).then_some(Visit(state))
    }

    /// Closes if unused for `idle`, with every envelope `opened`. Otherwise returns how long until it could be.
    pub(super) fn close_if_idle(&self, idle: Duration, opened: u64) -> Option<Duration> {
        let mut state = self.0.lock();
        let mail_is_due = state.summoned.is_some_and(|since| since.elapsed() < SEND_TIMEOUT);
        if mail_is_due || opened < state.let_in {
            return Some(idle);
        }
        let left = idle.saturating_sub(state.last_used.elapsed());
        state.closed |= left.is_zero();
        (!left.is_zero()).then_some(left)
    }

    /// Returns whether it was open.
    pub(super) fn close(&self) -> bool {
        !std::mem::replace(&mut self.0.lock().closed, true)
    }

    /// Returns the binding that it replaces.
    pub(super) fn bind(&self, binding: Option<Binding>) -> Option<Binding> {
        std::mem::replace(&mut self.0.lock().binding, binding)
    }

    pub(super) fn forget_caller(&self, run: RunId) {
        self.0.lock().callers.retain(|caller| *caller != run);
    }

    pub(super) fn take_callers(&self) -> Vec<RunId> {
        std::mem::take(&mut self.0.lock().callers)
    }
}

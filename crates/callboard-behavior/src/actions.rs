use std::fmt;

use crate::host::Scope;
use crate::{Behavior, Effect, Failure, Includes};

/// What a turn of `B` returns. An error ends the actor, as a panic does.
pub type Acted<B> = Result<Actions<<B as Behavior>::Effects>, Failure>;

/// What becomes of the actor after a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Wait for the next event.
    Continue,
    /// Refuse new mail, handle what is queued, then stop.
    Finish,
    /// Handle no more mail. What is queued goes to custody.
    Stop,
}

/// The effects of a turn, in the order in which they happen, and its verdict.
#[derive(PartialEq)]
#[must_use = "effects happen only when a handler returns them"]
pub struct Actions<F> {
    // Most turns have at most one effect, and those allocate nothing.
    first: Option<F>,
    /// Never `Some` and empty.
    rest: Option<Vec<F>>,
    verdict: Verdict,
}

/// One effect, and carry on: short for `Ok(Actions::cont().with_send(effect))`.
#[inline]
pub fn send<F: Includes<E>, E>(effect: E) -> Result<Actions<F>, Failure> {
    Ok(Actions::cont().with_send(effect))
}

impl<F> Actions<F> {
    /// No effects yet, and [`Verdict::Continue`].
    #[inline]
    pub fn cont() -> Self {
        Actions { first: None, rest: None, verdict: Verdict::Continue }
    }

    /// No effects yet, and [`Verdict::Finish`].
    pub fn finish() -> Self {
        Self::cont().with_verdict(Verdict::Finish)
    }

    /// No effects yet, and [`Verdict::Stop`].
    pub fn stop() -> Self {
        Self::cont().with_verdict(Verdict::Stop)
    }

    /// The same effects with another verdict.
    #[inline]
    pub fn with_verdict(mut self, verdict: Verdict) -> Self {
        self.verdict = verdict;
        self
    }

    /// Adds an effect.
    #[inline]
    pub fn with_send<E>(mut self, effect: E) -> Self
    where
        F: Includes<E>,
    {
        self.push(effect);
        self
    }

    /// Adds several effects, or an optional one.
    #[inline]
    pub fn with_sends<E>(mut self, effects: impl IntoIterator<Item = E>) -> Self
    where
        F: Includes<E>,
    {
        let mut effects = effects.into_iter().map(F::wrap);
        if self.first.is_none() {
            self.first = effects.next();
        }
        if self.first.is_some() {
            let mut rest = self.rest.take().unwrap_or_default();
            rest.extend(effects);
            self.rest = (!rest.is_empty()).then_some(rest);
        }
        self
    }

    /// These effects and then those of `next`, with its verdict.
    pub fn then(self, next: Actions<F>) -> Self {
        let verdict = next.verdict;
        self.with_sends::<F>(next.into_effects()).with_verdict(verdict)
    }

    /// Adds an effect in place.
    #[inline(always)]
    pub fn push<E>(&mut self, effect: E)
    where
        F: Includes<E>,
    {
        match self.first {
            None => self.first = Some(F::wrap(effect)),
            Some(_) => self.rest.get_or_insert_with(|| Vec::with_capacity(4)).push(F::wrap(effect)),
        }
    }

    /// The verdict.
    #[inline]
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The effects, in order.
    pub fn effects(&self) -> impl Iterator<Item = &F> {
        self.first.iter().chain(self.rest.iter().flatten())
    }

    /// Takes the effects, in order.
    #[inline]
    pub fn into_effects(self) -> impl Iterator<Item = F> {
        self.first.into_iter().chain(self.rest.into_iter().flatten())
    }

    /// Carries out the effects, in order.
    #[inline(always)]
    pub fn perform<B: Behavior>(self, scope: &mut impl Scope<B>)
    where
        F: Effect<B>,
    {
        // Apart from the loop, so that a lone effect stays in registers.
        let Actions { first, rest, .. } = self;
        if let Some(first) = first {
            first.perform(scope);
        }
        if let Some(rest) = rest {
            perform_all(rest, scope);
        }
    }

    /// Converts each effect, as a wrapper does with those of its inner behaviour.
    #[inline(always)]
    pub fn map<G>(self, mut convert: impl FnMut(F) -> G) -> Actions<G> {
        Actions {
            first: self.first.map(&mut convert),
            rest: self.rest.map(|rest| rest.into_iter().map(convert).collect()),
            verdict: self.verdict,
        }
    }
}

#[inline(never)]
fn perform_all<B: Behavior>(effects: Vec<impl Effect<B>>, scope: &mut impl Scope<B>) {
    effects.into_iter().for_each(|effect| effect.perform(scope));
}

impl<F: fmt::Debug> fmt::Debug for Actions<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} ", self.verdict)?;
        f.debug_list().entries(self.effects()).finish()
    }
}

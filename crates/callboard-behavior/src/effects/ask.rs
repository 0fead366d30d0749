use std::{fmt, time::Duration};

use crate::host::{Expected, Host, Outcome, Pace, Scope};
use crate::{Addr, Call, Effect, Fault, Handles, Includes, Request};

/// How long a request waits unless it is given a timeout.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The effect that makes a request. The answer comes back as [`Answered`], with the value `C` that
/// the ask carries. Async code awaits it instead.
///
/// Until then the actor's mail is held, so an ask that would close a cycle of held actors fails at
/// once with [`Fault::Deadlock`]. A timeout does not cancel the handler.
#[must_use = "return this effect from a handler, or await it"]
pub struct Ask<Q, C = (), M = Call<Q>> {
    /// Who is asked.
    pub to: Addr<M>,
    /// The request.
    pub request: Q,
    /// What comes back with the answer.
    pub carry: C,
    pub(crate) timeout: Duration,
    pace: Pace,
}

/// The end of an ask, and the value that it carried.
pub struct Answered<Q: Request, C = ()>(pub Result<Q::Reply, Fault>, pub C);

impl<M: Send + 'static> Addr<M> {
    /// Makes a request: see [`Ask`].
    #[inline]
    pub fn ask<Q: Request>(&self, request: Q) -> Ask<Q, (), M>
    where
        M: Includes<Call<Q>>,
    {
        Ask::new(self.clone(), request)
    }
}

impl<Q, M> Ask<Q, (), M> {
    /// The same as [`Addr::ask`], for an address that is not needed again.
    #[inline]
    pub fn new(to: Addr<M>, request: Q) -> Self {
        Ask { to, request, carry: (), timeout: DEFAULT_TIMEOUT, pace: Pace::Hold }
    }

    /// Carries a value, such as the call being served, to the handler of the answer.
    pub fn carrying<C>(self, carry: C) -> Ask<Q, C, M> {
        Ask { to: self.to, request: self.request, carry, timeout: self.timeout, pace: self.pace }
    }
}

impl<Q, C, M> Ask<Q, C, M> {
    /// Replaces the [default timeout](DEFAULT_TIMEOUT).
    pub fn timeout(self, timeout: Duration) -> Self {
        Ask { timeout, ..self }
    }

    /// Lets mail go on while fewer than `limit` concurrent asks and tasks are outstanding.
    ///
    /// # Panics
    /// If `limit` is zero.
    #[track_caller]
    pub fn concurrent(self, limit: u32) -> Self {
        Ask { pace: Pace::concurrent(limit), ..self }
    }
}

impl<B, Q, C, M> Effect<B> for Ask<Q, C, M>
where
    B: Handles<Answered<Q, C>>,
    Q: Request,
    C: Send + 'static,
    M: Includes<Call<Q>> + Send + 'static,
{
    fn perform(self, scope: &mut impl Scope<B>) {
        let Ask { to, request, carry, timeout, pace } = self;
        let lift = scope.lift();
        let expected = Expected { pace, timeout: Some(timeout), from: Some(to.process()) };
        let finish = move |answer| Outcome::Fact(lift(B::fact(Answered(answer, carry))));
        let Some(reply_to) = scope.host().expect(expected, finish) else { return };
        if let Err(bounced) = scope.host().send(to, M::wrap(Call { body: request, reply_to })) {
            bounced.message.extract().map(|call| call.refuse(bounced.fault));
        }
    }
}

impl<Q: PartialEq, C: PartialEq, M> PartialEq for Ask<Q, C, M> {
    fn eq(&self, other: &Self) -> bool {
        (&self.to, &self.request, &self.carry, self.timeout, self.pace)
            == (&other.to, &other.request, &other.carry, other.timeout, other.pace)
    }
}

impl<Q: fmt::Debug, C: fmt::Debug, M> fmt::Debug for Ask<Q, C, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ask")
            .field("to", &self.to)
            .field("request", &self.request)
            .field("carry", &self.carry)
            .field("timeout", &self.timeout)
            .field("pace", &self.pace)
            .finish()
    }
}

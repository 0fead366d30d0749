use crate::host::{Host, Scope};
use crate::{Addr, Effect, Exit, Handles};

/// The effect that starts or ends a watch on another actor's exit, which comes as [`Exited`].
#[derive(Debug, PartialEq)]
#[must_use]
pub enum Watch<M> {
    /// See [`Addr::watch`].
    Start(Addr<M>),
    /// See [`Addr::unwatch`].
    End(Addr<M>),
}

/// A watched actor, and how it ended.
#[derive(Debug, PartialEq)]
pub struct Exited<M>(pub Addr<M>, pub Exit);

impl<M> Addr<M> {
    /// Brings one [`Exited`] when this actor has exited, or at once if it already has.
    pub fn watch(&self) -> Watch<M> {
        Watch::Start(self.clone())
    }

    /// Ends the watch. No [`Exited`] comes afterwards.
    pub fn unwatch(&self) -> Watch<M> {
        Watch::End(self.clone())
    }
}

impl<B: Handles<Exited<M>>, M: Send + 'static> Effect<B> for Watch<M> {
    fn perform(self, scope: &mut impl Scope<B>) {
        match self {
            Watch::Start(target) => {
                let (lift, watched) = (scope.lift(), target.clone());
                scope
                    .host()
                    .watch(target.process(), move |exit| lift(B::fact(Exited(watched, exit))));
            }
            Watch::End(target) => scope.host().unwatch(target.id()),
        }
    }
}

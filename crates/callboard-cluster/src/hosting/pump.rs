//! The task that moves a lodging's backlog into its mailbox as room comes.

use std::sync::Arc;

use callboard_behavior::{Behavior, Exit, Fault, Telling};
use callboard_runtime::{Handle, Traced};

use super::hosted::{Envelope, Hosted};
use super::lodging::{Lodging, Waiting};
use crate::Node;

/// It keeps its mail in fields, so that custody gets it if Tokio drops the task, as at an exit.
pub(super) struct Pump<B: Behavior> {
    lodging: Arc<Lodging<B>>,
    node: Node,
    entering: Option<Telling<Envelope<B::Mail>>>,
    refused: Option<Envelope<B::Mail>>,
    /// After that, any backlog is another pump's.
    is_done: bool,
}

impl<B: Behavior> Pump<B> {
    pub(super) fn new(lodging: Arc<Lodging<B>>, node: Node) -> Self {
        Pump { lodging, node, entering: None, refused: None, is_done: false }
    }

    pub(super) async fn run(mut self) {
        while let Some(Waiting { envelope, credit: (from, cost), trace }) =
            self.lodging.next_that_must_wait(&self.node)
        {
            Traced::new(trace, self.enter(envelope)).await;
            if let Some(refused) = self.refused.take() {
                self.bury(refused);
            }
            self.node.return_credit(from, self.lodging.slot, cost);
        }
        self.is_done = true;
    }

    /// Waits for room. A channel's server that has ended is replaced, unless this is its stop.
    async fn enter(&mut self, envelope: Envelope<B::Mail>) -> Option<()> {
        let actor = self.lodging.actor();
        self.tell(&actor, envelope).await;
        let is_stop = matches!(self.refused.as_ref()?, Envelope::Stop(_));
        // It may still be finishing its mail, and a channel has one server at a time.
        actor.exited().await;
        let next = (!is_stop).then(|| self.lodging.next_server(&self.node))??;
        let envelope = self.refused.take()?;
        self.tell(&next, envelope).await;
        Some(())
    }

    async fn tell(&mut self, actor: &Handle<Hosted<B>>, envelope: Envelope<B::Mail>) {
        let told = self.entering.insert(actor.addr().tell(envelope).into_future()).await;
        self.refused = told.err().map(|bounced| bounced.message);
    }

    /// It ends as the mail ahead of it did.
    fn bury(&self, envelope: Envelope<B::Mail>) {
        let fault = match self.lodging.actor().exit() {
            Some(Exit::Panicked(_) | Exit::Failed(_)) => Fault::Internal,
            _ => Fault::Unavailable,
        };
        if !matches!(envelope, Envelope::Unbind(_) | Envelope::Stop(_)) {
            self.node.bury(fault, Hosted::<B>::abandon_mail(envelope, fault));
        }
    }
}

impl<B: Behavior> Drop for Pump<B> {
    fn drop(&mut self) {
        if !self.is_done {
            let in_hand = self.entering.take().and_then(Telling::withdraw).or(self.refused.take());
            in_hand.into_iter().chain(self.lodging.take_backlog()).for_each(|it| self.bury(it));
        }
    }
}

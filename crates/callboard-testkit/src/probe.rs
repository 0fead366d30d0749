use std::panic::Location;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use callboard_behavior::host::Scope;
use callboard_behavior::{Acted, Actions, Addr, Behavior, Effect, Event, Never, NoResources, Now};
use callboard_runtime::{Handle, System};
use tokio::sync::{mpsc, oneshot};

const PATIENCE: Duration = Duration::from_secs(20);

/// An actor whose mail the test reads. It keeps all that it is sent.
#[derive(Debug)]
pub struct Probe<M: Send + 'static> {
    actor: Handle<Collector<M>>,
    mail: mpsc::UnboundedReceiver<M>,
}

impl<M: Send + 'static> Probe<M> {
    /// Starts a probe in `system`.
    pub fn new(system: &System) -> Self {
        let (sender, mail) = mpsc::unbounded_channel();
        Probe { actor: system.spawn(Collector(sender)), mail }
    }

    /// Its address.
    pub fn addr(&self) -> Addr<M> {
        self.actor.addr()
    }

    /// The next message.
    ///
    /// # Panics
    /// With the caller's line, if the probe has stopped or nothing comes for 20 seconds. Those are
    /// real seconds, so the wait works under a paused clock and does not move it.
    #[track_caller]
    #[expect(clippy::should_implement_trait, reason = "it is the async counterpart")]
    pub fn next(&mut self) -> impl Future<Output = M> {
        let caller = Location::caller();
        async move {
            if let Ok(message) = self.mail.try_recv() {
                return message;
            }
            let (_waiting, patience) = real_timer();
            tokio::select! {
                biased;
                message = self.mail.recv() => {
                    message.unwrap_or_else(|| panic!("the probe at {caller} has stopped"))
                }
                _ = patience => panic!("the probe at {caller} got nothing in {PATIENCE:?}"),
            }
        }
    }

    /// Stops the probe, and returns all that it was sent and that is still unread.
    pub async fn finish(mut self) -> Vec<M> {
        self.actor.stop().await;
        std::iter::from_fn(|| self.mail.try_recv().ok()).collect()
    }
}

/// A guard, and a future that ends when [`PATIENCE`] has passed with the guard alive.
fn real_timer() -> (impl Send, oneshot::Receiver<()>) {
    let (guard, dropped) = std::sync::mpsc::channel::<Never>();
    let (ring, rung) = oneshot::channel();
    std::thread::spawn(move || {
        if dropped.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            let _ = ring.send(());
        }
    });
    (guard, rung)
}

struct Collector<M>(mpsc::UnboundedSender<M>);

struct Keep<M>(mpsc::UnboundedSender<M>, M);

impl<B: Behavior, M: Send + 'static> Effect<B> for Keep<M> {
    fn perform(self, _: &mut impl Scope<B>) {
        // A test that has dropped its probe no longer cares.
        let _ = self.0.send(self.1);
    }
}

impl<M: Send + 'static> Behavior for Collector<M> {
    type Mail = M;
    type Fact = Never;
    type Effects = Keep<M>;
    type Resources = NoResources;
    type Report = Never;

    fn transition(&mut self, event: Event<M, Never>, _: &impl Now) -> Acted<Self> {
        Ok(match event {
            Event::Mail(message) => Actions::cont().with_send(Keep(self.0.clone(), message)),
            Event::StopRequested => Actions::finish(),
            Event::Start(_) | Event::Stopping => Actions::cont(),
        })
    }
}

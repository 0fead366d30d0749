//! Time limits, and sums of behaviours.

use callboard::prelude::*;
use callboard::{Deadline, Expired, Idle, ReceiveTimeout, one_of};
use tokio::time::Instant;

use crate::cast::*;

/// Notes each lapse, and its own bounces, instead of stopping.
struct Sentry(Addr<&'static str>);

#[effects]
enum SentryEffect {
    Note(Tell<&'static str>),
    Stray(Tell<u8>),
    Reply(Reply<Do>),
}

#[behavior(effects = SentryEffect)]
impl Sentry {
    fn serve(&mut self, call: Call<Do>) -> Acted<Self> {
        Ok(Actions::cont()
            .with_send(call.reply(0))
            .with_send(callboard_testkit::addr::<u8>(1).tell(7u8)))
    }

    fn bounced(&mut self, _: Bounced<u8>) -> Acted<Self> {
        send(self.0.tell("bounced"))
    }

    fn idle(&mut self, _: Fired<Idle>) -> Acted<Self> {
        send(self.0.tell("idle"))
    }

    fn expired(&mut self, _: Fired<Expired>) -> Acted<Self> {
        send(self.0.tell("expired"))
    }
}

#[derive(Debug, PartialEq)]
struct Count;

#[task]
impl Count {
    async fn run(self, stock: u64) -> u64 {
        stock
    }
}

struct Storekeeper;

#[behavior(effects = ReplyAfter<Count>, resources = u64)]
impl Storekeeper {
    fn serve(&mut self, call: Call<Do>) -> Acted<Self> {
        send(call.reply_after(Count))
    }
}

#[one_of(resources = u64)]
enum Staff {
    Sentry(Sentry),
    Clerk(Clerk),
    Storekeeper(Storekeeper),
}

#[tokio::test(start_paused = true)]
async fn mail_puts_off_a_receive_timeout_and_not_a_deadline_in_either_order() {
    for (calls, lifetime) in [(0, 10), (2, 22), (4, 30)] {
        let system = System::new();
        let idle = ReceiveTimeout::new(Clerk(Birth::Fine), secs(10));
        let one = system.spawn(Deadline::new(idle, secs(30)));
        let other = system
            .spawn(ReceiveTimeout::new(Deadline::new(Clerk(Birth::Fine), secs(30)), secs(10)));
        let started = Instant::now();
        for _ in 0..calls {
            tokio::time::sleep(secs(6)).await;
            assert_eq!(
                tokio::join!(one.ask(Do(Job::Echo(1))), other.ask(Do(Job::Echo(2)))),
                (Ok(1), Ok(2))
            );
        }
        let end = |exit| (exit, started.elapsed().as_secs());
        let ends =
            tokio::join!(async { end(one.exited().await) }, async { end(other.exited().await) });
        assert_eq!(ends, ((Exit::Normal, lifetime), (Exit::Normal, lifetime)));
    }
}

#[tokio::test(start_paused = true)]
async fn handlers_for_lapses_and_bounces_are_found_through_wrappers_and_sums() {
    let stage = Stage::new();
    let notes = stage.probe();
    let sentry =
        Deadline::new(ReceiveTimeout::new(Staff::Sentry(Sentry(notes.addr())), secs(10)), secs(45));
    let sentry = stage.system.spawn_with(sentry, 0);
    tokio::time::sleep(secs(40)).await;
    assert_eq!(sentry.ask(Do(Job::Echo(0))).await, Ok(0));
    tokio::time::sleep(secs(99)).await;
    assert_eq!(sentry.exit(), None);
    assert_eq!(notes.finish().await, ["idle", "bounced", "expired", "idle"]);
}

#[tokio::test(start_paused = true)]
async fn each_variant_of_a_sum_has_its_own_resources_and_its_own_answer_to_a_lapse() {
    let system = System::new();
    let storekeeper = system.spawn_with(Staff::Storekeeper(Storekeeper), 42);
    assert_eq!(storekeeper.ask(Do(Job::Echo(0))).await, Ok(42));

    let clerk = system.spawn_with(Deadline::new(Staff::Clerk(Clerk(Birth::Fine)), secs(1)), 42);
    assert_eq!(clerk.ask(Do(Job::Slow(5))).await, Ok(5));
    assert_eq!(clerk.exited().await, Exit::Normal);
}

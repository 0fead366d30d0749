use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use callboard::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::puppet::*;
use crate::stage::*;

/// A message that goes back and forth for ever.
fn rally(here: Addr<Do>, there: Addr<Do>) -> Do {
    Do::turn(move || send(there.tell(rally(there.clone(), here))))
}

#[tokio::test]
async fn busy_actors_starve_neither_other_actors_nor_io() {
    let stage = Stage::new();
    let [alone, ping, pong, streaming] = ["a", "b", "c", "d"].map(|name| stage.spawn(name));
    alone.play(rally(alone.addr(), alone.addr()));
    ping.play(rally(ping.addr(), pong.addr()));
    streaming.act(Feed::new(futures_util::stream::repeat(0)).listen());

    assert_eq!(soon(stage.spawn("other").ask(Query::echo(1))).await, Ok(1));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let (mut server, _) = listener.accept().await.unwrap();
    let (read, written) = soon(async { tokio::join!(server.read_u8(), client.write_u8(7)) }).await;
    assert_eq!((read.unwrap(), written.unwrap()), (7, ()));
    assert!(!soon(stage.system.shutdown()).await.forced);
}

#[tokio::test(start_paused = true)]
async fn a_loop_of_quick_asks_lets_other_tasks_run() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    for _ in 0..500 {
        a.ask(Query::echo(1)).await.unwrap();
    }
    let other = tokio::spawn(async {});
    for _ in 0..500 {
        a.ask(Query::echo(1)).await.unwrap();
    }
    assert!(other.is_finished());
}

#[tokio::test(start_paused = true)]
async fn the_receiver_of_a_crowd_runs_before_they_have_all_overdrawn_its_mailbox() {
    const SENDERS: usize = 100;
    const PER_TURN: usize = 64;
    fn flood(me: Addr<Do>, to: Addr<Do>, backlog: Arc<Backlog>, turns: u32) -> Do {
        Do::turn(move || {
            let now = backlog.now.fetch_add(PER_TURN, Ordering::SeqCst) + PER_TURN;
            backlog.peak.fetch_max(now, Ordering::SeqCst);
            let take = || {
                let backlog = Arc::clone(&backlog);
                Do::turn(move || {
                    backlog.now.fetch_sub(1, Ordering::SeqCst);
                    Ok(Actions::cont())
                })
            };
            let mail: Vec<_> = (0..PER_TURN).map(|_| to.tell(take())).collect();
            let again = (turns > 1).then(|| me.tell(flood(me.clone(), to, backlog, turns - 1)));
            Ok(Actions::cont().with_sends(mail).with_sends(again))
        })
    }

    let (stage, backlog) = (Stage::new(), Arc::<Backlog>::default());
    let receiver = stage.spawn("receiver");
    for _ in 0..SENDERS {
        let sender = stage.spawn("sender");
        sender.play(flood(sender.addr(), receiver.addr(), Arc::clone(&backlog), 50));
    }
    stage.expect(&[]).await;
    assert_eq!(backlog.now.load(Ordering::SeqCst), 0);
    let peak = backlog.peak.load(Ordering::SeqCst);
    assert!((1024..2048).contains(&peak), "{peak}");
}

#[tokio::test]
async fn a_receiver_keeps_its_place_while_slow_senders_pause_one_after_another() {
    /// Each of its turns uses up a slice, and wakes two senders.
    fn slow(me: Addr<Do>, mut senders: Vec<Tell<Do>>) -> Do {
        Do::turn(move || {
            let woken = senders.split_off(senders.len() - 2);
            let again = (!senders.is_empty()).then(|| me.tell(slow(me.clone(), senders)));
            Ok(outlast_a_slice().with_sends(woken).with_sends(again))
        })
    }
    fn outlast_a_slice<F>() -> Actions<F> {
        std::thread::sleep(Duration::from_micros(250));
        Actions::cont()
    }

    let stage = Stage::new();
    let known_as_slow = |name| {
        let start = stage.mark("started").and(Do::turn(|| Ok(outlast_a_slice())));
        stage.system.spawn(stage.puppet(name).starting_with(start))
    };
    let (receiver, producer) = (stage.bounded("receiver", 1), known_as_slow("producer"));
    let senders = (0..100).map(|number| {
        let note = note(&receiver, number);
        let send = Do::turn(|| Ok(outlast_a_slice().with_send(note)));
        known_as_slow("sender").addr().tell(stage.mark("sent").and(send))
    });
    let senders = senders.collect();
    stage.log.lines(101).await;
    producer.play(slow(producer.addr(), senders));
    let seen = stage.log.lines(200).await;
    let longest_wait = seen.split(|line| line != "sent").map(<[_]>::len).max().unwrap();
    assert!(longest_wait < 10, "{longest_wait} senders ran between two turns of the receiver");
}

#[derive(Default)]
struct Backlog {
    now: AtomicUsize,
    peak: AtomicUsize,
}

/// A place where two turns can meet only if they run at the same time.
#[derive(Default)]
struct Rendezvous {
    present: Mutex<u32>,
    arrival: Condvar,
    met: AtomicBool,
}

impl Rendezvous {
    fn attend(&self) -> bool {
        let mut present = self.present.lock().unwrap();
        *present += 1;
        self.met.fetch_or(*present == 2, Ordering::SeqCst);
        self.arrival.notify_all();
        let alone = |_: &mut u32| !self.met.load(Ordering::SeqCst);
        let a_while = Duration::from_millis(5);
        *self.arrival.wait_timeout_while(present, a_while, alone).unwrap().0 -= 1;
        self.met.load(Ordering::SeqCst)
    }

    /// Slow turns, until one has met another.
    fn turns(self: Arc<Self>, me: Addr<Do>, then: Do) -> Do {
        Do::turn(move || match self.attend() {
            true => send(me.tell(then)),
            false => send(me.tell(self.turns(me.clone(), then))),
        })
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn slow_actors_that_one_turn_woke_run_in_parallel() {
    let stage = Stage::new();
    let place = Arc::new(Rendezvous::default());
    let invitations = ["a", "b"].map(|name| {
        let guest = stage.spawn(name).addr::<Do>();
        guest.tell(Arc::clone(&place).turns(guest.clone(), stage.mark("met")))
    });
    stage.spawn("host").play(Do::all(invitations));
    assert_eq!(stage.log.lines(2).await, ["met", "met"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn threads_outside_tokio_can_send_and_each_keeps_its_order() {
    let system = System::new();
    let mut probe = callboard_testkit::Probe::<(usize, u32)>::new(&system);
    for thread in 0..3 {
        let to = probe.addr();
        std::thread::spawn(move || (0..300).for_each(|it| to.try_tell((thread, it)).unwrap()));
    }
    let mut next = [0; 3];
    while next != [300; 3] {
        let (thread, number) = probe.next().await;
        assert_eq!(number, next[thread]);
        next[thread] += 1;
    }
}

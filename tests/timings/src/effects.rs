//! Each built-in effect. An actor counts the facts that come back, and stops when it has them all.

use std::time::Duration;

use callboard::prelude::*;
use callboard::{Behavior, ChildEvent, NoResources, Source};
use futures_util::{Stream, stream};

use crate::{IN_FLIGHT, time_each};

/// The facts that an actor has yet to get.
struct Left(usize);

impl Left {
    fn one_less<F>(&mut self) -> Result<Actions<F>, Failure> {
        self.0 -= 1;
        Ok(if self.0 == 0 { Actions::stop() } else { Actions::cont() })
    }
}

async fn all_end(actors: Vec<Handle<impl Behavior>>) {
    for actor in actors {
        assert_eq!(actor.exited().await, Exit::Normal);
    }
}

#[request(usize)]
struct Echo(usize);
struct Mirror;

#[behavior(effects = Reply<Echo>)]
impl Mirror {
    fn echo(&mut self, echo: Call<Echo>) -> Acted<Self> {
        let number = echo.0;
        send(echo.reply(number))
    }
}

struct Asker(Addr<Call<Echo>>, usize);

#[behavior(effects = Ask<Echo>)]
impl Asker {
    #[on_start]
    fn ask(&mut self) -> Acted<Self> {
        self.1 -= 1;
        send(self.0.ask(Echo(self.1)))
    }

    fn answered(&mut self, Answered(echoed, ()): Answered<Echo>) -> Acted<Self> {
        assert_eq!(echoed?, self.1);
        if self.1 == 0 { Ok(Actions::stop()) } else { self.ask() }
    }
}

pub async fn asks(count: usize) -> Duration {
    let system = System::new();
    let mirror = system.spawn(Mirror).addr();
    time_each(count, async { all_end(vec![system.spawn(Asker(mirror, count))]).await }).await
}

struct Chore;

#[task]
impl Chore {
    async fn run(self) {}
}

struct Foreman(Left);

#[behavior(effects = Run<Chore>)]
impl Foreman {
    fn begin(&mut self, chore: Chore) -> Acted<Self> {
        send(chore.start().concurrent(IN_FLIGHT as u32))
    }

    fn done(&mut self, _: Done<Chore>) -> Acted<Self> {
        self.0.one_less()
    }
}

pub async fn tasks(count: usize) -> Duration {
    let system = System::new();
    let foreman = system.spawn(Foreman(Left(count)));
    time_each(count, async {
        for _ in 0..count {
            foreman.tell(Chore).await.unwrap();
        }
        all_end(vec![foreman]).await;
    })
    .await
}

struct Sleeper(Left, usize);

#[behavior(effects = Timer<()>)]
impl Sleeper {
    /// The delays are scattered over 2 ms, which is little beside the work.
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        let delay = |timer: usize| Duration::from_micros(((self.1 + timer) * 7919 % 2000) as u64);
        Ok(Actions::cont().with_sends((0..self.0.0).map(|timer| Timer::after(delay(timer), ()))))
    }

    fn fired(&mut self, _: Fired<()>) -> Acted<Self> {
        self.0.one_less()
    }
}

pub async fn timers(actors: usize, each: usize) -> Duration {
    let system = System::new();
    let sleepers = (0..actors).map(|number| system.spawn(Sleeper(Left(each), number)));
    time_each(actors * each, async { all_end(sleepers.collect()).await }).await
}

struct Parent(Left);

#[behavior(effects = Spawn<Mirror>)]
impl Parent {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        Ok(Actions::cont().with_sends((0..self.0.0).map(|_| Spawn::new((), Mirror))))
    }

    fn hear(&mut self, FromChild((), event): FromChild<Mirror>) -> Acted<Self> {
        match event {
            ChildEvent::Started { .. } => self.0.one_less(),
            _ => Ok(Actions::cont()),
        }
    }
}

pub async fn children(count: usize) -> Duration {
    let system = System::new();
    time_each(count, async { all_end(vec![system.spawn(Parent(Left(count)))]).await }).await
}

struct Watcher(Addr<Call<Echo>>);

#[behavior(effects = Watch<Call<Echo>>)]
impl Watcher {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        send(self.0.watch())
    }

    fn exited(&mut self, _: Exited<Call<Echo>>) -> Acted<Self> {
        Ok(Actions::stop())
    }
}

pub async fn watchers(count: usize) -> Duration {
    let system = System::new();
    let watched = system.spawn(Mirror);
    time_each(count, async {
        let watchers = (0..count).map(|_| system.spawn(Watcher(watched.addr()))).collect();
        watched.stop().await;
        all_end(watchers).await;
    })
    .await
}

struct Numbers(usize);

impl Source for Numbers {
    type Uses = NoResources;
    type Item = usize;

    fn open(self, _: NoResources) -> impl Stream<Item = usize> + Send + 'static {
        stream::iter(1..self.0)
    }
}

struct Reader(Left);

#[behavior(effects = Listen<Numbers>)]
impl Reader {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        send(Numbers(self.0.0).listen())
    }

    fn read(&mut self, _: Streamed<Numbers>) -> Acted<Self> {
        self.0.one_less()
    }
}

pub async fn stream(count: usize) -> Duration {
    let system = System::new();
    time_each(count, async { all_end(vec![system.spawn(Reader(Left(count)))]).await }).await
}

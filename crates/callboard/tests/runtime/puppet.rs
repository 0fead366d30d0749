//! An actor that does what a test tells it to, and logs every input.

use callboard::prelude::*;
use callboard::{Abandon, Includes, NoResources};
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, Stream, StreamExt};
use tokio::sync::oneshot;

use crate::stage::Log;

/// The body of one turn.
pub struct Do(Box<dyn FnOnce() -> Acted<Puppet> + Send>);

impl Do {
    pub fn turn(turn: impl FnOnce() -> Acted<Puppet> + Send + 'static) -> Do {
        Do(Box::new(turn))
    }

    pub fn nothing() -> Do {
        Do::turn(|| Ok(Actions::cont()))
    }

    pub fn panic() -> Do {
        Do::turn(|| panic!("boom"))
    }

    pub fn stop() -> Do {
        Do::turn(|| Ok(Actions::stop()))
    }

    pub fn all<E>(effects: impl IntoIterator<Item = E>) -> Do
    where
        Act: Includes<E>,
    {
        let actions = Actions::cont().with_sends(effects);
        Do::turn(|| Ok(actions))
    }

    pub fn one<E>(effect: E) -> Do
    where
        Act: Includes<E>,
    {
        Do::all([effect])
    }

    /// Both in one turn, with the verdict of `next`.
    pub fn and(self, next: Do) -> Do {
        Do::turn(|| {
            let (first, next) = ((self.0)()?, (next.0)()?);
            Ok(first.with_verdict(next.verdict()).with_sends::<Act>(next.into_effects()))
        })
    }
}

#[derive(Debug, PartialEq)]
pub struct Note(pub u32);

/// A request that says how to serve it.
#[request(u32)]
pub struct Query(Box<dyn FnOnce(Call<Query>) -> Do + Send>);

impl Query {
    pub fn served_by(serve: impl FnOnce(Call<Query>) -> Do + Send + 'static) -> Query {
        Query(Box::new(serve))
    }

    pub fn echo(value: u32) -> Query {
        Query::served_by(move |call| Do::one(call.reply(value)))
    }

    /// A request that the test answers, or not.
    pub fn kept() -> (Query, oneshot::Receiver<Call<Query>>) {
        let (keep, kept) = oneshot::channel();
        (Query::served_by(|call| keep.send(call).map_or(Do::panic(), |()| Do::nothing())), kept)
    }
}

pub struct Job(BoxFuture<'static, u32>);

#[task]
impl Job {
    pub fn new(work: impl Future<Output = u32> + Send + 'static) -> Job {
        Job(work.boxed())
    }

    /// A job that ends with the value that the test sends.
    pub fn gated() -> (Job, oneshot::Sender<u32>) {
        let (release, released) = oneshot::channel();
        (Job::new(async { released.await.expect("the test keeps the gate") }), release)
    }

    pub fn lasting(time: std::time::Duration) -> Job {
        Job::new(async move { tokio::time::sleep(time).map(|()| 0).await })
    }

    pub fn endless() -> Job {
        Job::new(std::future::pending())
    }

    pub fn named(self, name: &'static str) -> Run<Job, &'static str> {
        self.start().carrying(name)
    }

    async fn run(self) -> u32 {
        self.0.await
    }
}

pub struct Blocking(pub Box<dyn FnOnce() -> u32 + Send>);

#[task]
impl Blocking {
    fn run(self) -> u32 {
        (self.0)()
    }
}

pub struct Feed(BoxStream<'static, u32>);

impl Feed {
    pub fn new(items: impl Stream<Item = u32> + Send + 'static) -> Feed {
        Feed(items.boxed())
    }
}

impl Source for Feed {
    type Uses = NoResources;
    type Item = u32;

    fn open(self, _: NoResources) -> impl Stream<Item = u32> + Send + 'static {
        self.0
    }
}

#[effects]
pub enum Act {
    Note(Tell<Note>),
    Do(Tell<Do>),
    Offer(Offer<Note>),
    Ask(Ask<Query>),
    Reply(Reply<Query>),
    ReplyAfter(ReplyAfter<Job>),
    Run(Run<Job, &'static str>),
    Blocking(Run<Blocking>),
    Timer(Timer<Do>),
    Listen(Listen<Feed>),
    Watch(Watch<Note>),
    Spawn(Spawn<Puppet, &'static str>),
    StopChild(StopChild),
    Report(Report<u32>),
    Abandon(Abandon<Note>),
}

pub struct Puppet {
    name: &'static str,
    log: Log,
    on_start: Option<Do>,
    on_stop: Option<Do>,
    /// Gets the puppet's own address in its first turn.
    address: Option<oneshot::Sender<Addr<Mail<Puppet>>>>,
    _owned: Option<Box<dyn Send>>,
}

impl Puppet {
    pub fn new(name: &'static str, log: Log) -> Puppet {
        Puppet { name, log, on_start: None, on_stop: None, address: None, _owned: None }
    }

    pub fn starting_with(self, turn: Do) -> Puppet {
        Puppet { on_start: Some(turn), ..self }
    }

    pub fn stopping_with(self, turn: Do) -> Puppet {
        Puppet { on_stop: Some(turn), ..self }
    }

    pub fn owning(self, value: impl Send + 'static) -> Puppet {
        Puppet { _owned: Some(Box::new(value)), ..self }
    }

    pub fn with_address(self) -> (Puppet, oneshot::Receiver<Addr<Mail<Puppet>>>) {
        let (sender, address) = oneshot::channel();
        (Puppet { address: Some(sender), ..self }, address)
    }

    pub fn into_child(self) -> Spawn<Puppet, &'static str> {
        Spawn::new(self.name, self)
    }

    fn record(&self, event: impl std::fmt::Display) {
        self.log.record(format!("{}: {event}", self.name));
    }
}

#[behavior(effects = Act, report = u32)]
impl Puppet {
    #[on_start]
    fn start(&mut self, me: Addr<Mail<Self>>) -> Acted<Self> {
        self.address.take().map(|address| address.send(me));
        self.on_start.take().unwrap_or_else(Do::nothing).0()
    }

    #[on_stop]
    fn stop(&mut self) -> Acted<Self> {
        self.record("stopping");
        self.on_stop.take().unwrap_or_else(Do::nothing).0()
    }

    fn obey(&mut self, Do(turn): Do) -> Acted<Self> {
        turn()
    }

    fn note(&mut self, Note(note): Note) {
        self.record(format!("note {note}"));
    }

    fn serve(&mut self, mut call: Call<Query>) -> Acted<Self> {
        let serve = std::mem::replace(&mut call.body, Query::echo(0)).0;
        self.obey(serve(call))
    }

    fn bounced(&mut self, bounced: Bounced<Note>) {
        self.record(format!("note {} bounced {:?}", bounced.message.0, bounced.fault));
    }

    fn answered(&mut self, Answered(answer, ()): Answered<Query>) {
        self.record(format!("answer {answer:?}"));
    }

    fn done(&mut self, Done(output, job): Done<Job, &'static str>) {
        self.record(format!("{job} gave {output}"));
    }

    fn unblocked(&mut self, Done(output, ()): Done<Blocking>) {
        self.record(format!("thread gave {output}"));
    }

    fn fired(&mut self, Fired(turn): Fired<Do>) -> Acted<Self> {
        self.obey(turn)
    }

    fn streamed(&mut self, streamed: Streamed<Feed>) {
        match streamed {
            Streamed::Item(item) => self.record(format!("item {item}")),
            Streamed::Ended(label) => self.record(format!("end of {label:?}")),
        }
    }

    fn exited(&mut self, Exited(_, exit): Exited<Note>) {
        self.record(format!("saw {exit}"));
    }

    fn heard(&mut self, FromChild(child, event): FromChild<Puppet, &'static str>) {
        self.record(match event {
            ChildEvent::Rejected(puppet, fault) => format!("{} rejected {fault:?}", puppet.name),
            ChildEvent::Created(_) => format!("{child} created"),
            ChildEvent::Started { undelivered: false } => format!("{child} started"),
            ChildEvent::Started { undelivered: true } => format!("{child} started unheard"),
            ChildEvent::Reported(report) => format!("{child} reported {report}"),
            ChildEvent::Exited(exit) => format!("{child} {exit}"),
        });
    }
}

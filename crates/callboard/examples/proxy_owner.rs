//! An actor that owns a proxy directly, to upgrade a price list behind an address that never changes.

use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;
use callboard::{ActorId, Reason};
use callboard_testkit::Probe;

#[request(u64)]
#[derive(Debug, PartialEq)]
struct Quote(u64);

#[derive(Debug, PartialEq)]
struct Prices {
    each: u64,
    journal: Addr<&'static str>,
}

/// Looks for a price for nothing, for ever.
struct Haggle;

#[task]
impl Haggle {
    async fn run(self) -> u64 {
        std::future::pending().await
    }
}

#[effects]
enum PricesEffect {
    Note(Tell<&'static str>),
    Quote(Reply<Quote>),
    Haggle(ReplyAfter<Haggle>),
}

#[behavior(effects = PricesEffect)]
impl Prices {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        send(self.journal.tell("initialized"))
    }

    fn quote(&mut self, call: Call<Quote>) -> Acted<Self> {
        match call.0 {
            0 => send(call.reply_after(Haggle)),
            items => send(call.reply(items * self.each)),
        }
    }
}

struct Audit(u64, Addr<&'static str>);

impl ActivationPlan for Audit {
    async fn activate(self) -> Result<(), Failure> {
        self.1.tell("audited").await?;
        if self.0 == 0 { Err(Failure::new("nothing is free")) } else { Ok(()) }
    }
}

#[derive(Debug, PartialEq)]
enum News {
    Serving(Addr<Call<Quote>>),
    Withdrawn(Exit),
    Trouble(String),
    Closed(Exit),
}

struct Upgrade<P>(WorkerSubmission<Prices, P>);
struct Close;

struct Shop<P: ActivationPlan> {
    first: Option<WorkerSubmission<Prices, P>>,
    control: Option<ProxyControl<Prices, P>>,
    news: Addr<News>,
}

#[effects]
enum ShopEffect<P: ActivationPlan> {
    Open(Spawn<StableProxy<Prices, P>>),
    Control(Tell<ProxyMail<Call<Quote>, WorkerSubmission<Prices, P>>>),
    Patience(Timer<ActorId>),
    Kill(StopChild),
    News(Tell<News>),
}

impl<P: ActivationPlan> Shop<P> {
    fn new(first: WorkerSubmission<Prices, P>, news: Addr<News>) -> Self {
        Shop { first: Some(first), control: None, news }
    }

    fn control(&self) -> &ProxyControl<Prices, P> {
        self.control.as_ref().expect("a child's creation is heard before any mail")
    }

    fn news_of(&self, report: ProxyReport<Prices, P>) -> News {
        match report {
            ProxyReport::Installation(outcome) | ProxyReport::Replacement(outcome) => match outcome
            {
                ProxyOutcome::Ready => News::Serving(self.control().service()),
                ProxyOutcome::Failed(failure) => News::Trouble(failure.to_string()),
                ProxyOutcome::Rejected { phase, .. } => News::Trouble(format!("busy: {phase:?}")),
                ProxyOutcome::Interrupted { .. } => News::Trouble("interrupted".to_owned()),
            },
            ProxyReport::WorkerStopped(exit) => News::Withdrawn(exit),
            ProxyReport::Unavailable { command, .. } => {
                News::Trouble(format!("no {:?}", command.body))
            }
            ProxyReport::Contradiction(fact) => News::Trouble(format!("impossible: {fact:?}")),
        }
    }
}

#[behavior(effects = ShopEffect<P>)]
impl<P: ActivationPlan> Shop<P> {
    #[on_start]
    fn open(&mut self) -> Acted<Self> {
        send(Spawn::new((), StableProxy::new()))
    }

    fn hear(&mut self, FromChild((), event): FromChild<StableProxy<Prices, P>>) -> Acted<Self> {
        match event {
            ChildEvent::Created(proxy) => {
                let control = self.control.insert(ProxyControl::new(proxy));
                Ok(Actions::cont().with_sends(self.first.take().map(|it| control.install(it))))
            }
            ChildEvent::Started { .. } => Ok(Actions::cont()),
            ChildEvent::Reported(report) => send(self.news.tell(self.news_of(report))),
            ChildEvent::Rejected(_, fault) => Err(fault.into()),
            ChildEvent::Exited(exit) => {
                Ok(Actions::stop().with_send(self.news.tell(News::Closed(exit))))
            }
        }
    }

    fn upgrade(&mut self, Upgrade(next): Upgrade<P>) -> Acted<Self> {
        send(self.control().replace(next))
    }

    fn close(&mut self, _: Close) -> Acted<Self> {
        let patience = Timer::labelled(0, Duration::from_secs(5), self.control().service().id());
        Ok(Actions::cont().with_send(self.control().shutdown()).with_send(patience))
    }

    fn lose_patience(&mut self, Fired(proxy): Fired<ActorId>) -> Acted<Self> {
        send(StopChild::Forced(proxy))
    }
}

/// Clients keep one address through an upgrade, and the owner hears of all that goes wrong.
async fn serve_and_drain() -> Result<(), Box<dyn Error>> {
    let system = System::new();
    let (mut journal, mut news) = (Probe::new(&system), Probe::new(&system));
    let notes = journal.addr();
    let prices = |each| {
        WorkerSubmission::activated(
            Prices { each, journal: notes.clone() },
            Audit(each, notes.clone()),
        )
    };
    let shop = system.spawn(Shop::new(prices(2), news.addr()));
    let News::Serving(service) = news.next().await else { panic!("no service") };
    assert_eq!([journal.next().await, journal.next().await], ["initialized", "audited"]);
    assert_eq!(service.ask(Quote(10)).await?, 20);

    shop.tell(Upgrade(prices(0))).await?;
    assert_eq!(news.next().await, News::Withdrawn(Exit::Normal));
    assert!(matches!(news.next().await, News::Trouble(why) if why.ends_with("nothing is free")));
    assert!(service.ask(Quote(1)).await.is_err());
    assert_eq!(news.next().await, News::Trouble("no Quote(1)".to_owned()));

    shop.tell(Upgrade(prices(3))).await?;
    assert_eq!(news.next().await, News::Serving(service.clone()));
    assert_eq!(service.ask(Quote(10)).await?, 30);

    shop.tell(Close).await?;
    assert_eq!(news.next().await, News::Withdrawn(Exit::Normal));
    assert_eq!(news.next().await, News::Closed(Exit::Normal));
    assert_eq!(system.run(&shop).await.1.leftovers, 0);
    Ok(())
}

/// The worker hangs and is killed, and nobody listens: the owner's last words reach custody.
async fn force_and_settle() -> Result<(), Box<dyn Error>> {
    let (custodian, custody) = mpsc::channel();
    let system = System::builder().custodian(move |it| drop(custodian.send(it))).build();
    let (journal, mut news) = (Probe::new(&system), Probe::new(&system));
    let first = WorkerSubmission::immediate(Prices { each: 2, journal: journal.addr() });
    let shop = system.spawn(Shop::new(first, news.addr()));
    let News::Serving(service) = news.next().await else { panic!("no service") };
    assert_eq!(service.ask(Quote(0)).await, Err(Fault::DeadlineExceeded));
    news.finish().await;

    shop.tell(Close).await?;
    system.run(&shop).await;
    let last_words = custody.try_recv()?;
    assert_eq!(last_words.reason, Reason::Undelivered(Fault::Stopped));
    assert_eq!(last_words.parcel.open().ok(), Some(News::Closed(Exit::Killed)));
    Ok(())
}

// The clock is paused, so that timeouts pass at once.
#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), Box<dyn Error>> {
    serve_and_drain().await?;
    force_and_settle().await
}

#[test]
fn a_proxy_can_be_shut_down_before_its_worker_exists() {
    use callboard::Verdict;
    use callboard_testkit::atomic::{FamilyEffect, ProxyOutput};
    use callboard_testkit::{Fold, addr, expect_effects, expect_turn};

    let (mut proxy, control) = (Fold::new(StableProxy::new()), ProxyControl::new(addr(0)));
    let [] = expect_effects(proxy.start());
    let install =
        control.install(WorkerSubmission::immediate(Prices { each: 2, journal: addr(1) }));
    let installing = proxy.event(callboard::Event::Mail(install.message));
    let [FamilyEffect::Spawn(worker, _)] = expect_effects(installing) else { panic!() };

    let [FamilyEffect::Output(ProxyOutput::Report(report))] =
        expect_effects(proxy.event(callboard::Event::Mail(control.shutdown().message)))
    else {
        panic!()
    };
    assert!(matches!(
        report,
        ProxyReport::Installation(ProxyOutcome::Interrupted { submission: None })
    ));
    let address = addr(2);
    let created = proxy.child(worker, ChildEvent::Created(address.clone()));
    assert!(matches!(expect_effects(created), [FamilyEffect::Stop(id)] if id == address.id()));
    let [] = expect_turn(proxy.child(worker, ChildEvent::Exited(Exit::Normal)), Verdict::Finish);
}

//! One greeter for each tenant, started, replaced and stopped on request.

use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;

use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::Probe;

#[request(String)]
struct Greet(&'static str);

struct Greeter {
    greeting: &'static str,
    journal: Addr<&'static str>,
}

/// Looks for a stranger, for ever.
struct LookUp;

#[task]
impl LookUp {
    async fn run(self) -> String {
        std::future::pending().await
    }
}

#[effects]
enum GreeterEffect {
    Note(Tell<&'static str>),
    Greet(Reply<Greet>),
    LookUp(ReplyAfter<LookUp>),
}

#[behavior(effects = GreeterEffect)]
impl Greeter {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        send(self.journal.tell("initialized"))
    }

    fn greet(&mut self, call: Call<Greet>) -> Acted<Self> {
        if call.0 == "stranger" {
            return send(call.reply_after(LookUp));
        }
        let greeting = format!("{}, {}", self.greeting, call.0);
        send(call.reply(greeting))
    }
}

struct LoadTenant(Addr<&'static str>);

impl ActivationPlan for LoadTenant {
    async fn activate(self) -> Result<(), Failure> {
        Ok(self.0.tell("loaded").await?)
    }
}

/// The peer comes first. Its protocol is the only place where the supervisor's types are written.
struct Directory<P: ActivationPlan>(Addr<EntryEvent<Greeter, P>>);

#[behavior(effects = Tell<EntryEvent<Greeter, P>>)]
impl<P: ActivationPlan> Directory<P> {
    fn hear(&mut self, news: DynamicLifecycle<&'static str, Greeter, P>) -> Acted<Self> {
        send(self.0.tell(news.event))
    }
}

/// A reply says that a change was admitted, and the lifecycle route says how it ended.
async fn serve_and_drain() -> Result<(), Box<dyn Error>> {
    let system = System::new();
    let (mut journal, mut events) = (Probe::new(&system), Probe::new(&system));
    let directory = system.spawn(Directory(events.addr()));
    let supervisor = system.spawn(dynamic(
        EntryCapacity::new(1)?,
        ActivationPolicy::new(1)?,
        UnexpectedExit::Retire,
        ActorDrainPolicy::WaitForActorGraph,
        directory.addr(),
        DiagnosticDisposition::Terminate,
    ));
    let notes = journal.addr();
    let greeter = |greeting| {
        WorkerSubmission::activated(
            Greeter { greeting, journal: notes.clone() },
            LoadTenant(notes.clone()),
        )
    };

    let admitted = supervisor.ask(Start { key: "north", submission: greeter("Hello") }).await?;
    let EntryEvent::Started { proxy: north } = events.next().await else { panic!() };
    assert_eq!([journal.next().await, journal.next().await], ["initialized", "loaded"]);
    assert_eq!(north.ask(Greet("you")).await?, "Hello, you");
    let too_late = supervisor.ask(Cancel { authority: admitted.unwrap().authority }).await?;
    assert!(matches!(too_late, CancellationReceipt::Committed(_)));

    let refused = supervisor.ask(Start { key: "south", submission: greeter("Hi") }).await?;
    let WorkerChangeRejection { submission, reason, .. } = refused.unwrap_err();
    assert_eq!(reason, StartRefusal::AtCapacity);
    assert!(supervisor.ask(Replace { key: "north", submission }).await?.is_ok());
    assert!(matches!(events.next().await, EntryEvent::Replaced { proxy } if proxy == north));
    assert_eq!(north.ask(Greet("you")).await?, "Hi, you");

    assert_eq!(supervisor.ask(Stop { key: "north" }).await?, Ok("north"));
    assert!(matches!(
        events.next().await,
        EntryEvent::EntryRetired { cause: RetirementCause::Stopped }
    ));
    assert_eq!(supervisor.ask(Query::new("north")).await?, QueryReply::Unknown { key: "north" });

    supervisor.tell(DynamicCommand::Shutdown).await?;
    let (exit, settlement) = system.run(&supervisor).await;
    assert_eq!((exit, settlement.leftovers), (Exit::Normal, 0));
    Ok(())
}

/// A worker hangs past the deadline, and nobody listens: the supervisor's last words reach custody.
async fn force_and_settle() -> Result<(), Box<dyn Error>> {
    let (custodian, custody) = mpsc::channel();
    let system = System::builder().custodian(move |it| drop(custodian.send(it.parcel))).build();
    let (journal, mut events) = (Probe::new(&system), Probe::new(&system));
    let (directory, diagnostics) = (system.spawn(Directory(events.addr())), Probe::new(&system));
    let supervisor = system.spawn(dynamic(
        EntryCapacity::new(1)?,
        ActivationPolicy::new(1)?,
        UnexpectedExit::KeepEmpty,
        ActorDrainPolicy::RetireActorGraphAfter { deadline: Duration::from_millis(20) },
        directory.addr(),
        DiagnosticDisposition::DeliverTo(diagnostics.addr()),
    ));
    let submission =
        WorkerSubmission::immediate(Greeter { greeting: "Hello", journal: journal.addr() });
    assert!(supervisor.ask(Start { key: "north", submission }).await?.is_ok());
    let EntryEvent::Started { proxy: north } = events.next().await else { panic!() };
    let impatient = north.ask(Greet("stranger")).timeout(Duration::from_millis(1));
    assert_eq!(impatient.await, Err(Fault::DeadlineExceeded));
    diagnostics.finish().await;

    assert!(!supervisor.stop().await.is_normal());
    system.shutdown().await;
    let last_words: Option<DynamicDiagnostic<&str>> =
        custody.try_iter().find_map(|parcel| parcel.open().ok());
    assert!(matches!(last_words, Some(DynamicDiagnostic::ForcedRetirement { children: 1 })));
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    serve_and_drain().await?;
    force_and_settle().await
}

#[test]
fn a_start_that_is_cancelled_in_time_gives_its_worker_back() -> Result<(), Box<dyn Error>> {
    use callboard_testkit::atomic::{DynamicOutput, FamilyEffect::Output, FamilyEffect::Spawn};
    use callboard_testkit::{Fold, addr, call, expect_effects};

    let mut supervisor = Fold::new(dynamic(
        EntryCapacity::new(1)?,
        ActivationPolicy::new(1)?,
        UnexpectedExit::Retire,
        ActorDrainPolicy::WaitForActorGraph,
        addr(1),
        DiagnosticDisposition::Terminate,
    ));
    let [] = expect_effects(supervisor.start());
    let submission = WorkerSubmission::immediate(Greeter { greeting: "Hello", journal: addr(2) });
    let started = supervisor.mail(call(1, Start { key: "north", submission }));
    let [Output(DynamicOutput::Start(reply)), Spawn(..)] = expect_effects(started) else {
        panic!()
    };

    let cancel = Cancel { authority: reply.value.unwrap().authority };
    let [Output(DynamicOutput::Publish(event)), Output(DynamicOutput::Cancel(reply))] =
        expect_effects(supervisor.mail(call(2, cancel)))
    else {
        panic!()
    };
    assert!(matches!(event.message.event, EntryEvent::OperationCancelled));
    let CancellationReceipt::Returned(_, submission) = reply.value else { panic!() };
    assert_eq!(submission.worker.greeting, "Hello");
    Ok(())
}

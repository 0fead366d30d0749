//! A search service with two kinds of worker. When the index restarts, so does the ranker after it.

use std::error::Error;
use std::sync::mpsc;
use std::time::Duration;

use callboard::atomic::*;
use callboard::one_of;
use callboard::prelude::*;
use callboard_testkit::Probe;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Index,
    Ranker,
}

#[request(String)]
#[derive(Debug, PartialEq)]
struct Search(&'static str);

struct Index {
    journal: Addr<&'static str>,
}

#[effects]
enum IndexEffect {
    Note(Tell<&'static str>),
    Found(Reply<Search>),
}

#[behavior(effects = IndexEffect)]
impl Index {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        send(self.journal.tell("initialized"))
    }

    fn search(&mut self, search: Call<Search>) -> Acted<Self> {
        if search.0.is_empty() {
            return Err(Failure::new("the index is corrupt"));
        }
        let found = format!("found {}", search.0);
        send(search.reply(found))
    }
}

struct Ranker;

/// Asks a model that never answers.
#[derive(Debug, PartialEq)]
struct Rank;

#[task]
impl Rank {
    async fn run(self) -> String {
        std::future::pending().await
    }
}

#[behavior(effects = ReplyAfter<Rank>)]
impl Ranker {
    fn search(&mut self, search: Call<Search>) -> Acted<Self> {
        send(search.reply_after(Rank))
    }
}

#[one_of]
enum Service {
    Index(Index),
    Ranker(Ranker),
}

fn service(role: Role, journal: Addr<&'static str>) -> Service {
    match role {
        Role::Index => Service::Index(Index { journal }),
        Role::Ranker => Service::Ranker(Ranker),
    }
}

struct WarmUp(Role, Addr<&'static str>);

impl ActivationPlan for WarmUp {
    async fn activate(self) -> Result<(), Failure> {
        if self.0 == Role::Index {
            self.1.tell("warmed up").await?;
        }
        Ok(())
    }
}

/// An address survives restarts. Past the restart limit, the role is retired.
async fn serve_and_drain() -> Result<(), Box<dyn Error>> {
    let system = System::new();
    let (mut journal, mut events) = (Probe::new(&system), Probe::new(&system));
    let mut diagnostics = Probe::new(&system);
    let notes = journal.addr();
    let worker = move |&role: &Role| {
        WorkerSubmission::activated(service(role, notes.clone()), WarmUp(role, notes.clone()))
    };
    let supervisor = fixed(
        worker.clone(),
        OrderedRoles::new([Role::Index, Role::Ranker])?,
        ActivationPolicy::new(1)?,
        Recovery::transient(
            WorkerFactory::new(worker),
            Strategy::RestForOne,
            RestartLimit::new(2, Duration::from_secs(600)),
            RestartRelease::exponential(Duration::from_millis(1), Duration::from_secs(1))?,
        ),
        FailureReaction::RetireMember,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::DeliverTo(diagnostics.addr()),
    );
    let supervisor = system.spawn(supervisor.publish_to(events.addr()).build()?);

    let FixedLifecycle::Started { role: Role::Index, proxy: index } = events.next().await else {
        panic!()
    };
    assert!(matches!(events.next().await, FixedLifecycle::Started { role: Role::Ranker, .. }));
    assert_eq!([journal.next().await, journal.next().await], ["initialized", "warmed up"]);
    assert_eq!(index.ask(Search("actors")).await?, "found actors");

    assert_eq!(index.ask(Search("")).await, Err(Fault::Internal));
    for restarted in [Role::Index, Role::Ranker] {
        assert!(
            matches!(events.next().await, FixedLifecycle::WorkerStopped { role, .. } if role == restarted)
        );
        assert!(
            matches!(events.next().await, FixedLifecycle::Restarted { role, .. } if role == restarted)
        );
    }
    assert_eq!(index.ask(Search("pools")).await?, "found pools");
    let capability = supervisor.ask(QueryCapability::new(Role::Index)).await?;
    assert_eq!(capability, CapabilityReply::Ready { proxy: index.clone() });

    assert_eq!(index.ask(Search("")).await, Err(Fault::Internal));
    assert!(matches!(
        diagnostics.next().await,
        FixedDiagnostic::RecoveryDenied { role: Role::Index, .. }
    ));
    assert_eq!(events.next().await, FixedLifecycle::MemberRetired { role: Role::Index });
    let status = supervisor.ask(QueryStatus::new()).await?;
    assert!(matches!(status[..], [(_, MemberStatus::Retired), (_, MemberStatus::Ready { .. })]));

    supervisor.tell(FixedCommand::Shutdown).await?;
    let (exit, settlement) = system.run(&supervisor).await;
    assert_eq!((exit, settlement.leftovers), (Exit::Normal, 0));
    Ok(())
}

/// A worker hangs past the deadline, and nobody listens: the supervisor's last words reach custody.
async fn force_and_settle() -> Result<(), Box<dyn Error>> {
    let (custodian, custody) = mpsc::channel();
    let system = System::builder().custodian(move |it| drop(custodian.send(it.parcel))).build();
    let (mut events, diagnostics) = (Probe::new(&system), Probe::new(&system));
    let supervisor = fixed(
        |_| WorkerSubmission::immediate(Ranker),
        OrderedRoles::new([Role::Ranker])?,
        ActivationPolicy::new(1)?,
        Recovery::temporary(),
        FailureReaction::StopSupervisor,
        ActorDrainPolicy::RetireActorGraphAfter { deadline: Duration::from_millis(20) },
        DiagnosticDisposition::DeliverTo(diagnostics.addr()),
    );
    let supervisor = system.spawn(supervisor.publish_to(events.addr()).build()?);
    let FixedLifecycle::Started { proxy: ranker, .. } = events.next().await else { panic!() };
    let impatient = ranker.ask(Search("actors")).timeout(Duration::from_millis(1));
    assert_eq!(impatient.await, Err(Fault::DeadlineExceeded));
    diagnostics.finish().await;

    supervisor.request_stop();
    let (exit, _) = system.run(&supervisor).await;
    assert!(exit.to_string().contains("a diagnostic could not be delivered"));
    let last_words: Option<FixedDiagnostic<Role, Ranker, ImmediateActivation, NoSource>> =
        custody.try_iter().find_map(|parcel| parcel.open().ok());
    assert!(matches!(last_words, Some(FixedDiagnostic::ForcedRetirement { children: 1 })));
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    serve_and_drain().await?;
    force_and_settle().await
}

#[test]
fn one_slot_starts_the_roles_one_after_the_other() -> Result<(), Box<dyn Error>> {
    use callboard_testkit::atomic::{FamilyEffect::*, FixedOutput::Publish};
    use callboard_testkit::{Fold, addr, expect_effects};

    let supervisor = fixed(
        |&role| WorkerSubmission::immediate(service(role, addr(1))),
        OrderedRoles::new([Role::Index, Role::Ranker])?,
        ActivationPolicy::new(1)?,
        Recovery::temporary(),
        FailureReaction::StopSupervisor,
        ActorDrainPolicy::WaitForActorGraph,
        DiagnosticDisposition::Terminate,
    );
    let mut supervisor = Fold::new(supervisor.publish_to(addr(2)).build()?);
    let [Spawn(index, _), Spawn(ranker, _)] = expect_effects(supervisor.start()) else { panic!() };
    let created = supervisor.child(index, ChildEvent::Created(addr(3)));
    assert!(matches!(expect_effects(created), [Send(to, _)] if to == index));
    let [] = expect_effects(supervisor.child(ranker, ChildEvent::Created(addr(4))));

    let ready = ChildEvent::Reported(ProxyReport::Installation(ProxyOutcome::Ready));
    let [Output(Publish(started)), Send(next, _)] = expect_effects(supervisor.child(index, ready))
    else {
        panic!()
    };
    assert_eq!(
        started,
        addr(2).tell(FixedLifecycle::Started { role: Role::Index, proxy: addr(3) })
    );
    assert_eq!(next, ranker);
    Ok(())
}

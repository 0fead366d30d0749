//! A dynamic supervisor's entries, on the runtime.

use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::Probe;

use crate::cast::*;

type Authority = CancelAuthority<u8, Clerk, Warm>;

struct Rig {
    supervisor: Handle<DynamicSupervisor<u8, Clerk, Warm>>,
    events: Probe<DynamicLifecycle<u8, Clerk, Warm>>,
}

fn warm(plan: Warm) -> WorkerSubmission<Clerk, Warm> {
    WorkerSubmission::activated(Clerk(Birth::Fine), plan)
}

impl Rig {
    fn new(stage: &Stage, exits: UnexpectedExit) -> Self {
        let (events, capacity) = (stage.probe(), EntryCapacity::new(2).unwrap());
        let supervisor = dynamic(
            capacity,
            slots(1),
            exits,
            WAIT,
            events.addr(),
            DiagnosticDisposition::Terminate,
        );
        Rig { supervisor: stage.system.spawn(supervisor), events }
    }

    async fn start(&self, key: u8, submission: WorkerSubmission<Clerk, Warm>) -> Authority {
        let receipt = self.supervisor.ask(Start { key, submission }).await.unwrap().unwrap();
        rest().await;
        receipt.authority
    }

    async fn serve(&mut self, key: u8) -> Addr<Call<Do>> {
        self.start(key, warm(Warm::After(0))).await;
        let EntryEvent::Started { proxy } = self.events.next().await.event else { panic!() };
        proxy
    }

    async fn replace(&self, key: u8, plan: Warm) -> Authority {
        let replace = Replace { key, submission: warm(plan) };
        self.supervisor.ask(replace).await.unwrap().unwrap().authority
    }

    async fn cancel(&self, authority: Authority) -> CancellationReceipt<u8, Clerk, Warm> {
        self.supervisor.ask(Cancel { authority }).await.unwrap()
    }

    async fn phase(&self, key: u8) -> Option<EntryPhase<Call<Do>>> {
        match self.supervisor.ask(Query::new(key)).await.unwrap() {
            QueryReply::Known { phase, .. } => Some(phase),
            QueryReply::Unknown { .. } => None,
        }
    }

    /// The names of the next events.
    async fn hear<const N: usize>(&mut self) -> [String; N] {
        let mut names = Vec::new();
        for _ in 0..N {
            let event = format!("{:?}", self.events.next().await.event);
            names.push(event.split(' ').next().unwrap().to_owned());
        }
        names.try_into().unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_fails_before_it_is_ready_is_heard_of_exactly_once() {
    let stillborn = || Failure::new("stillborn");
    let cases = [
        (Birth::Fails, Warm::After(0), StartFailure::InitFailed(Exit::Failed(stillborn()))),
        (Birth::Panics, Warm::After(0), StartFailure::InitFailed(Exit::Panicked(stillborn()))),
        (Birth::Stops, Warm::After(0), StartFailure::StoppedBeforeReady(Exit::Normal)),
        (Birth::Misdelivers, Warm::After(0), StartFailure::InitEffectsRejected),
        (Birth::Fine, Warm::Fails, StartFailure::ActivationRejected(Failure::new("cold"))),
        (Birth::Fine, Warm::Panics, StartFailure::ActivationRejected(Failure::new("frozen"))),
    ];
    for (birth, plan, expected) in cases {
        let stage = Stage::new();
        let rig = Rig::new(&stage, UnexpectedExit::KeepEmpty);
        rig.start(1, WorkerSubmission::activated(Clerk(birth), plan)).await;
        assert_eq!(rig.phase(1).await, None);
        let events = Vec::from_iter(rig.events.finish().await.into_iter().map(|it| it.event));
        let [EntryEvent::StartFailed { failure, .. }, EntryEvent::EntryRetired { cause }] =
            &events[..]
        else {
            panic!("{events:?}")
        };
        assert_eq!((failure, *cause), (&expected, RetirementCause::StartFailed));
        let unused = Vec::from_iter((birth != Birth::Fine).then_some(plan));
        assert_eq!(stage.custody::<Warm>(), unused, "a plan ran after a failed initialization");
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_the_system_has_no_room_for_reaches_custody() {
    // The probe, the supervisor and the proxy fit.
    let stage = Stage::with(System::builder().max_actors(3));
    let mut rig = Rig::new(&stage, UnexpectedExit::KeepEmpty);
    rig.start(1, warm(Warm::After(3))).await;
    let EntryEvent::StartFailed { failure, .. } = rig.events.next().await.event else { panic!() };
    assert_eq!(failure, StartFailure::CreationRejected(Fault::CapacityExceeded));
    assert_eq!(stage.custody::<WorkerSubmission<Clerk, Warm>>(), [warm(Warm::After(3))]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_returns_a_worker_only_until_its_proxy_has_it_and_late_readiness_is_never_published()
 {
    let stage = Stage::new();
    let mut rig = Rig::new(&stage, UnexpectedExit::KeepEmpty);
    let activating = rig.start(1, warm(Warm::After(20))).await;
    let waiting = rig.start(2, warm(Warm::After(7))).await;
    assert_eq!(rig.phase(1).await, Some(EntryPhase::AwaitingProxyOutcome));
    assert_eq!(rig.phase(2).await, Some(EntryPhase::WaitingForActivationAuthorization));

    let CancellationReceipt::Returned(waiting, submission) = rig.cancel(waiting).await else {
        panic!()
    };
    assert_eq!(submission, warm(Warm::After(7)));
    assert_eq!(rig.hear().await, ["OperationCancelled", "EntryRetired"]);
    assert!(matches!(rig.cancel(waiting).await, CancellationReceipt::Stale(_)));

    assert!(matches!(rig.cancel(activating).await, CancellationReceipt::Pending(_)));
    assert_eq!(rig.hear().await, ["OperationCancelled", "EntryRetired"]);
    tokio::time::sleep(secs(21)).await;
    assert_eq!(stage.custody::<LateActivation>(), [LateActivation(Ok(()))]);
    assert!(rig.events.finish().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn withdrawing_a_replacement_uncovers_the_exit_that_it_would_have_hidden() {
    let stage = Stage::new();
    let mut rig = Rig::new(&stage, UnexpectedExit::KeepEmpty);
    let service = rig.serve(1).await;
    rig.start(2, warm(Warm::After(20))).await;
    let replacing = rig.replace(1, Warm::After(0)).await;
    assert_eq!(service.ask(Do(Job::Last(1))).await, Ok(1));
    rest().await;

    let CancellationReceipt::Returned(replacing, _) = rig.cancel(replacing).await else { panic!() };
    assert_eq!(rig.hear().await, ["OperationCancelled", "UnexpectedWorkerStopped"]);
    assert_eq!(rig.phase(1).await, Some(EntryPhase::Empty));
    assert!(matches!(rig.cancel(replacing).await, CancellationReceipt::Cancelled(_)));
}

#[tokio::test(start_paused = true)]
async fn an_authority_from_a_twin_supervisor_is_stale() {
    let stage = Stage::new();
    let twins = [(); 2].map(|()| Rig::new(&stage, UnexpectedExit::Retire));
    let foreign = twins[0].start(1, warm(Warm::After(9))).await;
    twins[1].start(1, warm(Warm::After(9))).await;
    let CancellationReceipt::Stale(foreign) = twins[1].cancel(foreign).await else { panic!() };
    assert_eq!(twins[1].phase(1).await, Some(EntryPhase::AwaitingProxyOutcome));
    assert!(matches!(twins[0].cancel(foreign).await, CancellationReceipt::Pending(_)));
}

#[tokio::test(start_paused = true)]
async fn a_failed_replacement_leaves_an_empty_entry_that_keeps_its_address() {
    let stage = Stage::new();
    let mut rig = Rig::new(&stage, UnexpectedExit::Retire);
    let service = rig.serve(1).await;
    rig.replace(1, Warm::Fails).await;
    assert_eq!(rig.hear().await, ["ReplacementFailed"]);
    let (refused, heard) = tokio::join!(service.ask(Do(Job::Echo(1))), rig.hear());
    assert_eq!((refused, heard), (Err(Fault::Internal), ["CommandUnavailable".to_owned()]));

    rig.replace(1, Warm::After(1)).await;
    let stop = rig.supervisor.ask(Stop { key: 1 }).await.unwrap();
    assert_eq!(stop, Err(StopRejection { key: 1, reason: StopRefusal::Unavailable }));
    assert_eq!(rig.hear().await, ["Replaced"]);
    assert_eq!(service.ask(Do(Job::Last(2))).await, Ok(2));
    assert_eq!(rig.hear().await, ["UnexpectedWorkerStopped", "EntryRetired"]);
}

#[tokio::test(start_paused = true)]
async fn a_stopping_entry_keeps_its_key_until_its_worker_has_finished() {
    let stage = Stage::new();
    let mut rig = Rig::new(&stage, UnexpectedExit::Retire);
    let working = tokio::spawn(rig.serve(1).await.ask(Do(Job::Slow(5))).into_future());
    rest().await;
    assert_eq!(rig.supervisor.ask(Stop { key: 1 }).await, Ok(Ok(1)));
    let again = rig.supervisor.ask(Stop { key: 1 }).await.unwrap().unwrap_err();
    let start = rig.supervisor.ask(Start { key: 1, submission: warm(Warm::Fails) }).await.unwrap();
    assert_eq!(again.reason, StopRefusal::AlreadyStopping);
    assert_eq!(start.unwrap_err().reason, StartRefusal::AlreadyExists);

    assert_eq!(working.await.unwrap(), Ok(5));
    assert_eq!(rig.hear().await, ["EntryRetired"]);
    rig.serve(1).await;
}

#[tokio::test(start_paused = true)]
async fn a_flooded_worker_does_not_stop_its_supervisor_from_serving_others() {
    let stage = Stage::with(System::builder().mailbox_capacity(1));
    let mut rig = Rig::new(&stage, UnexpectedExit::Retire);
    let flooded = rig.serve(1).await;
    for _ in 0..8 {
        tokio::spawn(flooded.ask(Do(Job::Slow(1000))).into_future());
    }
    rest().await;
    rig.replace(1, Warm::After(0)).await;
    let asked = tokio::time::Instant::now();
    assert_eq!((rig.phase(1).await, asked.elapsed().as_secs()), (Some(EntryPhase::Replacing), 0));
}

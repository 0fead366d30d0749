//! Shutdown, custody and nesting, on the runtime.

use callboard::atomic::*;
use callboard::prelude::*;
use callboard::{Event, Settlement};
use callboard_testkit::atomic::FamilyEffect;
use callboard_testkit::{Fold, addr, expect_effects};
use tokio::time::Instant;

use crate::cast::*;

const ESCALATE: FailureReaction = FailureReaction::StopSupervisor;

#[tokio::test(start_paused = true)]
async fn activations_share_their_slots() {
    let stage = Stage::new();
    let (mut events, started) = (stage.probe(), Instant::now());
    let slow = |_: &u8| WorkerSubmission::activated(Clerk(Birth::Fine), Warm::After(10));
    let built = fixed(
        slow,
        roles(5),
        slots(2),
        Recovery::temporary(),
        ESCALATE,
        WAIT,
        DiagnosticDisposition::Terminate,
    );
    stage.system.spawn(built.publish_to(events.addr()).build().unwrap());
    for seconds in [10, 10, 20, 20, 30] {
        assert!(matches!(events.next().await, FixedLifecycle::Started { .. }));
        assert_eq!(started.elapsed().as_secs(), seconds);
    }
}

#[test]
fn a_drain_asks_children_to_stop_in_reverse_order_and_only_once() {
    let built = fixed(
        clerk,
        roles(3),
        slots(3),
        Recovery::temporary(),
        ESCALATE,
        WAIT,
        DiagnosticDisposition::Terminate,
    );
    let mut supervisor = Fold::new(built.build().unwrap());
    for (spawn, number) in expect_effects::<_, 3>(supervisor.start()).into_iter().zip(1..) {
        let FamilyEffect::Spawn(proxy, _) = spawn else { panic!("{spawn:?}") };
        let [_install] = expect_effects(supervisor.child(proxy, ChildEvent::Created(addr(number))));
    }
    let stopped = expect_effects(supervisor.event(Event::StopRequested)).map(|stop| match stop {
        FamilyEffect::Stop(child) => child,
        other => panic!("{other:?}"),
    });
    assert_eq!(stopped, [3, 2, 1].map(|number| addr::<()>(number).id()));
    let [] = expect_effects(supervisor.mail(FixedCommand::Shutdown));
}

type Unrouted = FixedSupervisor<u8, Clerk, ImmediateActivation, NoSource>;

async fn lone_clerk(stage: &Stage) -> (Handle<Unrouted>, Addr<Call<Do>>) {
    let (recovery, terminate) = (Recovery::temporary(), DiagnosticDisposition::Terminate);
    let built = fixed(clerk, roles(1), slots(1), recovery, ESCALATE, WAIT, terminate);
    let supervisor = stage.system.spawn(built.build().unwrap());
    rest().await;
    let capability = supervisor.ask(QueryCapability::new(0)).await;
    let Ok(CapabilityReply::Ready { proxy }) = capability else { panic!("{capability:?}") };
    (supervisor, proxy)
}

#[tokio::test(start_paused = true)]
async fn commands_that_a_proxy_accepted_before_a_shutdown_are_served() {
    let stage = Stage::with(System::builder().mailbox_capacity(2));
    let (supervisor, proxy) = lone_clerk(&stage).await;
    // One is being served, the worker's mailbox is full, and the last waits in the proxy's.
    let calls = [1, 2, 3, 4].map(|it| tokio::spawn(proxy.ask(Do(Job::Slow(it))).into_future()));
    rest().await;
    assert_eq!(supervisor.stop().await, Exit::Normal);
    for (call, seconds) in calls.into_iter().zip(1..) {
        assert_eq!(call.await.unwrap(), Ok(seconds));
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_routes_an_unavailable_command_reaches_custody_and_stops_nothing() {
    let stage = Stage::new();
    let (supervisor, proxy) = lone_clerk(&stage).await;
    assert_eq!(proxy.ask(Do(Job::Last(1))).await, Ok(1));
    tokio::spawn(proxy.ask(Do(Job::Echo(2))).into_future());
    rest().await;
    let kept: Vec<FixedDiagnostic<u8, Clerk, ImmediateActivation, NoSource>> = stage.custody();
    assert!(
        matches!(&kept[..], [FixedDiagnostic::Unavailable { command, .. }] if command.0 == Job::Echo(2))
    );
    assert_eq!(supervisor.stop().await, Exit::Normal);
}

#[tokio::test(start_paused = true)]
async fn terminate_outranks_a_reaction_that_would_carry_on() {
    let stage = Stage::new();
    let pool = fifo(
        |role| WorkerSubmission::immediate(Hand([Birth::Fine, Birth::Panics][usize::from(*role)])),
        roles(2),
        slots(1),
        PoolRecovery::temporary(PoolFailureReaction::RetireRole),
        BacklogCapacity::new(0),
        Interruption::Fail,
        WAIT,
        DiagnosticDisposition::Terminate,
    );
    assert!(matches!(stage.system.spawn(pool.unwrap()).exited().await, Exit::Failed(_)));
    let kept: Vec<PoolDiagnostic<u8, Hand, ImmediateActivation, NoSource>> = stage.custody();
    assert!(matches!(kept[..], [PoolDiagnostic::StartFailed { role: 1, .. }]));
}

#[tokio::test(start_paused = true)]
async fn the_run_outlasts_a_forced_retirement_for_as_long_as_an_activation_does() {
    let stage = Stage::new();
    let mut diagnostics = stage.probe();
    let pool = fifo(
        |role| WorkerSubmission::activated(Hand(Birth::Fine), Warm::After(20 * u64::from(*role))),
        roles(2),
        slots(2),
        PoolRecovery::temporary(PoolFailureReaction::StopPool),
        BacklogCapacity::new(1),
        Interruption::Fail,
        ActorDrainPolicy::RetireActorGraphAfter { deadline: secs(5) },
        DiagnosticDisposition::DeliverTo(diagnostics.addr()),
    );
    let (pool, started) = (stage.system.spawn(pool.unwrap()), Instant::now());
    let hung = tokio::spawn(pool.ask(Execute::new(Job::Slow(1000))).into_future());
    rest().await;
    assert_eq!((pool.stop().await, started.elapsed().as_secs()), (Exit::Normal, 5));
    assert!(matches!(diagnostics.next().await, PoolDiagnostic::ForcedRetirement { children: 1 }));
    let (payload, reason) = (Job::Slow(1000), ReturnReason::PoolShutdown);
    assert_eq!(
        hung.await.unwrap(),
        Ok(Err(Unfinished::Returned { payload, reason, may_have_run: true }))
    );

    let (_, Settlement { leftovers, .. }) = stage.system.run(&pool).await;
    assert_eq!((started.elapsed().as_secs(), leftovers, stage.system.actors()), (20, 1, 0));
    assert_eq!(stage.custody::<LateActivation>(), [LateActivation(Ok(()))]);
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_gives_up_is_restarted_by_its_supervisor_and_a_failure_there_escalates() {
    let pool = |_: &u8| {
        let recovery = PoolRecovery::temporary(PoolFailureReaction::StopPool);
        let (backlog, terminate) = (BacklogCapacity::new(9), DiagnosticDisposition::Terminate);
        let pool =
            fifo(hand, roles(2), slots(1), recovery, backlog, Interruption::Fail, WAIT, terminate);
        pool.map(WorkerSubmission::immediate).map_err(|rejected| rejected.to_string())
    };
    let once = || RestartLimit::new(1, secs(999));
    let now = RestartRelease::immediate();
    let stage = Stage::new();
    let (mut events, mut diagnostics) = (stage.probe(), stage.probe());
    let (route, inner_diagnostics) = (events.addr(), stage.probe().addr());
    let supervisor = move |_: &u8| {
        let recovery =
            Recovery::transient(WorkerFactory::new(pool), Strategy::OneForOne, once(), now);
        let diagnostics = DiagnosticDisposition::DeliverTo(inner_diagnostics.clone());
        let built = fixed(pool, roles(1), slots(1), recovery, ESCALATE, WAIT, diagnostics);
        WorkerSubmission::immediate(built.publish_to(route.clone()).build().unwrap())
    };
    let recovery = Recovery::transient(
        WorkerFactory::new(supervisor.clone()),
        Strategy::OneForOne,
        once(),
        now,
    );
    let route = DiagnosticDisposition::DeliverTo(diagnostics.addr());
    let root = fixed(supervisor, roles(1), slots(1), recovery, ESCALATE, WAIT, route);
    let root = stage.system.spawn(root.build().unwrap());

    // Each supervisor allows one restart, so there are four pools in all.
    for _ in 0..4 {
        let pool = loop {
            match events.next().await {
                FixedLifecycle::Started { proxy, .. } | FixedLifecycle::Restarted { proxy, .. } => {
                    break proxy;
                }
                _ => {}
            }
        };
        assert_eq!((pool.ask(Execute::new(Job::Echo(1))).await, root.exit()), (Ok(Ok(1)), None));
        assert!(pool.ask(Execute::new(Job::Crash)).await.unwrap().is_err());
    }
    assert!(matches!(diagnostics.next().await, FixedDiagnostic::RecoveryDenied { .. }));
    let (exit, settlement) = stage.system.run(&root).await;
    assert!(exit.to_string().contains("crashed"), "the first cause is lost: {exit}");
    assert_eq!(settlement.leftovers, 0);
}

//! A fixed supervisor's restarts: which, how many, how soon, and from where.

use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::Probe;
use tokio::time::Instant;

use crate::cast::*;

struct Rig<S: SupplyWorkers<u8, Clerk>> {
    stage: Stage,
    supervisor: Handle<FixedSupervisor<u8, Clerk, ImmediateActivation, S>>,
    events: Probe<FixedLifecycle<u8, Call<Do>>>,
    diagnostics: Probe<FixedDiagnostic<u8, Clerk, ImmediateActivation, S>>,
    proxies: Vec<Addr<Call<Do>>>,
}

impl<S: SupplyWorkers<u8, Clerk>> Rig<S> {
    async fn new(count: u8, recovery: Recovery<S>, reaction: FailureReaction) -> Self {
        let stage = Stage::new();
        let (mut events, diagnostics) = (stage.probe(), stage.probe());
        let route = DiagnosticDisposition::DeliverTo(diagnostics.addr());
        let built = fixed(clerk, roles(count), slots(1), recovery, reaction, WAIT, route);
        let supervisor = stage.system.spawn(built.publish_to(events.addr()).build().unwrap());
        let mut proxies = Vec::new();
        for next in 0..count {
            let FixedLifecycle::Started { role, proxy } = events.next().await else { panic!() };
            assert_eq!(role, next);
            proxies.push(proxy);
        }
        Rig { stage, supervisor, events, diagnostics, proxies }
    }

    async fn crash(&self, role: usize) {
        assert_eq!(self.proxies[role].ask(Do(Job::Crash)).await, Err(Fault::Internal));
    }

    async fn restarted(&mut self) -> u8 {
        loop {
            if let FixedLifecycle::Restarted { role, proxy } = self.events.next().await {
                assert_eq!(proxy, self.proxies[usize::from(role)]);
                return role;
            }
        }
    }

    /// Crashes role 0, and gives the seconds until it is back.
    async fn outage(&mut self) -> u64 {
        let crashed = Instant::now();
        self.crash(0).await;
        self.restarted().await;
        crashed.elapsed().as_secs()
    }

    async fn is_ready(&self) -> Vec<bool> {
        let all = self.supervisor.ask(QueryStatus::new()).await.unwrap();
        all.iter().map(|(_, status)| matches!(status, MemberStatus::Ready { .. })).collect()
    }
}

fn restarts(
    strategy: Strategy,
    limit: usize,
    release: RestartRelease,
) -> Recovery<WorkerFactory<u8, Clerk>> {
    Recovery::transient(
        WorkerFactory::new(clerk),
        strategy,
        RestartLimit::new(limit, secs(100)),
        release,
    )
}

#[tokio::test(start_paused = true)]
async fn each_strategy_restarts_its_own_set_of_roles_in_order() {
    let cases = [
        (Strategy::OneForOne, vec![1]),
        (Strategy::RestForOne, vec![1, 2]),
        (Strategy::OneForAll, vec![0, 1, 2]),
    ];
    for (strategy, expected) in cases {
        let recovery = restarts(strategy, 9, RestartRelease::immediate());
        let rig = Rig::new(3, recovery, FailureReaction::StopSupervisor).await;
        rig.crash(1).await;
        rest().await;
        let restarted = rig.events.finish().await.into_iter().filter_map(|event| match event {
            FixedLifecycle::Restarted { role, .. } => Some(role),
            _ => None,
        });
        assert_eq!(Vec::from_iter(restarted), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn only_permanent_recovery_restarts_a_worker_that_chose_to_stop() {
    let (limit, now) = (RestartLimit::new(9, secs(1)), RestartRelease::immediate());
    let permanent = Recovery::permanent(WorkerFactory::new(clerk), Strategy::OneForAll, limit, now);
    let cases = [
        (permanent, RecoveryAdmission::Admitted, true),
        (restarts(Strategy::OneForAll, 9, now), RecoveryAdmission::Ineligible, false),
    ];
    for (policy, recovery, is_back) in cases {
        let mut rig = Rig::new(2, policy, FailureReaction::StopSupervisor).await;
        assert_eq!(rig.proxies[0].ask(Do(Job::Last(1))).await, Ok(1));
        let stopped = FixedLifecycle::WorkerStopped { role: 0, exit: Exit::Normal, recovery };
        assert_eq!(rig.events.next().await, stopped);
        rest().await;
        assert_eq!(rig.is_ready().await, [is_back, true]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_command_for_an_empty_role_comes_back_and_is_not_replayed() {
    let mut rig = Rig::new(1, Recovery::temporary(), FailureReaction::StopSupervisor).await;
    rig.crash(0).await;
    assert!(matches!(rig.events.next().await, FixedLifecycle::WorkerStopped { .. }));
    let asking = tokio::spawn(rig.proxies[0].ask(Do(Job::Echo(5))).into_future());
    let FixedLifecycle::Unavailable { role: 0, command, phase } = rig.events.next().await else {
        panic!()
    };
    assert_eq!((command.0, phase), (Job::Echo(5), ProxyPhase::Empty));
    drop(command);
    assert_eq!(asking.await.unwrap(), Err(Fault::Internal));

    let capability = |role| rig.supervisor.ask(QueryCapability::new(role));
    assert_eq!(
        capability(0).await,
        Ok(CapabilityReply::Unavailable { status: MemberStatus::Empty })
    );
    assert_eq!(capability(1).await, Ok(CapabilityReply::UnknownRole));
}

#[tokio::test(start_paused = true)]
async fn delays_grow_to_their_cap_and_start_again_after_a_healthy_window() {
    let cases = [
        (RestartRelease::constant(secs(2)), [2, 2, 2, 2]),
        (RestartRelease::linear(secs(2), secs(7)), [2, 4, 6, 7]),
        (RestartRelease::exponential(secs(2), secs(9)), [2, 4, 8, 9]),
    ];
    for (release, delays) in cases {
        let recovery = restarts(Strategy::OneForOne, 9, release.unwrap());
        let mut rig = Rig::new(1, recovery, FailureReaction::StopSupervisor).await;
        for delay in delays {
            assert_eq!(rig.outage().await, delay);
        }
        tokio::time::sleep(secs(100)).await;
        assert_eq!(rig.outage().await, 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_delay_that_would_overflow_is_the_cap() {
    let release = RestartRelease::exponential(secs(1), secs(3)).unwrap();
    let mut rig =
        Rig::new(1, restarts(Strategy::OneForOne, 999, release), FailureReaction::StopSupervisor)
            .await;
    for _ in 0..200 {
        rig.outage().await;
    }
    assert_eq!(rig.outage().await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_recovery_that_the_budget_cannot_pay_in_full_is_denied_until_charges_age_out() {
    let recovery = restarts(Strategy::OneForAll, 4, RestartRelease::immediate());
    let mut rig = Rig::new(3, recovery, FailureReaction::RetireMember).await;
    rig.crash(0).await;
    rest().await;
    rig.crash(2).await;
    let denied = rig.diagnostics.next().await;
    assert!(matches!(denied, FixedDiagnostic::RecoveryDenied { role: 2, exit: Exit::Failed(_) }));
    assert_eq!(rig.is_ready().await, [true, true, false]);

    tokio::time::sleep(secs(101)).await;
    rig.crash(0).await;
    rest().await;
    assert_eq!(rig.is_ready().await, [true, true, false]);
    assert!(rig.diagnostics.finish().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn delayed_restarts_of_a_worker_that_always_fails_count_and_then_the_reaction_runs() {
    let broken = WorkerFactory::new(|_: &u8| WorkerSubmission::immediate(Clerk(Birth::Fails)));
    let (limit, release) =
        (RestartLimit::new(3, secs(100)), RestartRelease::constant(secs(5)).unwrap());
    let recovery = Recovery::transient(broken, Strategy::OneForOne, limit, release);
    let rig = Rig::new(2, recovery, FailureReaction::StopSupervisor).await;
    let crashed = Instant::now();
    rig.crash(0).await;
    assert!(rig.supervisor.exited().await.to_string().contains("RecoveryDenied"));
    assert_eq!(crashed.elapsed().as_secs(), 15);

    use FixedDiagnostic::{RecoveryDenied, StartFailed};
    let all = rig.diagnostics.finish().await;
    assert!(
        matches!(
            all[..],
            [StartFailed { .. }, StartFailed { .. }, StartFailed { .. }, RecoveryDenied { .. }]
        ),
        "{all:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_source_that_refuses_one_role_costs_nothing_and_fails_only_the_stopped_role() {
    let source = WorkerFactory::from_async(|role: u8| async move {
        tokio::time::sleep(secs(1)).await;
        if role == 2 { Err("out of stock") } else { Ok(clerk(&role)) }
    });
    let (limit, now) = (RestartLimit::new(4, secs(100)), RestartRelease::immediate());
    let recovery = Recovery::transient(source, Strategy::OneForAll, limit, now);
    let mut rig = Rig::new(4, recovery, FailureReaction::RetireMember).await;
    rig.crash(2).await;
    let FixedDiagnostic::WorkerPreparationFailed(failure) = rig.diagnostics.next().await else {
        panic!()
    };
    assert_eq!((failure.role(), failure.remaining_roles()), (&2, &[3][..]));
    assert_eq!(failure.reason(), &WorkerPreparationFailureReason::WorkerRejected("out of stock"));
    assert_eq!(failure.prepared(), [(0, clerk(&0)), (1, clerk(&1))]);
    assert_eq!(failure.into_prepared(), [(0, clerk(&0)), (1, clerk(&1))]);
    assert_eq!(rig.events.next().await, FixedLifecycle::MemberRetired { role: 2 });

    rig.crash(0).await;
    assert_eq!([rig.restarted().await, rig.restarted().await, rig.restarted().await], [0, 1, 3]);
}

/// A source written by hand, with nothing in stock.
struct Warehouse {
    is_on_fire: bool,
}

impl WorkerSource<u8, Clerk> for Warehouse {
    type WorkerRejection = ();
    type SourceRejection = &'static str;
}

impl SupplyWorkers<u8, Clerk> for Warehouse {
    async fn supply(&mut self, _: u8) -> Supplied<Self, u8, Clerk> {
        assert!(!self.is_on_fire, "fire");
        Err(WorkerPreparationFailureReason::SourceRejected("closed"))
    }
}

#[tokio::test(start_paused = true)]
async fn a_source_that_is_closed_or_panics_fails_the_recovery_and_not_the_supervisor() {
    use WorkerPreparationFailureReason::{Panicked, SourceRejected};

    for (is_on_fire, reason) in
        [(false, SourceRejected("closed")), (true, Panicked(Failure::new("fire")))]
    {
        let (limit, now) = (RestartLimit::new(4, secs(100)), RestartRelease::immediate());
        let recovery =
            Recovery::permanent(Warehouse { is_on_fire }, Strategy::OneForOne, limit, now);
        let mut rig = Rig::new(2, recovery, FailureReaction::RetireMember).await;
        rig.crash(0).await;
        let FixedDiagnostic::WorkerPreparationFailed(failure) = rig.diagnostics.next().await else {
            panic!()
        };
        assert_eq!(failure.reason(), &reason);
        assert_eq!(rig.is_ready().await, [false, true]);
    }
}

#[tokio::test(start_paused = true)]
async fn workers_that_a_source_makes_after_the_supervisor_has_stopped_reach_custody() {
    let source = WorkerFactory::from_async(|role: u8| async move {
        tokio::time::sleep(secs(10)).await;
        clerk(&role)
    });
    let (limit, now) = (RestartLimit::new(4, secs(100)), RestartRelease::immediate());
    let recovery = Recovery::permanent(source, Strategy::OneForOne, limit, now);
    let rig = Rig::new(1, recovery, FailureReaction::StopSupervisor).await;
    rig.crash(0).await;
    rest().await;
    assert_eq!((rig.supervisor.stop().await, rig.stage.system.leftovers()), (Exit::Normal, 0));
    rig.stage.system.shutdown().await;
    assert_eq!(rig.stage.custody::<Vec<WorkerSubmission<Clerk>>>(), [[clerk(&0)]]);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_cancels_a_delayed_restart_and_its_worker_reaches_custody() {
    let recovery = restarts(Strategy::OneForOne, 9, RestartRelease::constant(secs(50)).unwrap());
    let rig = Rig::new(1, recovery, FailureReaction::StopSupervisor).await;
    rig.crash(0).await;
    rest().await;
    let asked = Instant::now();
    assert_eq!((rig.supervisor.stop().await, asked.elapsed().as_secs()), (Exit::Normal, 0));
    assert_eq!(rig.stage.custody::<WorkerSubmission<Clerk>>(), [clerk(&0)]);
}

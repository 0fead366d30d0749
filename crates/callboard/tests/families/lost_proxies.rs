//! A proxy that dies, which only a fold can be told of.

use callboard::ChildEvent;
use callboard::atomic::*;
use callboard::prelude::*;
use callboard_testkit::atomic::{DynamicOutput, FamilyEffect, FixedOutput};
use callboard_testkit::{Fold, addr, call, expect_effects};

use crate::cast::*;

#[test]
fn a_fixed_supervisor_reports_it_and_retires_the_role() {
    let supervisor = fixed(
        clerk,
        roles(2),
        slots(2),
        Recovery::temporary(),
        FailureReaction::RetireMember,
        WAIT,
        DiagnosticDisposition::DeliverTo(addr(1)),
    );
    let mut supervisor = Fold::new(supervisor.build().unwrap());
    let [FamilyEffect::Spawn(first, _), _] = expect_effects(supervisor.start()) else { panic!() };
    let _ = supervisor.child(first, ChildEvent::Created(addr(2))).unwrap();

    let lost = supervisor.child(first, ChildEvent::Exited(Exit::Killed));
    let [FamilyEffect::Diagnose(told), ..] = &lost.unwrap().into_effects().collect::<Vec<_>>()[..]
    else {
        panic!()
    };
    assert!(matches!(told.message, FixedDiagnostic::ProxyFailed { role: 0, exit: Exit::Killed }));

    let status = expect_effects(supervisor.mail(call(3, QueryStatus::new())));
    let [FamilyEffect::Output(FixedOutput::Status(reply))] = status else { panic!() };
    assert_eq!(reply.value, [(0, MemberStatus::Retired), (1, MemberStatus::CreatingProxy)]);
}

#[test]
fn a_dynamic_supervisor_reports_it_fails_the_start_and_frees_the_key() {
    let mut supervisor = Fold::new(dynamic(
        EntryCapacity::new(1).unwrap(),
        slots(1),
        UnexpectedExit::Retire,
        WAIT,
        addr::<DynamicLifecycle<u8, Clerk>>(1),
        DiagnosticDisposition::DeliverTo(addr(2)),
    ));
    let _ = supervisor.start().unwrap();
    let started = supervisor.mail(call(3, Start { key: 7, submission: clerk(&7) }));
    let spawned = started.unwrap().into_effects().find_map(|effect| match effect {
        FamilyEffect::Spawn(proxy, _) => Some(proxy),
        _ => None,
    });
    let phase = |supervisor: &mut Fold<DynamicSupervisor<u8, Clerk>>| match expect_effects(
        supervisor.mail(call(4, Query::new(7))),
    ) {
        [FamilyEffect::Output(DynamicOutput::Query(reply))] => reply.value,
        other => panic!("{other:?}"),
    };
    assert_eq!(
        phase(&mut supervisor),
        QueryReply::Known { key: 7, phase: EntryPhase::CreatingProxy }
    );
    let _ = supervisor.child(spawned.unwrap(), ChildEvent::Created(addr(5))).unwrap();

    let lost = supervisor.child(spawned.unwrap(), ChildEvent::Exited(Exit::Killed));
    let (mut diagnostics, mut events) = (Vec::new(), Vec::new());
    for effect in lost.unwrap().into_effects() {
        match effect {
            FamilyEffect::Diagnose(told) => diagnostics.push(told.message),
            FamilyEffect::Output(DynamicOutput::Publish(told)) => events.push(told.message.event),
            _ => {}
        }
    }
    assert!(matches!(diagnostics[..], [DynamicDiagnostic::ProxyFailed { key: 7, .. }]));
    assert!(matches!(
        events[..],
        [
            EntryEvent::StartFailed { .. },
            EntryEvent::EntryRetired { cause: RetirementCause::ProxyFailed }
        ]
    ));
    assert_eq!(phase(&mut supervisor), QueryReply::Unknown { key: 7 });
}

use std::io;

use callboard::prelude::*;
use callboard_testkit::{Fold, call};
use delivery_dispatch::server::tracking::application::{
    Forget, Record, TrackingEffect, TrackingServer,
};
use delivery_dispatch::shared::contracts::DeliveryStatus::{self, *};
use delivery_dispatch::shared::contracts::{DeliveryStatusChangedReq, DeliveryStatusChangedRes};

use super::{effects, fired};
use crate::world::{CUSTOMER, name};

fn changed(status: DeliveryStatus) -> Call<DeliveryStatusChangedReq> {
    let (delivery_id, customer_id) = (name("d"), name(CUSTOMER));
    call(
        1,
        DeliveryStatusChangedReq {
            delivery_id,
            customer_id,
            status,
            courier_id: None,
            occurred_at_unix_ms: 1,
        },
    )
}

fn acknowledged(status: DeliveryStatus) -> Reply<DeliveryStatusChangedReq> {
    changed(status).reply(DeliveryStatusChangedRes { delivery_id: name("d"), status })
}

/// Gives it a status, which it must start to record and not yet acknowledge.
fn begin(tracking: &mut Fold<TrackingServer>, status: DeliveryStatus) {
    let started = effects(tracking.mail(changed(status)));
    let [TrackingEffect::Record(run)] = &started[..] else { panic!("{started:?}") };
    assert_eq!(run.task, Record(changed(status).body));
}

fn record(tracking: &mut Fold<TrackingServer>, status: DeliveryStatus) -> Timer<Forget> {
    begin(tracking, status);
    let done = effects(tracking.fact(Done::<Record, _>(Ok(()), changed(status))));
    let Ok([TrackingEffect::Reply(reply), TrackingEffect::Forget(timer)]) =
        <[_; 2]>::try_from(done)
    else {
        panic!("expected a reply and a timer")
    };
    assert_eq!(reply, acknowledged(status));
    timer
}

#[test]
fn a_repeated_or_backward_status_is_acknowledged_and_not_recorded() {
    let mut tracking = Fold::new(TrackingServer::default());
    let _forget = record(&mut tracking, Accepted);
    for status in [Accepted, Reassigned, Failed] {
        assert_eq!(tracking.mail(changed(status)), send(acknowledged(Accepted)));
    }
}

#[test]
fn a_retry_is_refused_during_the_write_and_recorded_if_that_failed() {
    let mut tracking = Fold::new(TrackingServer::default());
    begin(&mut tracking, Assigned);
    assert_eq!(tracking.mail(changed(Assigned)), Ok(Actions::cont()));
    let failed = Done::<Record, _>(Err(io::ErrorKind::StorageFull.into()), changed(Assigned));
    assert_eq!(tracking.fact(failed), Ok(Actions::cont()));
    let _forget = record(&mut tracking, Assigned);
}

#[test]
fn a_delivery_is_forgotten_by_the_timer_of_its_latest_status() {
    let mut tracking = Fold::new(TrackingServer::default());
    let (first, last) = (record(&mut tracking, Assigned), record(&mut tracking, Failed));
    assert!(matches!(first, Timer::Set { label: Some(_), .. }));
    assert_eq!(first, last, "the later timer replaces the earlier");
    effects(tracking.fact(fired(last)));
    begin(&mut tracking, Failed);
}

use std::time::Duration;

use callboard::prelude::*;
use callboard_testkit::{Fold, call};
use delivery_dispatch::server::customer_gateway::infrastructure::customer_actor::{
    CustomerActor, CustomerEffect,
};
use delivery_dispatch::shared::configuration::MAX_PER_ACTOR;
use delivery_dispatch::shared::contracts::DeliveryStatus::{self, *};
use delivery_dispatch::shared::contracts::FollowDeliveryReq;

use super::{effects, fired};
use crate::world::{name, update};

fn customer() -> Fold<CustomerActor> {
    Fold::new(CustomerActor::new(Duration::from_secs(60)))
}

fn follow(delivery: &str) -> Call<FollowDeliveryReq> {
    call(1, FollowDeliveryReq { delivery_id: name(delivery) })
}

fn pushed(effects: &[CustomerEffect]) -> Vec<DeliveryStatus> {
    let status = |effect: &_| {
        if let CustomerEffect::Status(Push(it)) = effect { Some(it.status) } else { None }
    };
    effects.iter().filter_map(status).collect()
}

#[test]
fn a_status_waits_for_both_a_subscription_and_a_session() {
    let mut customer = customer();
    assert_eq!(pushed(&effects(customer.mail(Bound))), []);
    assert_eq!(pushed(&effects(customer.mail(update("d", Assigned)))), []);
    assert_eq!(pushed(&effects(customer.mail(follow("d")))), [Assigned]);
    assert_eq!(pushed(&effects(customer.mail(update("d", Accepted)))), [Accepted]);
    effects(customer.mail(Disconnected));
    for status in [PickedUp, Delivered] {
        assert_eq!(pushed(&effects(customer.mail(update("d", status)))), []);
    }
    assert_eq!(pushed(&effects(customer.mail(Bound))), [PickedUp, Delivered]);
    assert_eq!(pushed(&effects(customer.mail(Bound))), []);
}

#[test]
fn a_backlog_goes_out_in_batches_and_what_is_left_survives_a_disconnect() {
    let mut customer = customer();
    for delivery in (0..250).map(|n| n.to_string()) {
        effects(customer.mail(follow(&delivery)));
        effects(customer.mail(update(&delivery, Failed)));
    }
    let mut first = effects(customer.mail(Bound));
    assert_eq!(pushed(&first).len(), 100);
    let CustomerEffect::CatchUp(timer) = first.remove(0) else { panic!("no next batch") };
    assert_eq!(pushed(&effects(customer.fact(fired(timer)))).len(), 100);
    effects(customer.mail(Disconnected));
    assert_eq!(pushed(&effects(customer.mail(Bound))).len(), 50);
}

#[test]
fn the_idle_time_ends_a_subscription_and_what_it_kept() {
    let mut customer = customer();
    effects(customer.mail(follow("d")));
    let kept = effects(customer.mail(update("d", Assigned))).pop();
    let Some(CustomerEffect::Forget(timer)) = kept else { panic!("{kept:?}") };
    effects(customer.fact(fired(timer)));
    assert_eq!(pushed(&effects(customer.mail(Bound))), []);
    assert_eq!(pushed(&effects(customer.mail(update("d", Accepted)))), []);
}

#[test]
fn a_full_table_gives_up_what_nobody_follows_and_then_refuses() {
    let mut customer = customer();
    effects(customer.mail(update("unfollowed", Assigned)));
    for n in 1..MAX_PER_ACTOR {
        effects(customer.mail(follow(&n.to_string())));
    }
    let made_room = effects(customer.mail(follow("last")));
    assert!(made_room.iter().any(|it| matches!(it, CustomerEffect::GiveUp(_))), "{made_room:?}");
    assert!(made_room.contains(&CustomerEffect::Reply(follow("last").reply(true))));
    assert_eq!(customer.mail(follow("too many")), send(follow("too many").reply(false)));
}

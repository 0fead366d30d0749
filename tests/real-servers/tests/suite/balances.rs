//! The `balances` example, with its owner killed or frozen in the middle of deposits.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use callboard::prelude::*;
use callboard_servers::{Signal, poll};
use futures_util::future::join_all;
use real_servers::account::{Account, Deposit};

use crate::world::{Backend, World};

async fn no_acknowledged_deposit_is_lost(blow: Signal) {
    let mut world = World::new(Backend::Redis).await;
    let (mut owner, teller) = (world.host().await, world.caller().await);
    let account = Account::id("savings");
    assert_eq!(teller.ask(&account, Deposit(0)).await, Ok(0));
    let _successor = world.host().await;

    let (acknowledged, in_doubt, over) = (RefCell::new(Vec::new()), Cell::new(0), Cell::new(false));
    let deposits = join_all((0..16).map(async |_| {
        while !over.get() {
            match teller.ask_within(&account, Deposit(1), Duration::from_secs(60)).await {
                Ok(balance) => acknowledged.borrow_mut().push(balance),
                Err(Fault::Unavailable) => in_doubt.set(in_doubt.get() + 1),
                Err(fault) => panic!("{fault}"),
            }
        }
    }));
    let go_on = async || {
        let goal = acknowledged.borrow().len() + 500;
        poll(async || Ok((acknowledged.borrow().len() >= goal).then_some(()))).await.unwrap();
    };
    let failure = async {
        go_on().await;
        owner.signal(blow).unwrap();
        poll(async || Ok((in_doubt.get() > 0).then_some(()))).await.unwrap();
        go_on().await;
        if blow == Signal::STOP {
            owner.signal(Signal::CONT).unwrap();
        }
        assert!(!owner.ended().await.unwrap().success());
        go_on().await;
        over.set(true);
    };
    tokio::join!(deposits, failure);

    let (mut acknowledged, in_doubt) = (acknowledged.into_inner(), in_doubt.get());
    let (count, balance) =
        (acknowledged.len() as u64, teller.ask(&account, Deposit(0)).await.unwrap());
    assert!(
        (count..=count + in_doubt).contains(&balance),
        "{balance} after {count} and {in_doubt}"
    );
    assert!(in_doubt <= 16, "only what was in flight to the dead owner fails");
    acknowledged.sort_unstable();
    acknowledged.dedup();
    assert_eq!(acknowledged.len() as u64, count, "no balance was reached twice");
}

#[tokio::test]
async fn a_killed_owner_loses_no_acknowledged_deposit() {
    no_acknowledged_deposit_is_lost(Signal::KILL).await;
}

#[tokio::test]
async fn a_frozen_owner_that_wakes_loses_no_acknowledged_deposit() {
    no_acknowledged_deposit_is_lost(Signal::STOP).await;
}

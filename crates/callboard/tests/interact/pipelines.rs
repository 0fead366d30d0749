use std::time::Duration;

use callboard::cluster::bus::BusMessage;
use callboard::interact::{Job, JobError, Outcome};
use callboard_servers::poll;
use futures_util::{FutureExt, StreamExt};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::rig::{Answer, Rig, Work, call, ending, header, in_time};

on_both_brokers!(
    a_stage_is_fed_the_value_of_an_earlier_one,
    a_failed_stage_skips_those_after_it_and_starts_its_recovery,
    messages_start_runs_and_those_with_one_key_take_turns,
    a_backlog_keeps_its_order_through_a_takeover,
    a_resumed_run_repeats_no_finished_stage,
);

fn stages(outcome: &Outcome) -> String {
    let each = outcome.stages.iter().map(|it| format!("{}:{}", it.stage, it.state));
    each.collect::<Vec<_>>().join(" ")
}

async fn a_stage_is_fed_the_value_of_an_earlier_one(rig: Rig) {
    let (_ana, mut reports) = (rig.answering("ana", "ask", 3).await, rig.tap("t.report.ana").await);
    let outcome = rig.coordinator().await.run(call("checked", "ana")).await.unwrap();
    assert_eq!(stages(&outcome), "price:completed tell:completed alarm:skipped");
    assert_eq!(outcome.value, Some(json!({ "price": { "n": 3 } })));
    let report = reports.next().await.unwrap();
    assert_eq!(report.payload, r#"{"n":3}"#);
    assert_eq!(header(&report, "Callboard-Cause"), outcome.operation.to_string());
}

async fn a_failed_stage_skips_those_after_it_and_starts_its_recovery(rig: Rig) {
    let (mut ben, mut cho) = (rig.puppet("ben", "notify").await, rig.puppet("cho", "ask").await);
    let operation = rig.coordinator().await.start(call("checked", "cho")).await.unwrap();
    cho.next().await.fail(JobError::permanent("no"));
    let outcome = operation.await.unwrap();
    assert_eq!(ending(&outcome), "failed stage");
    assert_eq!(stages(&outcome), "price:failed tell:skipped alarm:completed");
    assert_eq!(ben.next().await.job.id, "cho");
}

#[tokio::test(start_paused = true)]
async fn a_run_that_passes_its_deadline_cancels_its_running_stages() {
    let rig = Rig::embedded();
    let (mut ana, coordinator) = (rig.puppet("ana", "ask").await, rig.coordinator().await);
    let outcome = coordinator.run(call("checked", "ana")).await.unwrap();
    assert_eq!(ending(&outcome), "failed deadline");
    assert_eq!(stages(&outcome), "price:cancelled tell:skipped alarm:skipped");
    ana.next().await.job.cancelled().await;
}

async fn messages_start_runs_and_those_with_one_key_take_turns(rig: Rig) {
    let (closed, mut outcomes) = mpsc::unbounded_channel();
    let builder = rig.builder().on_outcome(move |origin, outcome| {
        if &*origin.name == "fulfil" {
            closed.send(ending(outcome)).unwrap();
        }
    });
    let _coordinator = builder.start().await.unwrap();
    let _peers = [rig.answering("ana", "keep", 1).await, rig.answering("ben", "keep", 1).await];
    let mut cho = rig.puppet("cho", "brief").await;
    for order in [
        "{}",
        r#"{"id":"a1","lane":"a"}"#,
        r#"{"id":"a2","lane":"a"}"#,
        r#"{"id":"b1","lane":"b"}"#,
    ] {
        rig.publish("t.stored.order", order).await;
    }
    assert_eq!(outcomes.recv().await.unwrap(), "rejected invalid-payload");
    let mut firsts = [cho.next().await, cho.next().await];
    firsts.sort_by_key(|it| it.job.id.clone());
    let [a1, b1] = firsts;
    assert_eq!([&a1.job.id, &b1.job.id], ["a1", "b1"]);
    b1.reply(1);
    assert_eq!(outcomes.recv().await.unwrap(), "completed");
    assert!(cho.is_idle());
    a1.reply(1);
    assert_eq!(cho.next().await.job.id, "a2");
    assert_eq!(outcomes.try_recv().unwrap(), "completed");
}

/// More than are started at once.
const BACKLOG: usize = 300;

type Lane = fn(usize) -> usize;

async fn store_backlog(rig: &Rig, lane: Lane) {
    for number in 0..BACKLOG {
        let order = json!({ "id": number.to_string(), "lane": lane(number).to_string() });
        let message = BusMessage::new("t.stored.order", order.to_string());
        rig.broker.bus().publish(message).await.unwrap();
    }
}

async fn a_backlog_keeps_its_order_through_a_takeover(rig: Rig) {
    let _others = [rig.answering("ana", "keep", 1).await, rig.answering("ben", "keep", 1).await];
    let (mut cho, mut coordinators) =
        (rig.puppet("cho", "brief").await, vec![rig.coordinator().await]);
    store_backlog(&rig, |_| 0).await;
    for number in 0..BACKLOG {
        let held = cho.next().await;
        assert_eq!(held.job.id, number.to_string());
        if number == 20 {
            coordinators.push(rig.coordinator().await);
        }
        held.reply(1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_backlog_starts_a_few_runs_at_a_time_and_none_times_out_while_it_waits() {
    let lanes: [(Lane, u64); 2] = [(|_| 0, 10 * BACKLOG as u64), (|number| number, 20)];
    for (lane, seconds) in lanes {
        let rig = Rig::embedded();
        let slowly = |_: Job<Work>| sleep(Duration::from_secs(10)).map(|()| Ok(Answer { n: 1 }));
        let _cho = rig.broker.peer(&rig.contract, "cho").serve("brief", slowly).await.unwrap();
        let _others =
            [rig.answering("ana", "keep", 1).await, rig.answering("ben", "keep", 1).await];
        let (closed, mut outcomes) = mpsc::unbounded_channel();
        let builder = rig.builder().on_outcome(move |origin, outcome| {
            _ = (&*origin.name == "fulfil").then(|| closed.send(ending(outcome)));
        });
        let (_coordinator, started) = (builder.start().await.unwrap(), Instant::now());
        store_backlog(&rig, lane).await;
        for _ in 0..BACKLOG {
            assert_eq!(outcomes.recv().await.unwrap(), "completed");
        }
        assert_eq!(started.elapsed().as_secs(), seconds);
    }
}

#[tokio::test]
async fn a_transient_coordinator_starts_no_run_for_what_was_stored_before_it() {
    let mut rig = Rig::on_nats().await;
    let mut cho = rig.puppet("cho", "brief").await;
    rig.publish("t.stored.order", r#"{"id":"old","lane":"a"}"#).await;
    let stored = async || {
        Ok((rig.api("STREAM.INFO.T", json!({})).await["state"]["messages"] == 1).then_some(()))
    };
    poll(stored).await.unwrap();
    rig.broker = rig.broker.transient();
    let _coordinator = rig.coordinator().await;
    rig.publish("t.stored.order", r#"{"id":"new","lane":"a"}"#).await;
    assert_eq!(in_time(cho.next()).await.job.id, "new");
}

async fn a_resumed_run_repeats_no_finished_stage(rig: Rig) {
    let (mut ana, mut cho) = (rig.puppet("ana", "keep").await, rig.puppet("cho", "brief").await);
    let (_ben, first) = (rig.answering("ben", "keep", 1).await, rig.coordinator().await);
    let order = call("fulfil", "").payload(json!({ "id": "a", "lane": "a" }));
    let id = first.start(order).await.unwrap().id();
    cho.next().await.reply(7);
    let held = ana.next().await;
    drop(first);

    let run = rig.coordinator().await.find(id).await.unwrap();
    held.reply(1);
    assert_eq!(run.await.unwrap().value, Some(json!({ "first": { "n": 7 }, "second": 2 })));
    assert!(ana.is_idle() && cho.is_idle());
}

//! Operations that outlive their coordinator.

use std::time::Duration;

use bytes::Bytes;
use callboard::contract::Contract;
use callboard::interact::{BrokerError, Halted, Journal, MemoryJournal, Progress};
use callboard_servers::poll;
use futures_util::StreamExt;
use serde_json::json;

use crate::rig::{CONTRACT, Rig, call, ending, in_time, states};

/// A coordinator's records, with a line of `=` after each. Its spans are a century, so it never expires.
const FIXTURE: &str = include_str!("journal-1.txt");

on_both_brokers!(
    an_offline_peer_gets_its_branch_when_it_returns,
    a_request_comes_again_if_its_peer_dies,
    a_request_comes_no_more_often_than_its_stream_allows,
    a_request_that_has_expired_is_never_worked_on,
    a_successor_counts_what_came_in_time_and_keeps_the_deadline,
    a_result_that_went_to_a_superseded_process_still_counts,
    an_outcome_that_came_about_long_ago_is_kept_for_its_caller,
    a_lapsed_claim_is_not_worked_on_when_its_peer_returns,
    only_the_latest_process_of_a_name_advances_an_operation,
    an_entry_larger_than_a_record_is_resumed,
    an_operation_ends_under_the_rules_that_it_began_with,
);

async fn an_offline_peer_gets_its_branch_when_it_returns(rig: Rig) {
    let _ana = rig.answering("ana", "keep", 1).await;
    let operation = rig.coordinator().await.start(call("keep", "a")).await.unwrap();
    let answered =
        |it: Progress| async move { matches!(it, Progress::Branch(it) if it.result.is_some()) };
    assert!(operation.watch().any(answered).await);
    let _ben = rig.answering("ben", "keep", 2).await;
    assert_eq!(operation.await.unwrap().value, Some(json!(3)));
}

async fn a_request_comes_again_if_its_peer_dies(rig: Rig) {
    let mut cho = rig.puppet("cho", "brief").await;
    let operation = rig.coordinator().await.start(call("brief", "a")).await.unwrap();
    let _lost = cho.next().await;
    drop(cho);
    let _cho = rig.answering("cho", "brief", 2).await;
    assert_eq!(operation.await.unwrap().value, Some(json!({ "n": 2 })));
}

async fn a_request_comes_no_more_often_than_its_stream_allows(mut rig: Rig) {
    let once = CONTRACT.replace("{ ackWait: 1s }", "{ ackWait: 1s, maxDeliver: 1 }");
    let once = once.replace("retain: 0s\n      deadline: 1m", "retain: 0s\n      deadline: 4s");
    // Another peer, because a consumer keeps the settings that it was made with.
    rig.contract = Contract::parse("once.yaml", once.replace("[cho]", "[dee]")).unwrap();
    let mut dee = rig.puppet("dee", "brief").await;
    let coordinator = rig.coordinator().await;
    let operation = coordinator.start(call("brief", "a")).await.unwrap();
    let _lost = dee.next().await;
    drop(dee);
    let _dee = rig.answering("dee", "brief", 2).await;
    assert_eq!(states(&operation.await.unwrap()), "dee:open");
    let next = coordinator.run(call("brief", "b")).await.unwrap();
    assert_eq!(next.value, Some(json!({ "n": 2 })));
}

async fn a_request_that_has_expired_is_never_worked_on(mut rig: Rig) {
    let expiring = CONTRACT.replace("{ stream: T }", "{ stream: T, expire: 1s }");
    rig.contract = Contract::parse("expiring.yaml", expiring).unwrap();
    assert_eq!(rig.broker.provision(&rig.contract).await.unwrap().drift, []);
    let coordinator = rig.coordinator().await;
    assert_eq!(states(&coordinator.run(call("brief", "old")).await.unwrap()), "cho:expired");
    coordinator.start(call("brief", "new")).await.unwrap();
    assert_eq!(rig.puppet("cho", "brief").await.next().await.job.id, "new");
}

async fn a_result_that_went_to_a_superseded_process_still_counts(rig: Rig) {
    let (mut ana, mut ben) = (rig.puppet("ana", "keep").await, rig.puppet("ben", "keep").await);
    // Shorter than the time after which the broker delivers a result again.
    let keep = || call("keep", "a").deadline(Duration::from_millis(1900));
    let first = rig.coordinator().await;
    first.start(keep()).await.unwrap();
    let held = [ana.next().await, ben.next().await];
    let rejoined = rig.coordinator().await.start(keep()).await.unwrap();
    held.into_iter().for_each(|it| it.reply(1));
    assert_eq!(rejoined.await.unwrap().value, Some(json!(2)));
}

async fn an_outcome_that_came_about_long_ago_is_kept_for_its_caller(rig: Rig) {
    let rig = rig.edited("min: 100ms }", "min: 100ms }\n      retain: 2s");
    let (mut ana, mut ben) = (rig.puppet("ana", "keep").await, rig.puppet("ben", "keep").await);
    let keep = || call("keep", "a").deadline(Duration::from_secs(2));
    let first = rig.coordinator().await;
    let id = first.start(keep()).await.unwrap().id();
    let held = [ana.next().await, ben.next().await];
    drop(first);
    let unretained = Duration::from_millis(held[0].job.deadline.unwrap() + 2100);
    held.into_iter().for_each(|it| it.reply(1));
    poll(async || Ok((std::time::UNIX_EPOCH.elapsed()? > unretained).then_some(()))).await.unwrap();

    let second = rig.coordinator().await;
    second.find(id).await.unwrap().await.unwrap();
    let again = second.run(keep()).await.unwrap();
    assert_eq!((again.operation, again.value), (id, Some(json!(2))));
}

async fn a_lapsed_claim_is_not_worked_on_when_its_peer_returns(rig: Rig) {
    let contract = (CONTRACT.replace("{ peers: [cho] }", "{ peers: [ana, ben] }"))
        .replace(
            "complete: all-successful\n      aggregate: { sum: /n }\n      dedupe",
            "complete: one\n      dedupe",
        )
        .replace(
            "{ stream: T }",
            "{ stream: T }\n      distribute: { any: { claim: 1s } }\n      retry: { attempts: 2 }",
        );
    let rig = Rig { contract: Contract::parse("claiming.yaml", contract).unwrap(), ..rig };
    let (_ben, coordinator) = (rig.answering("ben", "brief", 2).await, rig.coordinator().await);
    assert_eq!(states(&coordinator.run(call("brief", "old")).await.unwrap()), "ben:succeeded");
    let mut ana = rig.puppet("ana", "brief").await;
    coordinator.start(call("brief", "new")).await.unwrap();
    assert_eq!(ana.next().await.job.id, "new");
}

async fn a_successor_counts_what_came_in_time_and_keeps_the_deadline(rig: Rig) {
    let (mut ana, mut ben) = (rig.puppet("ana", "keep").await, rig.puppet("ben", "keep").await);
    let (first, mut held) = (rig.coordinator().await, Vec::new());
    let keep = |id| call("keep", id).deadline(Duration::from_secs(2));
    for id in ["in time", "too late"] {
        first.start(keep(id)).await.unwrap();
        held.extend([ana.next().await, ben.next().await]);
    }
    drop(first);
    let (mut stored, last) = (rig.tap("t.stored.answer.>").await, held.pop().unwrap());
    held.into_iter().for_each(|it| it.reply(1));
    let deadline = Duration::from_millis(last.job.deadline.unwrap() + 5);
    poll(async || Ok((std::time::UNIX_EPOCH.elapsed()? > deadline).then_some(()))).await.unwrap();
    last.reply(1);
    assert_eq!(stored.by_ref().take(4).count().await, 4);

    let second = rig.coordinator().await;
    let [in_time, too_late] = &second.resumed().await[..] else { panic!("two were open") };
    assert_eq!(in_time.outcome().await.unwrap().value, Some(json!(2)));
    let too_late = too_late.outcome().await.unwrap();
    assert_eq!(
        (&*ending(&too_late), &*states(&too_late)),
        ("failed deadline", "ana:succeeded ben:open")
    );
    assert_eq!(second.run(keep("too late")).await.unwrap(), too_late);
}

async fn only_the_latest_process_of_a_name_advances_an_operation(rig: Rig) {
    let first = rig.coordinator().await;
    let operation = first.start(call("keep", "a")).await.unwrap();
    let second = rig.coordinator().await;
    let _peers = [rig.answering("ana", "keep", 1).await, rig.answering("ben", "keep", 2).await];
    assert_eq!(second.run(call("keep", "b")).await.unwrap().value, Some(json!(3)));
    let outcome = second.run(call("keep", "a")).await.unwrap();
    assert_eq!((outcome.operation, outcome.value), (operation.id(), Some(json!(3))));

    assert_eq!(first.run(call("keep", "c")).await, Err(Halted::Superseded));
    assert_eq!(operation.await, Err(Halted::Superseded));
}

async fn an_entry_larger_than_a_record_is_resumed(rig: Rig) {
    let large = call("brief", &"a".repeat(700_000));
    let id = rig.coordinator().await.start(large).await.unwrap().id();
    let operation = rig.coordinator().await.find(id).await.unwrap();
    let mut cho = rig.puppet("cho", "brief").await;
    let held = cho.next().await;
    assert_eq!(held.job.id.len(), 700_000);
    held.reply(1);
    assert!(operation.await.unwrap().is_completed());
}

async fn an_operation_ends_under_the_rules_that_it_began_with(mut rig: Rig) {
    rig.coordinator().await.start(call("keep", "a")).await.unwrap();
    let refusal = rig.builder().only(["brief"]).start().await.unwrap_err().to_string();
    assert!(
        refusal.ends_with("it has open operations of `keep`, which is not run here"),
        "{refusal}"
    );

    rig.contract = Contract::parse("changed.yaml", CONTRACT.replace("sum: /n", "min: /n")).unwrap();
    let _peers = [rig.answering("ana", "keep", 1).await, rig.answering("ben", "keep", 2).await];
    let changed = rig.coordinator().await;
    assert_eq!(changed.run(call("keep", "a")).await.unwrap().value, Some(json!(3)));
    assert_eq!(changed.run(call("keep", "b")).await.unwrap().value, Some(json!(1)));
}

#[tokio::test]
async fn the_journal_keeps_only_what_a_successor_would_need() {
    let rig = Rig::on_nats().await;
    let (_cho, coordinator) = (rig.answering("cho", "brief", 1).await, rig.coordinator().await);
    let other = rig.builder().named("other").start().await.unwrap();
    let open = other.start(call("keep", "a")).await.unwrap().id();
    for _ in 0..50 {
        assert!(coordinator.run(call("brief", "a")).await.unwrap().is_completed());
    }
    let records = async || {
        let info =
            rig.api("STREAM.INFO.CALLBOARD_JOURNAL", json!({ "subjects_filter": ">" })).await;
        info["state"]["subjects"]["_CALLBOARD.journal.main"].as_u64().unwrap()
    };
    poll(async || Ok((records().await <= 2).then_some(()))).await.unwrap();
    assert!(coordinator.run(call("brief", "a")).await.unwrap().is_completed());
    assert!(rig.builder().named("other").start().await.unwrap().find(open).await.is_some());
}

async fn with_journal(journal: impl Journal, text: &str) -> Rig {
    let mut rig = Rig::embedded();
    for record in text.split_terminator("=\n") {
        journal.append("main", None, record.to_owned().into()).await.unwrap();
    }
    rig.broker = rig.broker.journal(journal);
    rig
}

#[tokio::test]
async fn a_stored_journal_of_format_1_is_resumed() {
    in_time(resume_the_fixture()).await;
}

async fn resume_the_fixture() {
    let rig = with_journal(MemoryJournal::default(), FIXTURE).await;
    let coordinator = rig.coordinator().await;
    let _peers = [rig.answering("ben", "keep", 20).await, rig.answering("cho", "brief", 30).await];
    let resumed = coordinator.resumed().await;
    let [closed, open, run, ..] = &resumed[..] else { panic!("{resumed:?}") };
    assert_eq!(closed.outcome().await.unwrap().value, Some(json!(3)));
    assert_eq!(open.outcome().await.unwrap().value, Some(json!(21)));
    assert_eq!(coordinator.run(call("keep", "open")).await.unwrap().operation, open.id());
    let _ana = rig.answering("ana", "keep", 10).await;
    assert_eq!(
        run.outcome().await.unwrap().value,
        Some(json!({ "first": { "n": 30 }, "second": 30 }))
    );
}

#[tokio::test]
async fn a_journal_that_cannot_be_read_stops_the_start() {
    let damaged = FIXTURE.replacen("\"Admit\"", "\"Admix\"", 1);
    for (text, why) in
        [("callboard-journal 2 0 1 1\n", "it is in format \"2\""), (&damaged, "is damaged")]
    {
        let refusal = with_journal(MemoryJournal::default(), text)
            .await
            .builder()
            .start()
            .await
            .unwrap_err()
            .to_string();
        assert!(refusal.contains(why), "{refusal}");
    }
}

/// Loses the answer to each append, and is trimmed to this position while it is being read.
struct Troubled(MemoryJournal, u64);

#[async_trait::async_trait]
impl Journal for Troubled {
    async fn append(
        &self,
        name: &str,
        last: Option<u64>,
        record: Bytes,
    ) -> Result<Option<u64>, BrokerError> {
        match self.0.append(name, last, record).await? {
            Some(_) if last.is_some() => Err(BrokerError::Unavailable("no answer".to_owned())),
            answer => Ok(answer),
        }
    }

    async fn read(&self, name: &str, after: u64) -> Result<Option<(u64, Bytes)>, BrokerError> {
        if after == 2 {
            self.0.trim(name, self.1).await?;
        }
        self.0.read(name, after).await
    }

    async fn trim(&self, name: &str, before: u64) -> Result<(), BrokerError> {
        self.0.trim(name, before).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_trim_during_the_replay_revives_nothing_and_a_lost_answer_is_no_takeover() {
    let second = FIXTURE.split("=\n").position(|it| it.contains(r#"{"id":"open"}"#)).unwrap();
    let rig = with_journal(Troubled(MemoryJournal::default(), second as u64 + 1), FIXTURE).await;
    let (_ben, coordinator) = (rig.answering("ben", "keep", 20).await, rig.coordinator().await);
    let oldest = coordinator.resumed().await.remove(0);
    assert_eq!(in_time(oldest.outcome()).await.unwrap().value, Some(json!(21)));
}

//! Real processes, killed without warning.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, Mutex};

use callboard::interact::{Job, Serving};
use callboard_servers::Process;
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::watch;

use crate::rig::{Answer, Rig, Work, call, in_time};

const URL: &str = "CALLBOARD_TEST_NATS";
const CALLS: usize = 400;

/// For each key, the operations in whose name its work was asked for.
type Asked = Arc<Mutex<BTreeMap<String, Vec<String>>>>;

/// Two peers that each answer with the call's number, and a count of the jobs that they have had.
async fn peers(rig: &Rig) -> (Vec<Serving>, Asked, watch::Receiver<usize>) {
    let (mut serving, asked, (count, counted)) = (Vec::new(), Asked::default(), watch::channel(0));
    for peer in ["ana", "ben"] {
        let (asked, count) = (Arc::clone(&asked), count.clone());
        let work = move |job: Job<Work>| {
            asked.lock().unwrap().entry(job.id.clone()).or_default().push(job.operation.clone());
            count.send_modify(|count| *count += 1);
            async move { Ok(Answer { n: job.id.parse()? }) }
        };
        serving.push(rig.broker.peer(&rig.contract, peer).serve("keep", work).await.unwrap());
    }
    (serving, asked, counted)
}

/// Makes every call, and gives the operation of each once its sum is seen to be right.
async fn make_calls(rig: &Rig) -> Vec<String> {
    let coordinator = &rig.coordinator().await;
    let calls = stream::iter(0..CALLS).map(async |n| {
        let outcome = coordinator.run(call("keep", &n.to_string())).await.unwrap();
        assert_eq!(outcome.value, Some(json!(2 * n)), "{outcome:?}");
        outcome.operation.to_string()
    });
    calls.buffered(16).collect().await
}

fn assert_one_operation_for_each_call(asked: &Asked, operations: &[String]) {
    for (n, operation) in operations.iter().enumerate() {
        assert!(asked.lock().unwrap()[&n.to_string()].iter().all(|it| it == operation), "call {n}");
    }
}

#[tokio::test]
#[ignore = "the test below runs it, as the process to kill"]
async fn coordinator_process() {
    make_calls(&Rig::connected_to(&std::env::var(URL).unwrap()).await).await;
}

#[tokio::test]
async fn killing_the_coordinator_loses_nothing_and_counts_nothing_twice() {
    let (rig, logs) = (Rig::on_nats().await, tempfile::tempdir().unwrap());
    let (_peers, asked, mut jobs) = peers(&rig).await;
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "crashes::coordinator_process"]).env(URL, rig.url());
    for kill_at in (1..2 * CALLS).step_by(97) {
        let _killed = Process::start("coordinator", &mut command, logs.path()).unwrap();
        in_time(jobs.wait_for(|jobs| *jobs >= kill_at)).await.unwrap();
    }
    assert_one_operation_for_each_call(&asked, &in_time(make_calls(&rig)).await);
    assert_eq!(*jobs.borrow(), 2 * CALLS);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn killing_the_broker_loses_nothing_and_counts_nothing_twice() {
    let mut rig = Rig::on_nats().await;
    let (mut server, (_peers, asked, mut jobs)) = (rig.server.take().unwrap(), peers(&rig).await);
    let restarts = tokio::spawn(async move {
        for kill_at in [50, 301, 555] {
            jobs.wait_for(|jobs| *jobs >= kill_at).await.unwrap();
            tokio::task::block_in_place(|| server.resume()).unwrap();
        }
        server
    });
    let operations = in_time(make_calls(&rig)).await;
    let _server = restarts.await.unwrap();
    assert_one_operation_for_each_call(&asked, &operations);
}

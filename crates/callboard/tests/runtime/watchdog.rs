//! A handler that blocks its thread is named while it still does.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use callboard::prelude::*;

use crate::observed::{Metrics, keep_log, logged};
use crate::puppet::*;
use crate::stage::*;

pub const KEPT_FIELDS: &[&str] = &["lasted", "traceparent", "exit", "from_test"];

fn watched(node: &str) -> Stage {
    keep_log(KEPT_FIELDS);
    Stage::with(System::builder().name(node).warn_blocked_after(Duration::from_millis(100)))
}

fn warnings(node: &str) -> Vec<String> {
    logged(&["a handler is blocking its thread", &format!("node={node:?}")])
}

/// Keeps its thread, which is Tokio's only one, until it has been warned of so many times.
fn block_until_named(node: &str, times: usize) {
    let deadline = Instant::now() + PATIENCE;
    while warnings(node).len() < times {
        assert!(Instant::now() < deadline, "no warning came");
        thread::park_timeout(Duration::from_millis(5));
    }
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_stops_tokio_is_named_again_as_the_time_doubles() {
    let stage = watched("stopped");
    let [bystander, culprit] = ["a", "b"].map(|name| stage.spawn(name));
    let block = Query::served_by(|call| {
        block_until_named("stopped", 2);
        Do::one(call.reply(0))
    });
    bystander.act(culprit.ask(block));
    stage.expect(&["a: answer Ok(0)"]).await;
    let metrics = Metrics::new();
    stage.system.record_metrics();
    assert!(metrics.value("callboard_blocked_handlers_total", &["Puppet"]) >= Some(1.0));
    let named = format!("actor=\"runtime::puppet::Puppet\" id={:?} lasted=", culprit.id());
    let warnings = warnings("stopped");
    let times: Vec<_> = warnings.iter().filter_map(|it| Some(it.split_once(&named)?.1)).collect();
    assert!(times.ends_with(&["100ms", "200ms"]) || times.contains(&"400ms"), "{warnings:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_blocks_its_callers_thread_is_named() {
    let stage = watched("inline");
    let a = stage.spawn("a");
    for _ in 0..500 {
        a.ask(Query::echo(1)).await.unwrap();
    }
    let (ran_on, earlier) = (mpsc::channel(), warnings("inline").len());
    let block = Query::served_by(move |call| {
        ran_on.0.send(thread::current().id()).unwrap();
        block_until_named("inline", earlier + 1);
        Do::one(call.reply(7))
    });
    let caller =
        thread::spawn(move || futures_util::FutureExt::now_or_never(a.ask(block).into_future()));
    let callers_thread = caller.thread().id();
    assert_eq!(caller.join().unwrap(), Some(Ok(7)));
    assert_eq!(ran_on.1.try_recv(), Ok(callers_thread));
}

/// Other tests keep the watchdog of this process awake, so this one runs in a process of its own.
#[cfg(target_os = "linux")]
#[test]
fn the_watchdog_never_wakes_while_no_actor_runs_and_still_sees_the_next_to_block() {
    const ALONE: &str = "CALLBOARD_TEST_IS_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        let ran = again.args(["--exact", thread::current().name().unwrap()]).env(ALONE, "1");
        let report = String::from_utf8(ran.output().unwrap().stdout).unwrap();
        return assert!(report.contains(" 1 passed"), "{report}");
    }

    threaded().block_on(async {
        let stage = watched("idle");
        let a = stage.spawn("a");
        a.ask(Query::echo(0)).await.unwrap();
        // A thread that wakes at all does so several times between two of these looks.
        let (mut looks, mut last) = (tokio::time::interval(SECOND / 2), None);
        soon(async {
            while last.is_none() || last != watchdog_sleeps() {
                looks.tick().await;
                last = watchdog_sleeps();
                looks.tick().await;
            }
        })
        .await;
        let earlier = warnings("idle").len();
        let block = Query::served_by(move |call| {
            block_until_named("idle", earlier + 1);
            Do::one(call.reply(7))
        });
        assert_eq!(a.ask(block).await, Ok(7));
    });
}

/// The kernel's count of the times that the watchdog has gone to sleep.
#[cfg(target_os = "linux")]
fn watchdog_sleeps() -> Option<String> {
    let threads = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let mut states = threads.flat_map(|it| std::fs::read_to_string(it.path().join("status")));
    let state = states.find(|state| state.contains("callboard-watch"))?;
    state.lines().find(|line| line.starts_with("voluntary_ctxt_switches")).map(str::to_owned)
}

//! A Rust coordinator with generated TypeScript peers, on a real NATS server.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use callboard::cluster::bus::{NatsBus, async_nats};
use callboard::interact::{BranchState, Broker, Status};
use callboard_servers::{NodeTools, Process, Program, Server};
use generated::exchanges::interactions::*;

use crate::in_time;
use crate::rust::work;

const TOOLCHAIN: &str = "../../crates/callboard-contract/tests/toolchain";
const MANUAL: &str = include_str!("../../../../docs/generated-calls.md");

/// Type-checks, lints and builds the peers of every contract, the team and the manual's example.
fn build() -> PathBuf {
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("typescript-peers");
    let source = project.join("src");
    _ = fs::remove_dir_all(&source);
    for contract in fs::read_dir(generated::FOLDER).unwrap().map(Result::unwrap) {
        let folder = source.join(contract.file_name());
        fs::create_dir_all(&folder).unwrap();
        for file in ["contract.ts", "peers.ts"] {
            fs::copy(contract.path().join(file), folder.join(file)).unwrap();
        }
    }
    NodeTools::install(Path::new("../..")).unwrap().lend_to(&project).unwrap();
    fs::copy(Path::new(TOOLCHAIN).join("eslint.config.js"), project.join("eslint.config.js"))
        .unwrap();
    fs::copy(Path::new(TOOLCHAIN).join("tsconfig.json"), source.join("tsconfig.json")).unwrap();
    fs::copy("typescript/team.ts", source.join("team.ts")).unwrap();
    let example = MANUAL.split_once("```ts\n").unwrap().1.split_once("```").unwrap().0;
    fs::write(source.join("review/manual.ts"), example).unwrap();

    for line in ["npx tsc --project src", "npx eslint src/**/*.ts"] {
        let (program, arguments) = line.split_once(' ').unwrap();
        let output = Command::new(program)
            .args(arguments.split(' '))
            .current_dir(&project)
            .output()
            .unwrap();
        let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert!(output.status.success(), "`{line}` failed:\n{out}{errors}");
    }
    source.join("built/team.js")
}

#[tokio::test]
async fn typescript_peers_answer_fail_renew_stop_and_take_what_was_stored() {
    let (team, logs) = (build(), tempfile::tempdir().unwrap());
    let server = Server::start(Program::Nats).unwrap();
    let broker = Broker::new(NatsBus::connect(&server.url()).await.unwrap());
    broker.provision(&CONTRACT).await.unwrap();
    let builder = broker.coordinator(&CONTRACT).named("main").only(["ask", "claim", "keep"]);
    let builder = builder.policy("rights", async |_| Ok(true)).policy("admins", async |_| Ok(true));
    let coordinator = builder.start().await.unwrap();
    let asking = |id| ask(&"ana".parse().unwrap(), &work(id));

    let stored = coordinator.start_call(keep(&work("while offline"))).await.unwrap();
    let mut team =
        Process::start("team", Command::new("node").arg(team).arg(server.url()), logs.path())
            .unwrap();
    team.line_after("ready").await.unwrap();
    assert!(team.line_after("RangeError").await.unwrap().contains("is not a valid peer"));

    in_time(async {
        assert_eq!(stored.await.unwrap().value, Some(2));
        assert_eq!(coordinator.call(asking("flaky")).await.unwrap().value.unwrap().n, 3);

        let refused = coordinator.call(asking("refused")).await.unwrap().branches.remove(0);
        assert_eq!((refused.state, refused.attempt), (BranchState::Failed, 1));
        assert!(refused.error.unwrap().contains("not  this one"));

        // Both outlast their time: the claim of the one, and the `ackWait` of the other.
        let (claimed, kept) = tokio::join!(
            coordinator.call(claim(&work("slow"))),
            coordinator.call(keep(&work("slow")))
        );
        assert_eq!((claimed.unwrap().value.unwrap()["0"].n, kept.unwrap().value), (1, Some(2)));
        assert_eq!(team.lines().unwrap().iter().filter(|it| it.ends_with("slow")).count(), 3);

        let endless = coordinator.start_call(asking("endless")).await.unwrap();
        team.line_after("ana has endless").await.unwrap();
        endless.cancel().await.unwrap();
        let acknowledged = endless.await.unwrap();
        assert_eq!((acknowledged.status, acknowledged.reason), (Status::Cancelled, None));
    })
    .await;

    team.stop().await.unwrap();
    assert_eq!(team.errors(), "");
    let client = async_nats::connect(server.url()).await.unwrap();
    let listed = client.request("$JS.API.CONSUMER.LIST.T", "".into()).await.unwrap();
    let listed: serde_json::Value = serde_json::from_slice(&listed.payload).unwrap();
    let of_ana = listed["consumers"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["config"]["filter_subject"] == "t.stored.job.ana");
    let unacknowledged: Vec<_> = of_ana.map(|it| &it["num_ack_pending"]).collect();
    assert_eq!(unacknowledged, [0], "it reads through the consumer that was provisioned");
}

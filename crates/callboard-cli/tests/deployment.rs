//! `callboard provision` and `callboard verify`, on a real NATS server.

use std::process::Command;

use callboard::cluster::bus::{Bus, BusMessage, NatsBus};
use callboard_servers::{Process, Program, Server};

fn command(name: &str, server: &Server) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_callboard"));
    command.args([name, "../../contracts/patterns.yaml", "--nats", &server.url()]);
    command
}

fn run(name: &str, server: &Server) -> (Option<i32>, String) {
    let output = command(name, server).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn provision_mends_what_verify_reports_and_then_changes_nothing() {
    let mut server = Server::start(Program::Nats).unwrap();
    let missing = "drift: DEMO: the stream does not exist\ndrift: CALLBOARD_JOURNAL: the stream does not exist\n";
    let created = "created the stream DEMO\ncreated the stream CALLBOARD_JOURNAL\n";
    assert_eq!(run("verify", &server), (Some(1), missing.to_owned()));
    assert_eq!(run("provision", &server), (Some(0), created.to_owned()));
    assert_eq!(run("provision", &server), (Some(0), "changed nothing\n".to_owned()));
    assert_eq!(run("verify", &server), (Some(0), "no drift\n".to_owned()));
    server.kill();
    assert_eq!(run("verify", &server), (Some(2), String::new()));
}

#[tokio::test]
async fn a_watch_fails_on_a_message_that_breaks_the_contract() {
    let (server, logs) = (Server::start(Program::Nats).unwrap(), tempfile::tempdir().unwrap());
    run("provision", &server);
    let bus = NatsBus::connect(&server.url()).await.unwrap();
    let mut watch = command("verify", &server);
    let mut watch = Process::start("watch", watch.args(["--watch", "3s"]), logs.path()).unwrap();
    watch.line_after("watching").await.unwrap();
    for report in [r#"{"total": 1, "cheapest": 1}"#, r#"{"total": 1}"#] {
        bus.publish(BusMessage::new("demo.report.docs", report)).await.unwrap();
    }
    assert_eq!(watch.ended().await.unwrap().code(), Some(1));
    let violation = r#"violation: demo.report.docs (reports): "cheapest" is a required property"#;
    assert_eq!(watch.lines().unwrap()[2..], [violation, "messages: 2, violations: 1"]);
}

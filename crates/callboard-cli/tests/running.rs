//! `callboard run` and `callboard mock`, embedded and on a real NATS server.

mod folder;

use std::process::Command;

use callboard::cluster::bus::{NatsBus, async_nats};
use callboard::contract::Contract;
use callboard::interact::Broker;
use callboard_servers::{Process, Program, Server, Signal, poll};
use serde_json::{Value, json};

use crate::folder::Folder;

const PATTERNS: &str = "run contracts/patterns.yaml --directory contracts/directory.yaml";
const JOB: &str = r#"--payload {"id":"a"}"#;

impl Folder {
    #[track_caller]
    fn outcome(&self, arguments: &str, status: i32) -> Value {
        self.run(arguments, status)[0].parse().unwrap()
    }

    fn start(&self, name: &str, arguments: &str) -> Process {
        let mut command = Command::new(env!("CARGO_BIN_EXE_callboard"));
        Process::start(name, command.args(arguments.split(' ')).current_dir(&self.0), self.0.path())
            .unwrap()
    }

    async fn mock(&self, arguments: &str) -> Process {
        let mut mock = self.start("mock", &format!("mock contracts/patterns.yaml {arguments}"));
        mock.line_after("ready").await.unwrap();
        mock
    }

    async fn provisioned(&self) -> (Server, String) {
        let server = Server::start(Program::Nats).unwrap();
        let contract = Contract::load(self.0.path().join("contracts/patterns.yaml")).unwrap();
        Broker::new(NatsBus::connect(&server.url()).await.unwrap())
            .provision(&contract)
            .await
            .unwrap();
        let option = format!("--nats {}", server.url());
        (server, option)
    }
}

/// Runs every pattern that sends requests, and checks its value.
fn run_every_pattern(folder: &Folder, options: &str) {
    let batch = r#"{"items":[{"id":"a"},{"id":"b"}]}"#;
    let order = format!(r#"{{"team":"docs","job":{{"id":"a"}},"batch":{batch}}}"#);
    let three = json!({ "amount": 3 });
    let calls = [
        (format!("unicast --input to=zoe {JOB}"), three.clone()),
        (format!("multicast --input team=docs {JOB}"), Value::Null),
        (format!("broadcast --input site=lab {JOB}"), Value::Null),
        (
            format!("fanOut --input site=lab {JOB}"),
            ["ana", "ben", "cho", "dev", "eli"].into_iter().map(|it| (it, three.clone())).collect(),
        ),
        (format!("anycast {JOB}"), three.clone()),
        (r#"scatter --payload {"flight":{"id":"a"},"hotel":{"id":"b"}}"#.to_owned(), Value::Null),
        (format!("total --input team=docs --payload {batch}"), json!(6)),
        (format!("cheapest --input team=docs {JOB}"), json!(3)),
        (format!("quote --payload {order}"), json!({ "total": 6, "cheapest": 3 })),
    ];
    for (call, value) in calls {
        let outcome = folder.outcome(format!("{PATTERNS} {call} {options}").trim_end(), 0);
        assert_eq!(
            (&outcome["status"], &outcome["value"]),
            (&json!("completed"), &value),
            "{call}"
        );
    }
}

#[test]
fn stand_ins_answer_every_pattern_and_say_so() {
    let folder = Folder::new();
    run_every_pattern(&folder, "");
    let [outcome, notes] = folder.run(&format!("{PATTERNS} gather --input team=solo"), 0);
    assert_eq!(outcome.parse::<Value>().unwrap()["value"], json!({ "ana": { "amount": 3 } }));
    assert!(notes.contains("stand-in peers") && notes.lines().count() == 1, "{notes}");
}

#[tokio::test]
async fn a_mock_answers_every_pattern_on_nats_or_only_as_the_peers_that_it_is_given() {
    let folder = Folder::new();
    let (server, nats) = folder.provisioned().await;
    let mut everyone = folder.mock(&nats).await;
    run_every_pattern(&folder, &nats);
    everyone.stop().await.unwrap();

    let _ben = folder.mock(&format!("anycast --peer ben {nats}")).await;
    let outcome = folder.outcome(&format!("{PATTERNS} anycast {JOB} {nats}"), 0);
    assert_eq!(
        (&outcome["branches"][0]["peer"], &outcome["branches"][0]["attempt"]),
        (&json!("ben"), &json!(2))
    );

    // Neither the mock nor a run with no name leaves anything for good.
    let client = async_nats::connect(server.url()).await.unwrap();
    let api = async |call: &str| -> Value {
        serde_json::from_slice(
            &client.request(format!("$JS.API.{call}"), "".into()).await.unwrap().payload,
        )
        .unwrap()
    };
    assert_eq!(api("STREAM.INFO.CALLBOARD_JOURNAL").await["state"]["messages"], 0);
    let consumers = api("CONSUMER.LIST.DEMO").await;
    let lapses: Vec<_> = consumers["consumers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["config"]["inactive_threshold"].is_u64())
        .collect();
    assert_eq!(lapses, [true, true]);
}

#[test]
fn any_other_outcome_exits_with_one_and_a_wrong_call_with_two() {
    let folder = Folder::new();
    let review = r#"run contracts/review.yaml review --payload {"document":"a"}"#;
    let served = format!("{review} --directory contracts/directory.yaml");
    for (options, reason) in [
        ("--input team=solo", "undersized"),
        ("--input team=nobody", "empty-audience"),
        ("--input team=a.b", "invalid-input"),
        ("--input team=docs --deadline 1h", "invalid-input"),
    ] {
        assert_eq!(folder.outcome(&format!("{served} {options}"), 1)["reason"], reason);
    }
    folder
        .write("bare.yaml", &folder.read("contracts/review.yaml").replace("score: 8", "score: 80"));
    folder.write("typo.yaml", "grups: {}");
    for (arguments, complaint) in [
        (format!("{review} --input team=docs"), "needs the resolver `directory`"),
        (format!("{review} --directory typo.yaml"), "unknown field `grups`"),
        (format!("{served} --input team"), "KEY=VALUE"),
        (format!("{served} --input team=a --input team=b"), "given twice"),
        (served.replace("contracts/review.yaml", "wrong.yaml"), "invalid-threshold"),
        (served.replace("contracts/review.yaml", "bare.yaml"), "no valid example"),
        (format!("{PATTERNS} unicats {JOB}"), "\"unicast\""),
        (format!("{PATTERNS} anycast"), "needs a --payload"),
        (format!("{PATTERNS} anycast --payload {{id}}"), "neither JSON nor @FILE"),
        (format!("{PATTERNS} anycast --payload @absent.json"), "absent.json"),
    ] {
        let [printed, said] = folder.run(&arguments, 2);
        assert!(printed.is_empty() && said.contains(complaint), "{arguments}: {said}");
    }
}

#[test]
fn a_payload_and_a_directory_are_read_however_they_were_saved() {
    let folder = Folder::new();
    folder.write("job.json", "\u{feff}{\r\n  \"id\": \"a\"\r\n}\r\n");
    folder
        .write("people.yaml", "\u{feff}groups:\r\n  all: &all [no, ben] # two\r\n  docs: *all\r\n");
    let call = "run contracts/patterns.yaml multicast --input team=docs";
    let outcome = folder.outcome(&format!("{call} --payload @job.json --directory people.yaml"), 0);
    assert_eq!([&outcome["branches"][0]["peer"], &outcome["branches"][1]["peer"]], ["no", "ben"]);
}

#[tokio::test]
async fn a_run_that_was_interrupted_rejoins_its_durable_operation() {
    let folder = Folder::new();
    let (server, nats) = folder.provisioned().await;
    let client = async_nats::connect(server.url()).await.unwrap();
    let stored = async || {
        let info = client.request("$JS.API.STREAM.INFO.DEMO", "".into()).await.unwrap();
        serde_json::from_slice::<Value>(&info.payload).unwrap()["state"]["messages"].clone()
    };
    let call = format!("{PATTERNS} fanOut --input site=lab {JOB} --coordinator desk {nats}");
    let mut first = folder.start("first", &call);
    poll(async || Ok((stored().await == 5).then_some(()))).await.unwrap();
    first.signal(Signal::INT).unwrap();
    assert_eq!(first.ended().await.unwrap().code(), Some(130));

    let _peers = folder.mock(&nats).await;
    let (rejoined, again) = (folder.outcome(&call, 0), folder.outcome(&call, 0));
    assert_eq!(rejoined, again);
    assert_eq!(stored().await, 10, "five requests and five results");
}

#[tokio::test]
async fn ctrl_c_cancels_a_gather_whose_reply_subjects_were_shown() {
    let folder = Folder::new();
    let (_server, nats) = folder.provisioned().await;
    let mut run = folder.start("run", &format!("{PATTERNS} gather --input team=solo {nats}"));
    poll(async || Ok(run.errors().starts_with("ana answers on demo.answer.").then_some(())))
        .await
        .unwrap();
    run.signal(Signal::INT).unwrap();
    assert_eq!(run.ended().await.unwrap().code(), Some(1));
    assert_eq!(run.lines().unwrap().concat().parse::<Value>().unwrap()["status"], "cancelled");
}

#[tokio::test]
async fn a_pipeline_that_messages_start_prints_an_outcome_on_each_line() {
    let folder = Folder::new();
    let (server, nats) = folder.provisioned().await;
    let listening = (folder.read("contracts/patterns.yaml"))
        .replace("channels:\n", "channels:\n  orders: { address: demo.order, messages: { job: { $ref: '#/components/messages/job' } } }\n")
        .replace("operations:\n", "operations:\n  takeOrder: { action: receive, channel: { $ref: '#/channels/orders' } }\n")
        + "    each: { on: takeOrder, deadline: 20s, stages: { price: { run: anycast } } }\n";
    folder.write("listening.yaml", &listening);
    let _peers = folder.mock(&nats).await;
    let mut run = folder.start("run", &format!("run listening.yaml each {nats}"));
    poll(async || Ok(run.errors().contains("until Ctrl-C").then_some(()))).await.unwrap();

    let client = async_nats::connect(server.url()).await.unwrap();
    for order in [r#"{"id":"a"}"#, r#"{"id":"b"}"#] {
        client.publish("demo.order", order.into()).await.unwrap();
    }
    poll(async || Ok((run.lines()?.len() == 2).then_some(()))).await.unwrap();
    run.stop().await.unwrap();
    for line in run.lines().unwrap() {
        assert_eq!(line.parse::<Value>().unwrap()["value"], json!({ "price": { "amount": 3 } }));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_terminal_is_shown_each_branch_as_it_changes() {
    let folder = Folder::new();
    let (server, nats) = folder.provisioned().await;
    let callboard = env!("CARGO_BIN_EXE_callboard");
    let run = format!("'{callboard}' {PATTERNS} gather --input team=solo {nats} > out.json");
    let mut script = Command::new("script");
    script.args(["-qfec", &run, "/dev/null"]).current_dir(&folder.0);
    let mut terminal = Process::start("terminal", &mut script, folder.0.path()).unwrap();
    let subject = terminal.line_after("ana answers on ").await.unwrap();
    let shows = |terminal: &Process, end| {
        terminal.lines().unwrap().iter().any(|it| it.trim().ends_with(end))
    };
    poll(async || Ok(shows(&terminal, "s  ana: open").then_some(()))).await.unwrap();

    let client = async_nats::connect(server.url()).await.unwrap();
    client.publish(subject.trim().to_owned(), r#"{"amount":1}"#.into()).await.unwrap();
    terminal.succeeded().await.unwrap();
    assert!(shows(&terminal, "s  ana: succeeded"));
    assert_eq!(folder.read("out.json").parse::<Value>().unwrap()["status"], "completed");
}

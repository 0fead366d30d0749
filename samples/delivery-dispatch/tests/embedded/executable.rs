//! The real executable.

use std::process::{Output, Stdio};

use tokio::process::Command;
use tokio::time::timeout;

use crate::world::PATIENCE;

const COMPLETED: [&str; 3] = [
    "deliverydispatch-reassignment=completed",
    "deliverydispatch-server-evidence=completed",
    "deliverydispatch=completed",
];

fn sample(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_delivery-dispatch"));
    command.args(arguments.split_whitespace()).env_remove("RUST_LOG");
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

async fn run(command: &mut Command) -> (Option<i32>, String, String) {
    let Output { status, stdout, stderr } =
        timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[tokio::test]
async fn with_no_arguments_it_prints_each_line_of_evidence_once() {
    let (code, output, errors) = run(&mut sample("")).await;
    assert_eq!((code, errors.as_str()), (Some(0), ""));
    let (listening, mut lines): (Vec<_>, Vec<_>) =
        output.lines().partition(|line| line.starts_with("deliverydispatch-listening kind="));
    let mut expected = vec![
        "deliverydispatch-ready kind=route node=tracking",
        "deliverydispatch-ready kind=route node=customer-gateway",
        "deliverydispatch-ready kind=route node=courier-session",
        "deliverydispatch-ready kind=route node=courier-node-1",
        "deliverydispatch-ready kind=route node=courier-node-2",
        "deliverydispatch-ready kind=route node=dispatch",
        "deliverydispatch-ready kind=actor-route node=dispatch target=courier-node-1",
        "deliverydispatch-ready kind=actor-route node=dispatch target=courier-node-2",
        "deliverydispatch-courier bound courier=courier-a",
        "deliverydispatch-courier bound courier=courier-b",
        "deliverydispatch-courier bind-relayed courier=courier-a",
        "deliverydispatch-courier bind-relayed courier=courier-b",
        "deliverydispatch-customer bound customer=customer-1",
        "deliverydispatch-customer pushed status=Delivered delivery=delivery-success",
        "deliverydispatch-customer pushed status=Delivered delivery=delivery-reassign",
        "deliverydispatch-tracking status=Delivered delivery=delivery-success",
        "deliverydispatch-tracking status=Delivered delivery=delivery-reassign",
        "deliverydispatch-dispatch stale-decision-ignored delivery=delivery-reassign courier=courier-a attempt=1",
        "deliverydispatch-dispatch failed delivery=delivery-exhausted reason=candidates-exhausted",
    ];
    expected.extend(COMPLETED);
    expected.sort_unstable();
    lines.sort_unstable();
    assert_eq!((lines, listening.len()), (expected, 3));
}

#[cfg(unix)]
#[tokio::test]
async fn serve_passes_the_clients_check_and_sigterm_closes_its_streams_with_1001() {
    use callboard::gateway::Connector;
    use delivery_dispatch::shared::contracts::{BindCourierSessionReq, SubscribeDeliveryReq};
    use tokio::io::{AsyncBufReadExt, BufReader};

    use crate::world::{A, name};

    let evidence = tempfile::tempdir().unwrap();
    let free = "--http 127.0.0.1:0 --courier 127.0.0.1:0 --customer 127.0.0.1:0";
    let mut serve = sample(&format!("serve {free} --offer-deadline 2s --evidence"));
    let mut server = serve.arg(evidence.path()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut url_of = async |kind| loop {
        let line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
        if let Some(url) =
            line.strip_prefix(&format!("deliverydispatch-listening kind={kind} url="))
        {
            return url.to_owned();
        }
    };
    let (customer, courier, http) =
        (url_of("customer").await, url_of("courier").await, url_of("http").await);

    let urls = format!("--http {http} --courier {courier} --customer {customer}");
    let (code, output, errors) =
        run(sample(&format!("client {urls} --evidence")).arg(evidence.path())).await;
    assert_eq!(
        (code, output.lines().collect::<Vec<_>>()),
        (Some(0), COMPLETED.to_vec()),
        "{errors}"
    );

    let courier = Connector::connect(&courier).await.unwrap();
    courier.request(BindCourierSessionReq { courier_id: name(A) }).await.unwrap();
    let customer = Connector::connect(&customer).await.unwrap();
    customer.request(SubscribeDeliveryReq { delivery_id: name("d") }).await.unwrap();
    let terminate = format!("kill -TERM {}", server.id().unwrap());
    assert!(Command::new("sh").args(["-c", &terminate]).status().await.unwrap().success());
    assert_eq!(
        [courier.closed(PATIENCE).await, customer.closed(PATIENCE).await],
        [Ok(1001), Ok(1001)]
    );
    assert_eq!(timeout(PATIENCE, server.wait()).await.unwrap().unwrap().code(), Some(0));
}

#[tokio::test]
async fn a_bad_option_or_a_taken_port_is_explained() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap();
    for (arguments, expected_code, reason) in [
        ("serve --couriers a,a", 2, "a is listed twice"),
        ("serve --couriers a,", 2, "an id has 1 to 128 characters"),
        ("serve --offer-deadline 0s", 2, "needs some time"),
        ("serve --http 7400", 2, "expected a host and a port"),
        (&format!("serve --customer {taken}"), 1, &format!("listening on {taken}")),
    ] {
        let (code, _, errors) = run(&mut sample(arguments)).await;
        assert!(code == Some(expected_code) && errors.contains(reason), "{code:?}: {errors}");
    }
}

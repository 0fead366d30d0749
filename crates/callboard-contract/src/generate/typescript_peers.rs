//! Prints a plan's peers as TypeScript, on the official NATS client.

use std::time::Duration;

use super::BANNER;
use super::calls::Peer;
use super::names::Names;
use super::plan::Plan;
use super::typescript::{comment, join, string, type_in};
use crate::model::{Contract, Delivery};

const PEER: &str = include_str!("../../templates/peer.ts");
const STORED: &str = include_str!("../../templates/stored.ts");

pub(super) fn print(contract: &Contract, plan: &Plan) -> String {
    let mut names = Names::default();
    let peers = plan.calls.peers.iter().map(|(name, peer)| {
        serve(contract, plan, (name, peer), &names.type_name(&format!("serve {name}")))
    });
    let is_durable = |name: &String| contract.interactions[name].delivery != Delivery::Core;
    // Only a contract with a stream needs the JetStream package.
    let parts = [Some(PEER), plan.calls.peers.keys().any(is_durable).then_some(STORED)];
    let (imports, bodies): (Vec<_>, Vec<_>) =
        parts.into_iter().flatten().map(split_imports).unzip();
    let own = "import * as contract from \"./contract.js\";\n";
    let blocks = [format!("{BANNER}\n"), imports.concat(), own.to_owned()].into_iter().chain(peers);
    join(blocks.chain(bodies), "\n")
}

/// A template's imports of packages, and what follows all its imports.
fn split_imports(template: &str) -> (String, String) {
    let (imports, body): (Vec<_>, Vec<_>) =
        template.lines().partition(|it| it.starts_with("import "));
    let packages = imports.iter().filter(|it| !it.contains("\"./")).map(|it| format!("{it}\n"));
    (packages.collect(), body.join("\n").trim_start().to_owned() + "\n")
}

fn serve(contract: &Contract, plan: &Plan, (name, peer): (&str, &Peer), function: &str) -> String {
    let duties = contract.duties(name).expect("it has a peer, so it sends requests");
    let cancellations = join(duties.cancellations.iter().map(|it| string(&it.to_string())), ", ");
    let mut post = vec![
        format!("requests: {}", string(&duties.requests.to_string())),
        format!("cancellations: [{cancellations}]"),
    ];
    let millis = |field: &str, time: Duration| format!("{field}: {}", time.as_millis());
    post.extend(duties.renew.map(|it| millis("renew", it)));
    if let Delivery::Stream { stream: name, .. } = &contract.interactions[name].delivery {
        let stream = &contract.streams[name];
        let mut fields =
            vec![format!("name: {}", string(name)), millis("ackWait", stream.ack_wait)];
        fields.extend(stream.max_deliver.map(|it| format!("maxDeliver: {it}")));
        fields.extend(duties.expire.map(|it| millis("expire", it)));
        post.push(format!("open: stored({{ {} }})", fields.join(", ")));
    }
    let of = |of| type_in("contract.", plan, of);
    let result = plan.calls.signatures[name].result.as_ref().map_or("void".to_owned(), of);
    let token = &plan.definitions[peer.name].name;
    format!(
        "{doc}export function s{function}(
  nats: NatsConnection,
  peer: contract.{token},
  work: Work<{request}, {result}>,
  options: PeerOptions = {{}},
): Promise<Serving> {{
  return serve(nats, peer, work, options, {{
    isName: contract.is{token},
    {post},
  }});
}}
",
        doc = comment(Some(&super::serving(contract, name)), ""),
        function = &function[1..],
        request = of(&peer.request),
        post = post.join(",\n    "),
    )
}

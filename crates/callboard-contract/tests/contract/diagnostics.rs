//! One mistake is one finding, with the right code.

use callboard_contract::{Contract, Report};

use crate::{PATTERNS, REVIEW, codes, document, edited, examples, findings};

/// Each line is the expected codes, and the edit that should bring them about.
#[track_caller]
fn expect(base: &str, table: &str) {
    let rows = table.lines().filter_map(|line| line.split_once(" | "));
    let wrong = rows.filter_map(|(expected, edit)| {
        let text = edited(base, &edit.replace("\\n", "\n"));
        let diagnostics = findings(text.as_str());
        assert!(diagnostics.iter().all(|it| !it.help.is_empty()));
        (codes(text) != expected.trim())
            .then(|| format!("{expected} | {edit}\n{}", Report { diagnostics }))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn the_examples_have_no_finding() {
    for (name, contract) in examples() {
        assert_eq!(contract.warnings, Report::default(), "{name}");
    }
}

#[test]
fn mistakes_in_a_review() {
    expect(REVIEW, include_str!("../fixtures/mistakes/review.txt"));
}

#[test]
fn mistakes_in_the_patterns() {
    expect(PATTERNS, include_str!("../fixtures/mistakes/patterns.txt"));
}

#[test]
fn mistakes_in_a_document_with_no_interactions() {
    let base = document(
        "servers: { one: { host: h, protocol: nats } }
channels:
  ping: { address: ping, messages: { ping: { $ref: '#/components/messages/ping' } } }
  pong: { address: pong }
operations:
  ask: { action: send, channel: { $ref: '#/channels/ping' }, reply: { channel: { $ref: '#/channels/pong' } } }
components:
  channels: { spare: { address: spare } }
  messages: { ping: { payload: { type: string } } }",
    );
    expect(&base, include_str!("../fixtures/mistakes/plain.txt"));
}

#[test]
fn domains_do_not_tell_a_channel_of_requests_from_another() {
    let contract = |interactions: &str| {
        document(&format!(
            "channels:
  some: {{ address: 'jobs.{{kind}}.{{peer}}', parameters: {{ kind: {{ enum: [x] }}, peer: {{}} }} }}
  other: {{ address: 'jobs.z.{{peer}}', parameters: {{ peer: {{}} }} }}
operations:
  send: {{ action: send, channel: {{ $ref: '#/channels/some' }} }}
x-interactions:
  profile: 1
  domains: {{ Kind: {{ enum: [x] }} }}
  interactions: {{ {interactions} }}"
        ))
    };
    assert_eq!(codes(contract("")), "");
    let served =
        contract("tell: { request: send, inputs: { kind: Kind }, audience: { peers: [ana] } }");
    assert_eq!(codes(served.clone()), "subject-overlap");
    assert!(findings(served.as_str())[0].message.starts_with("to a peer, `jobs.z."));
}

#[test]
fn independent_mistakes_are_all_reported_in_one_run() {
    let edits = "review.request.{peer} => review..{peer} && minLength: 1 => minLength: x \
        && quorum: 2 => quorum: 0 && onTimeout => onTimeuot && default: 30s => default: -5s";
    assert_eq!(
        codes(edited(REVIEW, edits)),
        "invalid-subject asyncapi invalid-threshold invalid-duration unknown-field"
    );
}

#[test]
fn a_finding_reads_like_rustc() {
    let report =
        Contract::parse("review.yaml", edited(REVIEW, "onTimeout => onTimeuot")).unwrap_err();
    let expected = "\
error[unknown-field]: unknown field `onTimeuot`
  --> review.yaml:72:7
   |
72 |       onTimeuot: partial
   |       ^^^^^^^^^
   |
   = help: did you mean `onTimeout`?";
    assert_eq!(report.to_string(), expected);
}

#[test]
fn an_overlap_prints_a_shared_subject_and_a_cycle_prints_itself() {
    let overlap = findings(edited(PATTERNS, "demo.notice.{peer} => demo.{peer}.ana"));
    assert!(overlap[0].message.contains("`demo.job.ana`"), "{}", overlap[0].message);
    let cycle = findings(edited(PATTERNS, "{ run: total, => { run: total, after: [report],"));
    assert!(cycle[0].message.ends_with("total -> report -> total"), "{}", cycle[0].message);
}

#[test]
fn the_printed_schema_and_the_checker_agree_on_structure() {
    let schema = jsonschema::draft7::new(
        &serde_json::from_str(&callboard_contract::profile_schema()).unwrap(),
    )
    .unwrap();
    let wrong = [
        serde_json::json!("nonsense"),
        0.into(),
        1.5.into(),
        serde_json::json!([]),
        serde_json::json!({ "nonsense": 1 }),
    ];
    for (name, section) in [
        ("review", "/x-interactions"),
        ("patterns", "/x-interactions/pipelines"),
        ("manifest", "/interactions"),
        ("manifest", "/streams"),
    ] {
        let whole: serde_json::Value =
            serde_json::from_str(&crate::example(name).bundle().to_json()).unwrap();
        assert!(schema.is_valid(&whole), "{name}");
        let mut pointers = vec![section.to_owned()];
        while let Some(pointer) = pointers.pop() {
            let keys =
                whole.pointer(&pointer).unwrap().as_object().into_iter().flat_map(|it| it.keys());
            pointers.extend(keys.map(|key| format!("{pointer}/{key}")));
            for value in &wrong {
                let mut changed = whole.clone();
                *changed.pointer_mut(&pointer).unwrap() = value.clone();
                let is_accepted = Contract::parse("changed.json", changed.to_string()).is_ok();
                assert!(
                    !is_accepted || schema.is_valid(&changed),
                    "only the checker accepts {value} at {pointer}"
                );
            }
        }
    }
}

#[test]
fn help_says_what_would_work() {
    let cases = [
        ("{ quorum: majority } => majority", "`{ quorum: majority }`"),
        ("distribute: one => distribute: any", "`{ any: "),
        ("aggregate: first => aggregate: sum", "`{ sum: POINTER }`"),
        ("{ stream: DEMO } => DEMO", "`{ stream: NAME }`"),
        ("[ana, ben, cho] => [ana, ana]", "remove the repeated"),
        ("[ana, ben, cho] => []", "add an entry"),
        (
            "Of: total, with: { team: /input/team => Of: total, with: { team: /stages/total/value",
            "point to `/input`",
        ),
    ];
    for (edit, help) in cases {
        let found = findings(edited(PATTERNS, edit));
        assert!(matches!(&found[..], [only] if only.help.contains(help)), "{edit}: {found:?}");
    }
}

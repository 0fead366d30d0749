//! What is generated, and what is refused.

use callboard_contract::{Code, Target};

use crate::{carrying, document, example, examples, toolchain, valid};

#[test]
fn the_examples_compile_in_both_languages_and_pass_the_same_json() {
    let project = toolchain::Project::new("examples", &examples());
    project.add_usage();
    assert!(project.check() >= 20);
}

#[test]
fn a_nullable_string_is_string_or_null() {
    let code = example("awkward").generate(Target::TypeScript).unwrap().text;
    assert!(code.contains("  byList: string | null;\n  byOneOf: string | null;\n"), "{code}");
}

#[test]
fn a_message_has_one_type_and_two_schemas_have_two() {
    let types = example("awkward").generate(Target::Rust).unwrap().payload_types;
    let of = |channel: &str, key: &str| types[&(channel.to_owned(), key.to_owned())].as_str();
    assert_eq!([of("echoes", "names"), of("again", "names")], ["Names", "Names"]);
    assert_eq!([of("echoes", "first"), of("echoes", "second")], ["Twin", "Twin2"]);
}

#[test]
fn a_websocket_channel_gets_a_protocol_under_its_messages_wire_names() {
    let contract = valid(&document(
        "channels:
  plain: { messages: { note: { payload: { type: string } } } }
  rooms:
    bindings: { ws: {} }
    messages:
      join: { name: chat.Join, payload: { type: string } }
      joined: { payload: { type: integer } }
      full: { payload: { type: boolean } }
      anything: {}
operations:
  join:
    action: receive
    channel: { $ref: '#/channels/rooms' }
    messages: [{ $ref: '#/channels/rooms/messages/join' }]
    reply:
      channel: { $ref: '#/channels/rooms' }
      messages:
        - $ref: '#/channels/rooms/messages/joined'
        - $ref: '#/channels/rooms/messages/full'
  tell:
    action: send
    channel: { $ref: '#/channels/rooms' }
    messages: [{ $ref: '#/channels/rooms/messages/anything' }]",
    ));
    let code = contract.generate(Target::TypeScript).unwrap().text;
    let expected = r#"export interface RoomsProtocol {
  requests: {
    "chat.Join": { body: Join; reply: Joined | Full };
  };
  sends: object;
  pushes: {
    anything: unknown;
  };
}
"#;
    assert!(code.ends_with(expected) && !code.contains("PlainProtocol"), "{code}");
}

#[test]
fn the_same_contract_gives_the_same_code() {
    for target in [Target::Rust, Target::TypeScript] {
        assert_eq!(example("awkward").generate(target), example("awkward").generate(target));
    }
}

#[test]
fn what_cannot_be_generated_is_pointed_at() {
    let refused = [
        (
            carrying(
                "send",
                "{ schemaFormat: 'application/vnd.apache.avro;version=1.9.0', schema: { type: string } }",
            ),
            8,
        ),
        (carrying("send", "{ allOf: [{ type: string }, { type: integer }] }"), 8),
        (carrying("send", "{ type: integer, exclusiveMinimum: 1, exclusiveMaximum: 2 }"), 8),
        (carrying("send", "{ type: number, minimum: 1, exclusiveMaximum: 1 }"), 8),
        (carrying("send", "{ type: string, minLength: 2, maxLength: 1 }"), 8),
        (document("channels:\n  c: { address: '{a}-{b}', parameters: { a: {}, b: {} } }"), 4),
    ];
    for (text, line) in refused {
        let report = valid(&text).generate(Target::Rust).unwrap_err();
        assert!(
            report
                .diagnostics
                .iter()
                .map(|it| (it.code, it.line))
                .eq([(Code::CannotGenerate, line)]),
            "{report}"
        );
    }
}

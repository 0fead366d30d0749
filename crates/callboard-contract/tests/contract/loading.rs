//! Files as people save them, and as nobody should.

use callboard_contract::limits::{MAX_BYTES, MAX_DEPTH};
use callboard_contract::{Code, Contract, Error, Target};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::{PATTERNS, REVIEW, carrying, codes, document, edited, findings, seeded, valid};

#[test]
fn a_bom_crlf_comments_and_anchors_change_nothing() {
    let clean = valid(REVIEW).bundle().to_json();
    let anchored =
        "PeerId: { => PeerId: &id { && TeamId: { alphabet: lower, max: 32 } => TeamId: { <<: *id }";
    for text in [
        format!("\u{feff}{REVIEW}"),
        REVIEW.replace('\n', "\r\n"),
        format!("# A comment\n---\n{REVIEW}...\n"),
        edited(REVIEW, anchored),
        clean.clone(),
    ] {
        assert_eq!(valid(&text).bundle().to_json(), clean);
    }
}

#[test]
fn a_position_counts_lines_and_characters() {
    let text = "\u{feff}asyncapi: 3.0.0\r\ninfo: { title: éé, version: 1 }\r\n";
    assert_eq!(findings(text).iter().map(|it| (it.line, it.column)).collect::<Vec<_>>(), [(2, 29)]);
}

#[test]
fn what_is_not_one_document_is_a_syntax_error() {
    let utf16: Vec<u8> = "\u{feff}asyncapi".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(findings(utf16)[0].help.contains("UTF-16"));
    assert!(findings(format!("```yaml\n{REVIEW}```"))[0].help.contains("fence"));
    assert!(findings(REVIEW.replace(": ", ":\u{a0}"))[0].help.contains("no-break"));
    for text in [
        "",
        "# nothing\n",
        "---\n",
        "a: 1\n---\nb: 2",
        "a: &a [*a]",
        "a: *nothing",
        "{a}: 1",
        "a: { <<: 1 }",
    ] {
        assert_eq!(codes(text), "syntax", "{text:?}");
    }
}

#[test]
fn what_other_programs_write_is_read_or_named() {
    assert_eq!(codes(edited(REVIEW, "profile: 1 => profile: 1.0")), "");
    let quoted = edited(REVIEW, "minLength: 1 => minLength: '1'");
    assert_eq!(findings(quoted)[0].help, "remove the quotes");
    for line in ["{", "  \"info"] {
        let json = valid(REVIEW).bundle().to_json();
        let commented = json.replacen(line, &format!("// A note\n{line}"), 1);
        assert!(findings(commented)[0].help.contains("no comments"), "{line}");
    }
}

#[test]
fn a_misspelt_type_is_one_finding() {
    for (start, _) in PATTERNS.match_indices("type: ") {
        let (before, after) = PATTERNS.split_at(start + "type: ".len());
        assert_eq!(codes(format!("{before}x{after}")), "asyncapi", "{:.20}", after);
    }
}

#[test]
fn each_limit_gives_too_large() {
    let laughs =
        (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10)));
    let hops = (0..2 * MAX_DEPTH).map(|n| format!("x-{n}: {{ $ref: '#/x-{}' }}\n", n + 1));
    assert_eq!(codes(" ".repeat(MAX_BYTES + 1)), "too-large");
    assert_eq!(codes("[".repeat(100_000)), "too-large");
    assert_eq!(codes("- ".repeat(100_000)), "too-large");
    assert_eq!(codes(format!("a0: &a0 lol\n{}", laughs.collect::<String>())), "too-large");
    assert!(codes(document(&hops.collect::<String>())).starts_with("too-large"));
}

#[test]
fn a_long_chain_of_schemas_needs_no_deep_stack() {
    let link = |n| {
        format!(
            "    S{n}: {{ properties: {{ next: {{ $ref: '#/components/schemas/S{}' }} }} }}\n",
            n + 1
        )
    };
    let chain: String = (0..3000).map(link).collect();
    let payload =
        "{ $ref: '#/components/schemas/S0' }\n        examples: [{ payload: { next: {} } }]";
    let text = format!(
        "{}components:\n  schemas:\n{chain}    S3000: {{ type: string }}",
        carrying("send", payload)
    );
    assert_eq!(codes(text.as_str()), "");
    let (old, new) = (valid(&text), valid(&edited(&text, "type: string => type: integer")));
    assert_eq!(old.diff(&new).worst(), Some(callboard_contract::Impact::Unknown));
    assert!(old.generate(Target::TypeScript).unwrap().text.contains("next?: S3000;"));
}

#[test]
fn a_bad_reference_is_reported_in_the_file_that_has_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("api.yaml"), carrying("send", "{ $ref: part.yaml }"))
        .unwrap();
    std::fs::write(folder.path().join("part.yaml"), "type: array\nitems: { $ref: '#/nothing' }\n")
        .unwrap();
    let Err(Error::Invalid(report)) = Contract::load(folder.path().join("api.yaml")) else {
        panic!()
    };
    let [finding] = &report.diagnostics[..] else { panic!("{report}") };
    assert_eq!(
        (finding.code, finding.line, finding.file.ends_with("part.yaml")),
        (Code::UnresolvedRef, 2, true)
    );
}

/// What a value is replaced by. The first removes its line.
const DAMAGE: [&str; 10] = ["", "[]", "{}", "~", "0", "é", "''", "true", "a.>", "{ $ref: '#' }"];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_damaged_contract_gives_a_report_or_works_throughout(
        base in select(vec![REVIEW, PATTERNS]),
        damage in prop::collection::vec((any::<Index>(), select(&DAMAGE)), 1..3),
    ) {
        let mut lines: Vec<_> = base.lines().map(str::to_owned).collect();
        for (index, value) in damage {
            let line = index.get_mut(&mut lines);
            let entry = line.split_once(": ").filter(|_| !value.is_empty());
            *line = entry.map(|(key, _)| format!("{key}: {value}")).unwrap_or_default();
        }
        match Contract::parse("damaged.yaml", lines.join("\n")) {
            Err(report) => prop_assert!(report.to_string().contains("error[")),
            Ok(contract) => {
                prop_assert!(contract.to_html().ends_with("</html>\n"));
                prop_assert_eq!(contract.diff(&valid(&contract.bundle().to_yaml())).worst(), None);
            }
        }
    }
}

#[test]
fn a_quoted_merge_key_and_a_reference_in_an_example_are_data() {
    let payload = "{ properties: { '<<': { type: string } } }\n        examples: [{ payload: { $ref: users } }]";
    let contract = valid(&carrying("send", payload));
    let schema = contract.operations["o"].payload.to_json().unwrap();
    assert_eq!(schema["properties"]["<<"]["type"], "string");
    let example = &contract.channels["c"].messages["m"].examples[0];
    assert_eq!(example.payload, Some(serde_json::json!({ "$ref": "users" })));
    crate::bundling::assert_bundles_alike("data", &contract);
}

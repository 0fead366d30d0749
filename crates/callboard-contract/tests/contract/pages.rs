//! Explanations and documentation.

use crate::{PATTERNS, carrying, example, valid};

#[test]
fn an_explanation_has_the_defaults_the_later_checks_and_the_ports() {
    let text = example("review").explain("review").unwrap().to_string();
    let expected = [
        "The sender is excluded",
        "A closed operation is kept for 10m.",
        "`team`: 1 to 32 characters",
        "Left to check at admission",
        "large enough for the quorum",
        "Left to check at runtime",
        "Left to check in the deployment",
        "`directory` (resolver, version 1): that the audience is the true membership.",
    ];
    expected.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in {text}"));
    assert!(
        example("review")
            .explain("reveiw")
            .unwrap_err()
            .to_string()
            .contains("did you mean `review`?")
    );
}

#[test]
fn all_nine_patterns_are_told_apart() {
    let contract = example("patterns");
    let patterns: Vec<_> =
        contract.runnable().map(|name| contract.explain(name).unwrap().pattern).collect();
    let expected = "unicast multicast broadcast fan-out anycast scatter gather scatter-gather scatter-gather pipeline";
    assert_eq!(patterns.join(" "), expected);
}

#[test]
fn each_interaction_and_pipeline_has_its_diagram() {
    let (html, markdown) = (example("patterns").to_html(), example("patterns").to_markdown());
    assert_eq!(["Sequence diagram", "Graph of stages"].map(|it| html.matches(it).count()), [9, 1]);
    assert_eq!(["sequenceDiagram", "flowchart"].map(|it| markdown.matches(it).count()), [9, 1]);
    assert!(markdown.contains("| `items[].id` | string | yes |"), "{markdown}");
    assert!(!html.contains("http:") && !html.contains("https:") && !html.contains(" src="));
}

#[test]
fn a_schema_that_recurs_through_another_file_is_listed_once() {
    assert!(example("split").to_markdown().contains("| `files[].folder` | object | no |"));
}

#[test]
fn text_from_a_contract_stays_text() {
    let hostile = valid(
        &PATTERNS.replace("alert:", "\"</text><script>\\n```\":").replace("multicast", "<img>"),
    );
    for contract in [example("awkward"), hostile] {
        let (html, markdown) = (contract.to_html(), contract.to_markdown());
        assert!(!html.contains("<script") && !html.contains("<img"));
        assert_eq!(markdown.matches("\n```").count(), 2 * markdown.matches("\n```mermaid").count());
    }
    let markdown = example("awkward").to_markdown();
    assert!(markdown.contains(r"\<script\>") && markdown.contains(r"\[a link\]"));
}

#[test]
fn tuples_patterns_and_conditions_are_shown_as_they_are() {
    let cases = [
        (
            "{ items: [{ type: string }, { type: integer }] }",
            "array of (string, integer) and then anything",
        ),
        (
            "{ type: object, patternProperties: { ^x-: { type: string } } }",
            "| `/^x-/` | string | no |",
        ),
        (
            "{ patternProperties: { a: {} }, additionalProperties: false }",
            "| `*` | not allowed | no |",
        ),
        (
            "{ type: object, if: { required: [k] }, then: { required: [z] } }",
            "| `z` | anything | under a condition |",
        ),
    ];
    for (payload, expected) in cases {
        let markdown = valid(&carrying("send", payload)).to_markdown();
        assert!(markdown.contains(expected), "{markdown}");
    }
}

//! A manifest answers for the profiles of its documents too.

use callboard_contract::{Impact, Target};

use crate::bundling::assert_bundles_alike;
use crate::{PATTERNS, REVIEW, codes, edited, valid};

fn manifest_of(document: &str) -> String {
    let inlined = document.replace("'#/", "'#/apis/desk/");
    format!("profile: 1\napis:\n  desk:\n    {}", inlined.replace('\n', "\n    "))
}

fn manifest(edit: &str) -> String {
    manifest_of(&edited(REVIEW, edit))
}

#[test]
fn a_mistake_in_a_document_is_reported_once() {
    assert_eq!(codes(manifest("quorum: 2 => quorum: 0")), "invalid-threshold");
    assert_eq!(codes(manifest("review.request.{peer} => review..{peer}")), "invalid-subject");
}

#[test]
fn a_change_in_a_document_is_noted_once() {
    let old = valid(&manifest("quorum: 2 => quorum: 2"));
    for edit in ["quorum: 2 => quorum: 3", "review.result. => review.answer."] {
        let diff = old.diff(&valid(&manifest(edit)));
        assert_eq!((diff.worst(), diff.changes.len()), (Some(Impact::Breaking), 1), "{diff}");
    }
}

#[test]
fn a_documents_interaction_is_explained_under_its_alias() {
    let explained = crate::example("manifest").explain("desk.review").unwrap();
    assert_eq!(explained.sections, valid(REVIEW).explain("review").unwrap().sections);
}

#[test]
fn a_page_has_all_that_a_document_declares() {
    let (alone, contract) = (valid(PATTERNS), valid(&manifest_of(PATTERNS)));
    let names: Vec<_> = alone.runnable().map(|name| format!("desk.{name}")).collect();
    assert_eq!(contract.explainable(), names);
    let body = |page: String| page[page.find("\n## ").unwrap()..].replace("desk.", "");
    assert_eq!(body(contract.to_markdown()), body(alone.to_markdown()));
}

#[test]
fn generated_code_has_a_documents_domains_filters_and_schemas() {
    let edit = "  ports: =>   ports:\n    judge: { kind: handler, version: 1, input: { type: object, required: [a] } }";
    let contract = valid(&manifest(edit));
    let code = contract.generate(Target::Rust).unwrap().text;
    for part in ["pub peer: PeerId", "pub const EVERYONE", "pub struct DeskJudgeInput"] {
        assert!(code.contains(part), "no {part} in {code}");
    }
    assert_bundles_alike("inlined", &contract);
}

#[test]
fn a_manifest_may_narrow_a_documents_domain_and_not_contradict_it() {
    let with = |domain: &str| {
        let own = "subjects: { desk.reviewRequests: { parameters: { peer: Own } } }";
        format!("{}\ndomains: {{ Own: {domain} }}\n{own}", manifest_of(REVIEW))
    };
    let allows = |domain, peer| {
        valid(&with(domain)).channels["desk.reviewRequests"].parameters["peer"]
            .domain
            .contains(peer)
    };
    assert!(allows("{ enum: [ana] }", "ana") && !allows("{ enum: [ana] }", "ben"));
    assert!(allows("{ alphabet: ascii }", "ana") && !allows("{ alphabet: ascii }", "Ana"));
    assert_eq!(codes(with("{ enum: [Ana] }")), "parameter-mismatch");
}

#[test]
fn a_change_to_a_documents_filter_is_noted_once() {
    let old = valid(&manifest_of(REVIEW));
    let diff = old.diff(&valid(&manifest("everyone: => all:")));
    assert_eq!(diff.changes.iter().filter(|it| it.impact == Impact::Breaking).count(), 1, "{diff}");
}

//! A manifest answers for the profiles of its documents too.

use callboard_contract::Impact;

use crate::{REVIEW, codes, edited, valid};

fn manifest(edit: &str) -> String {
    let inlined = edited(REVIEW, edit).replace("'#/", "'#/apis/desk/");
    format!("profile: 1\napis:\n  desk:\n    {}", inlined.replace('\n', "\n    "))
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

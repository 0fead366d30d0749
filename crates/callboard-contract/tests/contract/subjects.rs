//! Subjects and domains, against brute force.

use std::sync::Arc;

use callboard_contract::{Alphabet, Domain, Subject, SubjectError};
use proptest::prelude::*;
use proptest::sample::select;

use crate::{document, findings, seeded};

/// If two subjects below share one, they share one that is made of these tokens.
const TOKENS: [&str; 7] = ["a", "z", "Z", "aa", "za", "Za", "zz"];

fn text(alphabet: Alphabet, min: usize, max: usize, prefix: &str) -> Domain {
    Domain::Text { alphabet, min, max, prefix: prefix.to_owned() }
}

fn domain(name: &str) -> Arc<Domain> {
    Arc::new(match name {
        "hex" => text(Alphabet::Hex, 1, 2, ""),
        "long" => text(Alphabet::Lower, 2, 2, ""),
        "upper" => text(Alphabet::Hex, 1, 2, "Z"),
        "zed" => text(Alphabet::Ascii, 2, 2, "z"),
        "listed" => Domain::Enum(["z", "Za"].map(str::to_owned).into()),
        _ => Domain::default(),
    })
}

fn addresses(tokens: &'static str) -> impl Strategy<Value = String> {
    let parts = prop::collection::vec(select(tokens.split(' ').collect::<Vec<_>>()), 1..=3);
    (parts, prop::bool::weighted(0.2)).prop_map(|(mut parts, is_open)| {
        parts.last_mut().into_iter().filter(|_| is_open).for_each(|last| *last = ">");
        parts.join(".")
    })
}

fn subjects() -> impl Strategy<Value = Subject> {
    addresses("a zz * {hex} {long} {upper} {zed} {listed} {any} {any}")
        .prop_map(|it| Subject::new(&it, domain).unwrap())
}

fn domains() -> impl Strategy<Value = Domain> {
    let alphabets = select(vec![Alphabet::Hex, Alphabet::Lower, Alphabet::Ascii]);
    let listed = prop::sample::subsequence(TOKENS.to_vec(), 1..4)
        .prop_map(|it| Domain::Enum(it.into_iter().map(str::to_owned).collect()));
    prop_oneof![
        listed,
        (alphabets, 1..3usize, 0..2usize, select(vec!["", "z", "Z"]))
            .prop_map(|(it, min, more, prefix)| text(it, min, (min + more).min(2), prefix))
    ]
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn overlap_agrees_with_trying_every_subject(left in subjects(), right in subjects()) {
        let longer = |all: &Vec<String>| {
            Some(all.iter().flat_map(|start| TOKENS.map(|it| format!("{start}.{it}"))).collect())
        };
        let shortest = TOKENS.map(str::to_owned).to_vec();
        let mut all = std::iter::successors(Some(shortest), longer).take(3).flatten();
        let is_shared = |it: &str| left.parse(it).is_some() && right.parse(it).is_some();
        match left.overlap(&right) {
            Some(witness) => prop_assert!(is_shared(&witness), "{witness}"),
            None => prop_assert_eq!(all.find(|it| is_shared(it)), None),
        }
    }

    #[test]
    fn a_check_finds_each_channel_that_overlaps_an_earlier_one(
        all in prop::collection::vec(addresses("a b c d *"), 1..8),
    ) {
        let channel = |(n, it)| format!("\n  c{n}: {{ address: '{it}' }}");
        let channels: String = all.iter().enumerate().map(channel).collect();
        let all: Vec<_> = all.iter().map(|it| Subject::new(it, domain).unwrap()).collect();
        let expected =
            (0..all.len()).filter(|&n| all[..n].iter().any(|it| it.overlap(&all[n]).is_some()));
        let found =
            findings(document(&format!("channels:{channels}"))).into_iter().map(|it| it.line - 4);
        prop_assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }

    #[test]
    fn containment_agrees_with_trying_every_token(inner in domains(), outer in domains()) {
        let characters = || "a0zyZY".chars();
        let pairs = characters().flat_map(|first| characters().map(move |it| format!("{first}{it}")));
        let mut tokens = characters().map(String::from).chain(pairs);
        let is_within = tokens.all(|it| !inner.contains(&it) || outer.contains(&it));
        prop_assert_eq!(inner.is_within(&outer), is_within);
    }

    #[test]
    fn what_parses_as_a_subject_prints_as_it_was(text in "[a.{}*> é]{0,8}") {
        if let Ok(subject) = Subject::new(&text, domain) {
            prop_assert_eq!(subject.to_string(), text);
        }
    }
}

#[test]
fn a_value_cannot_leave_its_token() {
    let subject = Subject::new("job.{any}", domain).unwrap();
    assert_eq!(subject.render(|_| Some("ana")).unwrap(), "job.ana");
    assert_eq!(subject.parse("job.ana"), Some(vec![("any", "ana")]));
    for value in ["", "a.b", "*", ">", "a b", "a\r\n"] {
        assert!(matches!(subject.render(|_| Some(value)), Err(SubjectError::OutsideDomain(..))));
    }
}

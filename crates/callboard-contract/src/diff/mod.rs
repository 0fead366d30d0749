//! What changed between two versions of a contract, and whom that hurts.
//!
//! The question is whether the new version can replace the old among those who still hold the old.
//! What the application sends may narrow, and what it receives may widen.

mod api;
mod policy;

use std::collections::HashSet;
use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use crate::model::{Action, Contract};
use crate::schema::{Fit, Schema, fit};
use crate::subject::Domain;
use crate::text::printable;

/// What a change does to those who hold the old contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    /// Something that they rely on no longer holds.
    Breaking,
    /// That could not be decided.
    Unknown,
    /// Nothing.
    Compatible,
}

/// One difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// What it does.
    pub impact: Impact,
    /// Where it is, such as "interaction `review`".
    pub place: String,
    /// What it is.
    pub message: String,
}

/// Every difference that bears on the wire or on behaviour, the worst first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Diff {
    /// The differences.
    pub changes: Vec<Change>,
}

impl Contract {
    /// Compares it with a later version.
    pub fn diff(&self, new: &Contract) -> Diff {
        let mut diff = Diff::default();
        diff.apis(self, new);
        diff.policies(self, new);
        diff.applications(self, new);
        diff.changes.sort_by_key(|change| change.impact);
        diff
    }
}

impl Diff {
    /// The worst impact of any change, if there is a change.
    pub fn worst(&self) -> Option<Impact> {
        self.changes.first().map(|change| change.impact)
    }

    /// One object: `{"changes": [...]}`.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// What a manifest's documents declare in their own profiles.
    fn applications(&mut self, old: &Contract, new: &Contract) {
        let (before, after) = (&old.applications, &new.applications);
        self.common("the profile of", before, after, [Impact::Breaking, Impact::Compatible]);
        for (alias, before) in before {
            let Some(after) = after.get(alias) else { continue };
            // A change to a channel or an operation is noted already, as one to `alias.name`.
            let prefix = format!("`{alias}.");
            let noted: HashSet<_> = (self.changes.iter())
                .filter(|it| it.place.contains(&prefix))
                .map(|it| (it.place.replacen(&prefix, "`", 1), it.message.clone()))
                .collect();
            for Change { impact, place, message } in before.diff(after).changes {
                if !noted.contains(&(place.clone(), message.clone())) {
                    self.note(impact, &format!("application `{alias}`, {place}"), message);
                }
            }
        }
    }

    fn note(&mut self, impact: Impact, place: &str, message: impl AsRef<str>) {
        self.changes.push(Change {
            impact,
            place: printable(place),
            message: printable(message.as_ref()),
        });
    }

    /// Notes what was removed and added, and gives what both versions have, each with its place.
    fn common<'a, T>(
        &mut self,
        sort: &str,
        old: &'a IndexMap<String, T>,
        new: &'a IndexMap<String, T>,
        [removal, addition]: [Impact; 2],
    ) -> Vec<(String, &'a T, &'a T)> {
        let place = |name| format!("{sort} `{name}`");
        for (from, other, impact, verb) in
            [(old, new, removal, "removed"), (new, old, addition, "added")]
        {
            from.keys()
                .filter(|name| !other.contains_key(*name))
                .for_each(|name| self.note(impact, &place(name), verb));
        }
        old.iter()
            .filter_map(|(name, before)| Some((place(name), before, new.get(name)?)))
            .collect()
    }

    fn schema(&mut self, place: &str, what: &str, direction: Action, old: &Schema, new: &Schema) {
        if old == new {
            return;
        }
        let (sent, accepted) = sender_first(direction, old, new);
        let (impact, why) = match fit(&sent.shape(), &accepted.shape()) {
            Fit::Yes => (Impact::Compatible, "all that is sent is still accepted".to_owned()),
            Fit::Unknown(why) => (Impact::Unknown, why),
            Fit::No(why) | Fit::OutOfBounds(why) => (Impact::Breaking, why),
        };
        self.note(
            impact,
            place,
            format!("the {what} that is {} changed: {why}", participle(direction)),
        );
    }

    fn domain(&mut self, place: &str, direction: Action, old: &Domain, new: &Domain) {
        if old != new {
            let (sent, accepted) = sender_first(direction, old, new);
            let impact =
                if sent.is_within(accepted) { Impact::Compatible } else { Impact::Breaking };
            self.note(
                impact,
                place,
                format!("what is {} was {old}, and is now {new}", participle(direction)),
            );
        }
    }
}

/// The version that produces values, and the one that has to accept them.
fn sender_first<T>(direction: Action, old: T, new: T) -> (T, T) {
    if direction == Action::Send { (new, old) } else { (old, new) }
}

fn participle(direction: Action) -> &'static str {
    if direction == Action::Send { "sent" } else { "received" }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Change { impact, place, message } in &self.changes {
            impact.serialize(&mut *f)?;
            writeln!(f, ": {place}: {message}")?;
        }
        if self.changes.is_empty() { writeln!(f, "no changes") } else { Ok(()) }
    }
}

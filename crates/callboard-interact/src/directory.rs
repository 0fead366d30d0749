//! Resolvers and policies from a table.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::{Lookup, Member, Question};

/// Fixed groups, scopes and policies. It deserializes from the form of `contracts/directory.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Directory {
    /// The members of each group.
    pub groups: BTreeMap<String, Vec<String>>,
    /// Everyone in each scope.
    pub scopes: BTreeMap<String, Vec<String>>,
    /// The peers that are offline.
    pub offline: BTreeSet<String>,
    /// Whom each policy port allows.
    pub policies: BTreeMap<String, Allowed>,
}

/// Whom a policy allows, at every stage. `*` stands for anyone, even an anonymous caller.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allowed {
    /// Who may start and cancel.
    pub callers: BTreeSet<String>,
    /// Who may be asked, and answer.
    pub peers: BTreeSet<String>,
}

impl Directory {
    /// Adds a group.
    #[must_use]
    pub fn group(mut self, name: &str, members: impl IntoIterator<Item: Into<String>>) -> Self {
        self.groups.insert(name.to_owned(), members.into_iter().map(Into::into).collect());
        self
    }

    /// Adds a scope.
    #[must_use]
    pub fn scope(mut self, name: &str, members: impl IntoIterator<Item: Into<String>>) -> Self {
        self.scopes.insert(name.to_owned(), members.into_iter().map(Into::into).collect());
        self
    }

    /// Marks a peer as offline.
    #[must_use]
    pub fn offline(mut self, peer: &str) -> Self {
        self.offline.insert(peer.to_owned());
        self
    }

    /// The members of a group or a scope. One that is unknown has none.
    pub fn members(&self, lookup: &Lookup) -> Vec<Member> {
        let table = if lookup.is_scope { &self.scopes } else { &self.groups };
        let member =
            |peer: &String| Member { peer: peer.clone(), is_online: !self.offline.contains(peer) };
        table.get(&lookup.name).into_iter().flatten().map(member).collect()
    }
}

impl Allowed {
    /// The answer to a question.
    pub fn allows(&self, question: &Question) -> bool {
        let (allowed, who) = match &question.peer {
            Some(peer) => (&self.peers, Some(peer)),
            None => (&self.callers, question.caller.as_ref()),
        };
        allowed.contains("*") || who.is_some_and(|who| allowed.contains(who))
    }
}

//! A checked contract. Every name in it is declared, and every default is filled in.

mod api;
mod audience;
mod completion;
mod deployment;
mod duties;
mod interaction;
mod pipeline;

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

pub use api::{Action, Channel, Example, Message, Operation, Parameter, Reply};
pub use audience::{
    Audience, Authorize, Checkpoint, Inclusion, Members, Membership, OnRevoke, Undersized,
};
pub use completion::{
    Aggregate, Cancel, CancelBy, CancelMode, Completion, Count, Deadline, LateResults, OnTimeout,
    Quorum, Remaining, Success,
};
pub use deployment::{Port, PortKind, Retention, Storage, Stream};
pub use duties::Duties;
pub use interaction::{
    Anycast, Backoff, Branch, Delivery, Distribution, Interaction, OnPartialDispatch, Retry, Select,
};
pub use pipeline::{Pipeline, Stage, StagePayload, Work};

use crate::report::Report;
use crate::source::{Id, Node, Tree};
use crate::subject::Domain;

/// A contract in which `callboard check` found no error. There is no other way to get one.
///
/// Maps keep the order of the document. In a companion manifest, channels and operations are named
/// `alias.name`.
#[derive(Clone)]
pub struct Contract {
    /// `info.title`, or a manifest's file name.
    pub title: String,
    /// `info.version`. A manifest has none.
    pub version: Option<String>,
    /// `info.description`.
    pub description: Option<String>,
    /// The channels.
    pub channels: IndexMap<String, Channel>,
    /// The operations.
    pub operations: IndexMap<String, Operation>,
    /// The named types of tokens.
    pub domains: IndexMap<String, Arc<Domain>>,
    /// What the deployment supplies.
    pub ports: IndexMap<String, Port>,
    /// The JetStream streams that are expected.
    pub streams: IndexMap<String, Stream>,
    /// The interactions.
    pub interactions: IndexMap<String, Interaction>,
    /// The pipelines. None has an interaction's name.
    pub pipelines: IndexMap<String, Pipeline>,
    /// What the check found short of an error.
    pub warnings: Report,
    pub(crate) tree: Arc<Tree>,
    pub(crate) root: Id,
    /// The documents of a manifest that have a profile of their own, by alias.
    pub(crate) applications: IndexMap<String, Contract>,
    /// The root of each AsyncAPI document, by its alias. A lone document's alias is empty.
    pub(crate) apis: IndexMap<String, Id>,
    /// The interactions that send requests to each address, once someone has asked.
    pub(crate) senders: OnceLock<HashMap<String, Vec<String>>>,
}

impl Contract {
    /// The channel of an operation.
    ///
    /// # Panics
    ///
    /// If there is no such operation. Every name in the contract itself is safe.
    pub fn channel_of(&self, operation: &str) -> &Channel {
        &self.channels[&self.operations[operation].channel]
    }

    /// Every file that it was read from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.tree.files.iter().map(|file| file.path.as_path())
    }

    pub(crate) fn empty(tree: &Arc<Tree>, root: Id) -> Contract {
        Contract {
            title: String::new(),
            version: None,
            description: None,
            channels: IndexMap::new(),
            operations: IndexMap::new(),
            domains: IndexMap::new(),
            ports: IndexMap::new(),
            streams: IndexMap::new(),
            interactions: IndexMap::new(),
            pipelines: IndexMap::new(),
            warnings: Report::default(),
            tree: tree.clone(),
            root,
            applications: IndexMap::new(),
            apis: IndexMap::new(),
            senders: OnceLock::new(),
        }
    }

    /// Itself, and then a manifest's documents that have a profile, each with the start of its names.
    pub(crate) fn profiles(&self) -> impl Iterator<Item = (String, &Contract)> {
        let applications = self.applications.iter().map(|(alias, it)| (format!("{alias}."), it));
        [(String::new(), self)].into_iter().chain(applications)
    }

    /// One section of all its [`profiles`](Self::profiles): each entry's full name and its owner.
    pub(crate) fn declared<'a, T: 'a>(
        &'a self,
        section: fn(&Contract) -> &IndexMap<String, T>,
    ) -> impl Iterator<Item = (String, &'a Contract, &'a T)> {
        self.profiles().flat_map(move |(prefix, owner)| {
            section(owner).iter().map(move |(name, it)| (format!("{prefix}{name}"), owner, it))
        })
    }

    pub(crate) fn node(&self, id: Id) -> Node<'_> {
        self.tree.node(id)
    }
}

impl fmt::Debug for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Contract").field("title", &self.title).finish_non_exhaustive()
    }
}

//! From files to a [`Contract`], or to everything that stands in the way.
//!
//! A reader never stops at a fault. It puts a default in the place of what it cannot read, and
//! the rules ask [`Findings::is_sound`] before they build on a field, so that one mistake is one
//! finding. No default leaks, because a contract with an error is never handed out.

mod channel;
mod declarations;
mod flow;
mod interaction;
mod message;
mod opening;
mod operation;
mod pipeline;
mod placement;
mod policy;
mod precedence;
mod streams;
mod subjects;
mod types;
mod wiring;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

pub use self::opening::{Error, read_document};
use crate::findings::{Code, Findings, Severity, suggest};
use crate::model::{Contract, Message};
use crate::source::{Id, Node, Tree};
use crate::structure::Grammar;

/// One AsyncAPI document.
#[derive(Clone, Copy)]
struct Api<'t> {
    alias: &'t str,
    root: Node<'t>,
    grammar: Grammar,
}

impl Api<'_> {
    fn qualify(&self, name: &str) -> String {
        if self.alias.is_empty() { name.to_owned() } else { format!("{}.{name}", self.alias) }
    }
}

struct Reader<'t> {
    tree: &'t Arc<Tree>,
    found: &'t mut Findings,
    contract: Contract,
    profile: Option<Node<'t>>,
    /// The sort and name of what is declared, but is not in the contract for a reported reason.
    unreadable: HashSet<(&'static str, String)>,
    /// The name that a document's root, and a channel as it is written, lead to.
    channel_names: HashMap<(Id, Id), String>,
    /// The document of each channel in the contract.
    channel_apis: Vec<Api<'t>>,
    messages: HashMap<(Id, Id), Message>,
}

impl<'t> Reader<'t> {
    fn read_all(&mut self) {
        self.read_domains();
        self.read_ports();
        self.read_streams();
        let listed = self.tree.node(self.contract.root).get("apis");
        for (alias, id) in self.contract.apis.clone() {
            let (root, alias) = (
                self.tree.node(id),
                listed.and_then(|it| it.written(&alias)).map_or("", Node::name),
            );
            let Some(grammar) = opening::grammar(root, self.found) else { continue };
            let api = Api { alias, root, grammar };
            grammar.check(None, root, self.found);
            placement::check(root, self.found);
            self.read_channels(api);
            self.read_operations(api);
            self.check_server_features(api);
        }
        self.check_subject_entries();
        let mut served = BTreeSet::new();
        for node in self.declared("interactions") {
            let interaction = self.read_interaction(node);
            self.check_interaction(node, &interaction);
            let request =
                interaction.request.as_ref().filter(|_| self.are_sound(node, &["request"]));
            served.extend(request.map(|it| self.contract.operations[it].channel.clone()));
            self.contract.interactions.insert(node.name().to_owned(), interaction);
        }
        self.check_overlaps(&served);
        self.declared("pipelines").for_each(|node| self.read_pipeline(node));
    }

    /// The entries of one of the profile's sections.
    fn declared(&self, section: &'static str) -> impl Iterator<Item = Node<'t>> + Clone + use<'t> {
        self.profile
            .and_then(|profile| profile.get(section))
            .filter(|it| it.is_map())
            .into_iter()
            .flat_map(Node::children)
    }

    /// What is only a matter of NATS stops no document that declares no interactions.
    fn nats_severity(&self) -> Severity {
        if self.profile.is_some() { Severity::Error } else { Severity::Warning }
    }

    fn are_sound(&self, node: Node<'t>, paths: &[&str]) -> bool {
        paths.iter().all(|path| self.found.is_sound(node, path))
    }

    /// Looks up the name at `mention` among the declarations of one `sort`.
    fn look_up<T>(
        &mut self,
        mention: Node<'t>,
        sort: &'static str,
        all: fn(&Contract) -> &IndexMap<String, T>,
    ) -> Option<&T> {
        let name = mention.text()?;
        if !all(&self.contract).contains_key(name) {
            let section = if sort == "operation" { "apis".to_owned() } else { format!("{sort}s") };
            let is_hidden = |it: Node<'t>| match it.get(&section) {
                Some(section) if section.is_map() && sort != "operation" => false,
                _ => !self.found.is_sound(it, &section),
            };
            if self.unreadable.contains(&(sort, name.to_owned()))
                || self.profile.is_some_and(is_hidden)
            {
                self.found.mark_flawed(mention);
            } else {
                let help = unknown_help(sort, name, all(&self.contract).keys().map(String::as_str));
                self.found.reject(
                    Code::UnknownName,
                    mention,
                    format!("there is no {sort} `{name}`"),
                    help,
                );
            }
        }
        all(&self.contract).get(name)
    }

    fn duration(&mut self, holder: Node<'t>, path: &str) -> Option<Duration> {
        /// Above this, adding a duration to a clock could overflow.
        const CENTURY: Duration = Duration::from_secs(100 * 366 * 24 * 3600);
        let node = holder.at(path).filter(|node| !self.found.is_flawed(*node))?;
        let (text, may_be_zero) = (node.text()?, matches!(node.name(), "initial" | "retain"));
        let problem = match humantime::parse_duration(text) {
            Ok(Duration::ZERO) if !may_be_zero => "leaves no time".to_owned(),
            Ok(duration) if duration > CENTURY => "is more than a century".to_owned(),
            Ok(duration) => return Some(duration),
            Err(_) => "is not a duration".to_owned(),
        };
        let help = "write a positive number and a unit, as in `250ms`, `30s`, `2m` or `1h`";
        self.found.reject(Code::InvalidDuration, node, format!("`{text}` {problem}"), help);
        None
    }

    /// Reports an error at `path`, or as far along it as is written.
    fn error(
        &mut self,
        code: Code,
        node: Node<'t>,
        path: &str,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.found.error(code, nearest(node, path).span(), message, help);
    }
}

fn nearest<'t>(node: Node<'t>, path: &str) -> Node<'t> {
    path.split('/').try_fold(node, |at, key| at.written(key).ok_or(at)).unwrap_or_else(|last| last)
}

fn unknown_help<'a>(sort: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    suggest(name, known).unwrap_or_else(|| format!("declare it under `{sort}s`"))
}

/// An object's field, or else that of the last of its traits to have it.
fn inherited<'t>(node: Node<'t>, path: &str) -> Option<Node<'t>> {
    node.at(path).or_else(|| node.each("traits").filter_map(|it| it.resolved().at(path)).last())
}

fn description(node: Node<'_>) -> Option<String> {
    ["description", "summary"]
        .iter()
        .find_map(|key| inherited(node, key)?.text())
        .map(str::to_owned)
}

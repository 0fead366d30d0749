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
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use crate::findings::{Code, Findings, Severity, suggest};
use crate::model::{Contract, Message};
use crate::report::Report;
use crate::source::{self, Id, Loader, Node, Tree};
use crate::structure::Grammar;

/// Why there is no [`Contract`], or no code from it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("cannot use `{}`", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The report has an error.
    #[error("{0}")]
    Invalid(Report),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Error {
        |source| Error::Io { path: path.to_owned(), source }
    }
}

/// Reads a file of YAML or JSON that goes with a contract, under a contract's rules and limits.
pub fn read_document(path: impl AsRef<Path>) -> Result<serde_json::Value, Error> {
    let (path, mut loader) = (path.as_ref(), Loader::default());
    match loader.add(path, source::read(path).map_err(Error::io(path))?) {
        Some(root) if !loader.found.has_errors() => Ok(loader.tree.node(root).to_json()),
        _ => Err(Error::Invalid(Report::new(&loader.tree, loader.found))),
    }
}

impl Contract {
    /// Reads and checks an AsyncAPI document or a companion manifest, and the files it refers to.
    pub fn load(path: impl AsRef<Path>) -> Result<Contract, Error> {
        let path = path.as_ref();
        Contract::parse(path, source::read(path).map_err(Error::io(path))?).map_err(Error::Invalid)
    }

    /// Checks a document as if it had been read from `path`.
    pub fn parse(path: impl AsRef<Path>, text: impl Into<Vec<u8>>) -> Result<Contract, Report> {
        let mut loader = Loader::default();
        let root = loader.add(path.as_ref(), text.into());
        let apis = root.and_then(|root| open_apis(&mut loader, root));
        let (tree, mut found) = (Arc::new(loader.tree), loader.found);
        let contract = root.zip(apis).map(|(root, apis)| read(&tree, root, apis, &mut found));
        let report = Report::new(&tree, found);
        match contract {
            Some(contract) if !report.has_errors() => Ok(Contract { warnings: report, ..contract }),
            _ => Err(report),
        }
    }
}

/// Finds the AsyncAPI documents: the root itself, or those that a manifest lists.
fn open_apis(loader: &mut Loader, root: Id) -> Option<IndexMap<String, Id>> {
    let node = loader.tree.node(root);
    let has = |key| node.written(key).is_some();
    let mut apis = IndexMap::new();
    if has("asyncapi") || !(has("profile") || has("apis")) {
        grammar(node, &mut loader.found)?;
        apis.insert(String::new(), root);
    } else {
        let listed =
            node.each("apis").map(|it| (it.name().to_owned(), it.id, it.text().map(str::to_owned)));
        for (alias, id, path) in listed.collect::<Vec<_>>() {
            let api = path.map_or(Some(id), |path| loader.open(id, &path));
            match api.filter(|api| grammar(loader.tree.node(*api), &mut loader.found).is_some()) {
                Some(api) => _ = apis.insert(alias, api),
                None => loader.found.mark_flawed(loader.tree.node(id)),
            }
        }
    }
    loader.link(apis.values().copied().chain([root]));
    Some(apis)
}

/// The schema that an AsyncAPI document answers to, if its version has one.
fn grammar(document: Node<'_>, found: &mut Findings) -> Option<Grammar> {
    let Some(field) = document.get("asyncapi") else {
        let help = "start it with `asyncapi: 3.1.0`, or with `profile: 1` for a companion manifest";
        found.error(Code::Asyncapi, document.span(), "this is not an AsyncAPI document", help);
        return None;
    };
    let version = field.text().map_or_else(|| field.to_json().to_string(), str::to_owned);
    let help = match version.split('.').collect::<Vec<_>>()[..] {
        ["3", "0", patch] if patch.starts_with(char::is_numeric) => {
            return Some(Grammar::AsyncApi30);
        }
        ["3", "1", patch] if patch.starts_with(char::is_numeric) => {
            return Some(Grammar::AsyncApi31);
        }
        ["1" | "2", ..] => "convert it with `asyncapi convert` (@asyncapi/converter)",
        _ => "write `3.0.0` or `3.1.0`",
    };
    found.error(
        Code::UnsupportedVersion,
        field.span(),
        format!("AsyncAPI {version} is not supported"),
        help,
    );
    None
}

fn read(tree: &Arc<Tree>, root: Id, apis: IndexMap<String, Id>, found: &mut Findings) -> Contract {
    let document = tree.node(root);
    let declared =
        if apis.get("") == Some(&root) { document.get("x-interactions") } else { Some(document) };
    let profile = declared.filter(|profile| is_readable(*profile, *profile == document, found));
    let file_name = tree.files[0].path.file_stem().unwrap_or_default().to_string_lossy();
    let mut theirs = Findings::default();
    let applications = (apis.iter())
        .filter(|(_, api)| **api != root && tree.node(**api).written("x-interactions").is_some())
        .map(|(alias, &api)| (alias.clone(), read_application(tree, api, &mut theirs)))
        .collect();
    let contract = Contract {
        title: document.text_at("info/title").unwrap_or(&file_name).to_owned(),
        version: document.read("info/version"),
        description: document.read("info/description"),
        apis,
        applications,
        ..Contract::empty(tree, root)
    };
    let mut reader = Reader {
        tree,
        found,
        contract,
        profile,
        unreadable: HashSet::new(),
        channel_names: HashMap::new(),
        channel_apis: Vec::new(),
        messages: HashMap::new(),
    };
    reader.read_all();
    let contract = reader.contract;
    // A manifest reports on the same channels and operations, under other names.
    let known: BTreeSet<_> = found.list.iter().map(|it| (it.span, it.code, it.severity)).collect();
    theirs.list.retain(|it| !known.contains(&(it.span, it.code, it.severity)));
    found.list.append(&mut theirs.list);
    contract
}

/// A manifest's document as the contract that it is by itself.
fn read_application(tree: &Arc<Tree>, api: Id, found: &mut Findings) -> Contract {
    let mut own = Findings::default();
    let contract = read(tree, api, IndexMap::from([(String::new(), api)]), &mut own);
    found.list.append(&mut own.list);
    contract
}

fn is_readable(profile: Node<'_>, is_manifest: bool, found: &mut Findings) -> bool {
    if let Some(version) = profile.get("profile").filter(|it| it.number() != Some(1.0)) {
        let message = format!("profile {} is not supported", version.to_json());
        found.error(Code::UnsupportedVersion, version.span(), message, "write `profile: 1`");
        return false;
    }
    if !profile.is_broken() {
        Grammar::Profile.check(
            Some(if is_manifest { "profile" } else { "extension" }),
            profile,
            found,
        );
    }
    true
}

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
            let Some(grammar) = grammar(root, self.found) else { continue };
            let api = Api { alias, root, grammar };
            grammar.check(None, root, self.found);
            placement::check(root, self.found);
            self.read_channels(api);
            self.read_operations(api);
            self.check_server_features(api);
        }
        self.check_subject_entries();
        self.check_overlaps();
        for node in self.declared("interactions") {
            let interaction = self.read_interaction(node);
            self.check_interaction(node, &interaction);
            self.contract.interactions.insert(node.name().to_owned(), interaction);
        }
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

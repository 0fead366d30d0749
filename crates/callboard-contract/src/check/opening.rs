//! Finds a contract's documents and its profile, and has them read.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use indexmap::IndexMap;

use super::Reader;
use crate::findings::{Code, Findings};
use crate::model::Contract;
use crate::report::Report;
use crate::source::{self, Id, Loader, Node, Tree};
use crate::structure::Grammar;

/// Why there is no [`Contract`], or no code from it.
#[derive(thiserror::Error)]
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

/// This is what a build script prints when its `main` returns the error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Io { source, .. } => write!(f, "{self}: {source}"),
            Error::Invalid(report) => write!(f, "the contract is not valid\n{report}"),
        }
    }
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
pub(super) fn grammar(document: Node<'_>, found: &mut Findings) -> Option<Grammar> {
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

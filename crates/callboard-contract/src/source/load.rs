//! Reads files, and ties each `$ref` to its target.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::{File, Id, Role, Span, Tree, tokens, yaml};
use crate::findings::{Code, Findings, suggest};
use crate::limits::{MAX_BYTES, MAX_DEPTH};

/// Reads a file, or enough of it to know that it is too large.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[derive(Default)]
pub(crate) struct Loader {
    pub tree: Tree,
    pub found: Findings,
    /// Each file's root, in the order of `tree.files`.
    roots: Vec<Option<Id>>,
    opened: HashMap<PathBuf, usize>,
    bytes: usize,
}

impl Loader {
    pub fn add(&mut self, path: &Path, bytes: Vec<u8>) -> Option<Id> {
        let file = self.tree.files.len();
        self.opened.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned()), file);
        self.bytes += bytes.len();
        let (text, root) = self.parse(file, bytes);
        self.tree.files.push(File { path: path.to_owned(), text });
        self.roots.push(root);
        root
    }

    fn parse(&mut self, file: usize, bytes: Vec<u8>) -> (String, Option<Id>) {
        let at = |start| Span { file, start, end: start };
        if self.bytes > MAX_BYTES {
            let message = format!("the contract is larger than {} MiB", MAX_BYTES >> 20);
            self.found.error(Code::TooLarge, at(0), message, "split it into several contracts");
            return (String::new(), None);
        }
        match String::from_utf8(bytes) {
            Ok(mut text) => {
                text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
                let root = yaml::parse(&mut self.tree, file, &text, &mut self.found);
                (text, root)
            }
            Err(error) => {
                let span = at(error.utf8_error().valid_up_to());
                let help = "save it with the encoding UTF-8, not UTF-16 or a Windows code page";
                self.found.error(Code::Syntax, span, "the file is not UTF-8", help);
                (String::from_utf8_lossy(error.as_bytes()).into_owned(), None)
            }
        }
    }

    /// Opens the file that the text at `mention` names, relative to the file that it is in.
    pub fn open(&mut self, mention: Id, relative: &str) -> Option<Id> {
        let span = self.tree.node(mention).span();
        let scheme = relative.split_once(':').map(|(scheme, _)| scheme);
        if relative.starts_with("//") || scheme.is_some_and(|it| it.len() > 1 && !it.contains('/'))
        {
            let message = format!("`{relative}` is a URL, and no URL is ever fetched");
            let help = "save the file beside the contract, and refer to it by a relative path";
            self.found.error(Code::RemoteRef, span, message, help);
            return None;
        }
        let folder = self.tree.files[span.file].path.parent().unwrap_or(Path::new(""));
        let path: PathBuf = folder.join(relative).components().collect();
        let opened = path.canonicalize().and_then(|real| match self.opened.get(&real) {
            Some(&file) => Ok(self.roots[file]),
            None if real.is_file() => Ok(self.add(&path, read(&real)?)),
            None => Err(io::Error::other("it is not a regular file")),
        });
        opened.unwrap_or_else(|error| {
            let message = format!("cannot read `{}`: {error}", path.display());
            let help = "a path starts at the folder of the file that it is written in";
            self.found.error(Code::UnresolvedRef, span, message, help);
            None
        })
    }

    /// Resolves every `$ref` that can be reached from the documents at `roots`.
    pub fn link(&mut self, roots: impl Iterator<Item = Id>) {
        let mut pending: VecDeque<_> = roots.map(|root| (root, Role::Object)).collect();
        // For each value, a bit for each role in which it has been scanned.
        let mut scanned = Vec::<u16>::new();
        while let Some((id, role)) = pending.pop_back() {
            scanned.resize(self.tree.slots.len(), 0);
            let (roles, bit) = (scanned[id.0], 1 << role as u16);
            if roles & bit != 0 || role == Role::Unknown && roles != 0 {
                continue;
            }
            scanned[id.0] |= bit;
            self.follow(id, 0);
            let node = self.tree.node(id);
            let children = node.children().filter(|child| child.scalar().is_none());
            let children = children.map(|child| (child, role.of_child(child)));
            for (next, role) in children.chain(node.target().map(|target| (target, role))) {
                match role {
                    Role::Data => {}
                    // It waits, because a `$ref` to it may yet say what it is.
                    Role::Unknown => pending.push_front((next.id, role)),
                    _ => pending.push_back((next.id, role)),
                }
            }
        }
    }

    /// Resolves the `$ref` at `id`, if there is one, and those that it leads through.
    fn follow(&mut self, id: Id, depth: usize) {
        let Some(mention) = self.tree.node(id).written("$ref") else { return };
        let (span, mention, text) = (mention.span(), mention.id, mention.text().map(str::to_owned));
        let slot = &mut self.tree.slots[id.0];
        let Some(text) = text.filter(|_| !slot.is_reference) else { return };
        slot.is_reference = true;
        let too_long = |found: &mut Findings| {
            let message = format!("more than {MAX_DEPTH} `$ref`s lead one to another");
            found.error(Code::TooLarge, span, message, "refer to the value itself");
        };
        if depth >= MAX_DEPTH {
            return too_long(&mut self.found);
        }
        let Some(target) = self.find(mention, &text, depth) else { return };
        self.follow(target, depth + 1);
        let chain = std::iter::successors(Some(self.tree.node(target)), |node| node.target());
        if chain.clone().any(|node| node.id == id) {
            let message = format!("`{text}` leads back here, and never to a value");
            self.found.error(Code::UnresolvedRef, span, message, "replace one `$ref` by a value");
        } else if chain.count() > MAX_DEPTH {
            too_long(&mut self.found);
        } else {
            self.tree.slots[id.0].target = Some(target);
        }
    }

    fn find(&mut self, mention: Id, text: &str, depth: usize) -> Option<Id> {
        let span = self.tree.node(mention).span();
        let (file, pointer) = text.split_once('#').unwrap_or((text, ""));
        let [file, pointer] = [file, pointer].map(|it| percent_decode_str(it).decode_utf8_lossy());
        let mut at =
            if file.is_empty() { self.roots[span.file] } else { self.open(mention, &file) }?;
        let nothing = format!("`{text}` leads to nothing");
        if !pointer.is_empty() && !pointer.starts_with('/') {
            self.found.error(Code::UnresolvedRef, span, nothing, "a pointer starts with `#/`");
            return None;
        }
        for token in tokens(&pointer) {
            if self.tree.node(at).written(&token).is_none() {
                self.follow(at, depth + 1);
                at = Some(self.tree.node(at).resolved()).filter(|it| !it.is_broken())?.id;
            }
            let holder = self.tree.node(at);
            let Some(child) = holder.written(&token) else {
                let help = suggest(&token, holder.children().map(|child| child.name()))
                    .unwrap_or_else(|| format!("declare `{token}` there, or correct the pointer"));
                self.found.error(Code::UnresolvedRef, span, nothing, help);
                return None;
            };
            at = child.id;
        }
        Some(at)
    }
}

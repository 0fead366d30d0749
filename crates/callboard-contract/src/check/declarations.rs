//! Domains and ports.

use std::sync::Arc;

use indexmap::IndexSet;

use super::Reader;
use crate::findings::{Code, Severity};
use crate::model::{Port, PortKind};
use crate::schema::Schema;
use crate::source::Node;
use crate::structure::Grammar;
use crate::subject::{Domain, check_literal};

impl<'t> Reader<'t> {
    pub(super) fn read_domains(&mut self) {
        for node in self.declared("domains") {
            let name = node.name().to_owned();
            match self.read_domain(node).filter(|_| !self.found.is_flawed(node)) {
                Some(domain) => _ = self.contract.domains.insert(name, Arc::new(domain)),
                None => _ = self.unreadable.insert(("domain", name)),
            }
        }
    }

    fn read_domain(&mut self, node: Node<'t>) -> Option<Domain> {
        if let Some(values) = node.get("enum") {
            for other in ["alphabet", "min", "max", "prefix"].iter().filter_map(|it| node.get(it)) {
                let message = format!("a domain with `enum` cannot have `{}`", other.name());
                self.found.reject(Code::InvalidValue, other, message, "remove one of the two");
            }
            return Some(self.enumeration(values, Some(Severity::Error)));
        }
        let prefix: String = node.read("prefix").unwrap_or_default();
        if !prefix.is_empty() {
            self.check_token(node.get("prefix")?, Severity::Error);
        }
        let min = node.count_at("min").unwrap_or(1);
        let max = node.count_at("max").unwrap_or(Domain::DEFAULT_MAX);
        let least = prefix.chars().count().max(min);
        if least > max && self.are_sound(node, &["min", "max"]) {
            let message = format!("a token needs {least} characters, and may have only {max}");
            let help = "raise `max`; lengths count the whole token, with its prefix";
            self.found.reject(
                Code::InconsistentBounds,
                node.get("min").unwrap_or(node),
                message,
                help,
            );
        }
        Some(Domain::Text { alphabet: node.read("alphabet").unwrap_or_default(), min, max, prefix })
    }

    /// The domain of a list of values. With a severity, each must be able to be a NATS token.
    pub(super) fn enumeration(&mut self, list: Node<'t>, severity: Option<Severity>) -> Domain {
        if let Some(severity) = severity {
            list.children().for_each(|value| self.check_token(value, severity));
        }
        Domain::Enum(
            list.children().filter_map(Node::text).map(str::to_owned).collect::<IndexSet<_>>(),
        )
    }

    fn check_token(&mut self, node: Node<'t>, severity: Severity) {
        if let Some(text) = node.text().filter(|text| check_literal(text).is_err()) {
            let message = format!("`{text}` cannot be in a token of a subject");
            let help = "a token is not empty, and has no space, dot, brace, `*` or `>`";
            self.found.add(severity, Code::InvalidSubject, node.span(), message, help);
        }
    }

    pub(super) fn read_ports(&mut self) {
        for node in self.declared("ports") {
            let Some(kind) = node.read::<PortKind>("kind") else {
                self.unreadable.insert(("port", node.name().to_owned()));
                continue;
            };
            let foreign: &[&str] = match kind {
                PortKind::Handler => &[],
                PortKind::Reducer => &["effects", "requires", "ensures"],
                _ => &["input", "output", "effects", "requires", "ensures"],
            };
            for field in foreign.iter().filter_map(|field| node.written(field)) {
                let message = format!("a {} has no `{}`", kind.name(), field.name());
                self.found.error(
                    Code::UnknownField,
                    field.key_span(),
                    message,
                    "remove it, or change `kind`",
                );
            }
            let prose =
                |key| node.read(key).or_else(|| Some(vec![node.read(key)?])).unwrap_or_default();
            let port = Port {
                kind,
                version: node
                    .read("version")
                    .or_else(|| Some(node.at("version")?.to_json().to_string()))
                    .unwrap_or_default(),
                description: node.read("description"),
                input: self.schema(node, "input"),
                output: self.schema(node, "output"),
                effects: prose("effects"),
                requires: prose("requires"),
                ensures: prose("ensures"),
            };
            self.contract.ports.insert(node.name().to_owned(), port);
        }
    }

    /// A schema that is written in the profile, where AsyncAPI's own check does not look.
    pub(super) fn schema(&mut self, holder: Node<'t>, key: &str) -> Schema {
        let node = holder.written(key).filter(|node| !self.found.is_flawed(*node));
        if let Some(node) = node {
            Grammar::AsyncApi31.check(Some("anySchema"), node, self.found);
        }
        Schema::new(self.tree, node)
    }

    /// The name of the port at `path`, which must be of this kind.
    pub(super) fn port(&mut self, holder: Node<'t>, path: &str, kind: PortKind) -> Option<String> {
        let mention = holder.at(path)?;
        let name = mention.text()?;
        let actual =
            self.look_up(mention, "port", |contract| &contract.ports).map(|port| port.kind);
        if let Some(actual) = actual.filter(|actual| *actual != kind) {
            let message =
                format!("`{name}` is a {}, and a {} belongs here", actual.name(), kind.name());
            self.found.reject(
                Code::PortKind,
                mention,
                message,
                format!("name a port with `kind: {}`", kind.name()),
            );
        }
        Some(name.to_owned())
    }

    pub(super) fn domain(&mut self, mention: Node<'t>) -> Option<Arc<Domain>> {
        self.look_up(mention, "domain", |contract| &contract.domains).cloned()
    }
}

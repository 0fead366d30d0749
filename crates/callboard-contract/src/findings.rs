//! What the checks find, while they run.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;

use crate::source::{Id, Node, Span};

/// What kind of thing a [`Diagnostic`](crate::Diagnostic) reports. It is shown in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// The file is not one YAML or JSON document in UTF-8.
    Syntax,
    /// A map has the same key twice.
    DuplicateKey,
    /// One of the [`limits`](crate::limits) is passed.
    TooLarge,
    /// AsyncAPI's schema or one of its rules is broken.
    Asyncapi,
    /// The version of AsyncAPI or of the profile is not one that is known here.
    UnsupportedVersion,
    /// A `$ref` leads to nothing.
    UnresolvedRef,
    /// A `$ref` names a URL.
    RemoteRef,
    /// The profile has no such field.
    UnknownField,
    /// A value is missing, or outside its set.
    InvalidValue,
    /// A name is used but not declared.
    UnknownName,
    /// An address and its parameters disagree.
    ParameterMismatch,
    /// Nothing fills a parameter, or an address lacks one that the executor needs.
    UnboundParameter,
    /// An address or a filter is not a NATS subject.
    InvalidSubject,
    /// An address that is sent to has a wildcard.
    PublishWildcard,
    /// A filter matches no subject of its channel.
    FilterMismatch,
    /// Two channels share a subject.
    SubjectOverlap,
    /// An operation sends where it should receive, or the reverse.
    WrongDirection,
    /// A port is of the wrong kind.
    PortKind,
    /// A completion rule needs to know the whole of an audience that never closes.
    OpenAudience,
    /// The numbers of peers, branches and results contradict each other.
    Cardinality,
    /// A setting needs durable delivery.
    NeedsStream,
    /// A stream cannot carry what is asked of it.
    StreamConflict,
    /// An anycast's claim is missing, or cannot be renewed in time.
    InvalidClaim,
    /// A quorum, or what it counts, makes no sense.
    InvalidThreshold,
    /// A quorum is larger than what can be counted.
    ImpossibleQuorum,
    /// Results are awaited for ever.
    MissingDeadline,
    /// A duration is not one.
    InvalidDuration,
    /// A lower bound is above an upper one.
    InconsistentBounds,
    /// An aggregate does not go with the completion rule.
    InvalidAggregate,
    /// The declared NATS version lacks a feature.
    ServerFeature,
    /// Cancellation is declared in part.
    InvalidCancel,
    /// A pointer, a value or a schema does not fit a schema.
    TypeMismatch,
    /// An edge or a pointer names a stage that is not there, or may not have completed.
    DanglingStage,
    /// Stages wait for each other.
    StageCycle,
    /// The contract is valid, but this part of it has no form in generated code.
    CannotGenerate,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Whether a diagnostic stops a contract from being used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Finding {
    pub span: Span,
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub help: String,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub list: Vec<Finding>,
    /// Values that could not be read, and all that hold them.
    flawed: HashSet<Id>,
    /// The keys that a map seems to have under another spelling.
    misspelt: HashSet<(Id, String)>,
}

impl Findings {
    pub fn add(
        &mut self,
        severity: Severity,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.list.push(Finding {
            span,
            severity,
            code,
            message: message.into(),
            help: help.into(),
        });
    }

    pub fn error(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.add(Severity::Error, code, span, message, help);
    }

    pub fn warn(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.add(Severity::Warning, code, span, message, help);
    }

    /// Reports a value that cannot be read, so that no later check builds on it.
    pub fn reject(
        &mut self,
        code: Code,
        node: Node<'_>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.error(code, node.span(), message, help);
        self.mark_flawed(node);
    }

    pub fn mark_flawed(&mut self, node: Node<'_>) {
        let mut next = Some(node);
        while let Some(node) = next.filter(|node| self.flawed.insert(node.id)) {
            next = node.parent();
        }
    }

    pub fn mark_misspelt(&mut self, map: Node<'_>, meant: &str) {
        self.misspelt.insert((map.id, meant.to_owned()));
    }

    pub fn is_flawed(&self, node: Node<'_>) -> bool {
        self.flawed.contains(&node.id)
    }

    /// Whether what is at `path`, or its absence, is what the author meant.
    pub fn is_sound(&self, mut node: Node<'_>, path: &str) -> bool {
        for key in path.split('/') {
            match node.get(key) {
                Some(child) => node = child,
                None if node.is_map() => {
                    return !self.misspelt.contains(&(node.id, key.to_owned()));
                }
                None => break,
            }
        }
        !self.is_flawed(node) && !node.is_broken()
    }

    pub fn has_errors(&self) -> bool {
        self.list.iter().any(|finding| finding.severity == Severity::Error)
    }
}

/// The name that `typed` is most likely a misspelling of.
pub(crate) fn closest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // The bounds keep a document that is full of wrong names from costing their square.
    const NAMES: usize = 200;
    const LENGTH: usize = 80;
    let typed = Some(typed).filter(|typed| typed.len() <= LENGTH)?.to_lowercase();
    let allowed = (typed.len() / 3).max(1);
    let near = names.take(NAMES).filter(|name| name.len().abs_diff(typed.len()) <= allowed);
    let scored = near.map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name));
    scored.min().filter(|(distance, _)| *distance <= allowed).map(|(_, name)| name)
}

pub(crate) fn suggest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    closest(typed, names).map(|name| format!("did you mean `{name}`?"))
}

//! Channels, their addresses and their parameters.

use indexmap::{IndexMap, IndexSet};

use super::{Api, Reader, description};
use crate::findings::{Code, Severity, suggest};
use crate::model::{Channel, Parameter};
use crate::source::Node;
use crate::subject::{Subject, SubjectError, placeholders};

impl<'t> Reader<'t> {
    pub(super) fn read_channels(&mut self, api: Api<'t>) {
        for written in api.root.each("channels") {
            if written.name().contains(['?', '#']) {
                let message = "a channel's name cannot have `?` or `#`";
                self.found.error(Code::Asyncapi, written.key_span(), message, "rename the channel");
            }
            for server in written.each("servers") {
                if server.target().is_some_and(|target| !is_root_entry(target, "servers")) {
                    let message =
                        "a channel under `channels` may only name servers under `servers`";
                    self.error(
                        Code::Asyncapi,
                        server,
                        "$ref",
                        message,
                        "refer to `#/servers/NAME`",
                    );
                }
            }
            self.add_channel(api, written);
        }
        for written in api.root.each("components/channels") {
            self.parameter_names(written.resolved());
        }
        for written in api.root.each("components/messages") {
            self.message(api, written);
        }
    }

    /// The name of the channel that `reference` leads to. One from elsewhere joins the contract.
    pub(super) fn channel_name(&mut self, api: Api<'t>, reference: Node<'t>) -> Option<String> {
        let target = reference.target().filter(|target| !target.is_broken())?;
        let known = [target, target.resolved()]
            .into_iter()
            .find_map(|it| self.channel_names.get(&(api.root.id, it.id)));
        known.cloned().or_else(|| {
            api.grammar.check(Some("channel"), target, self.found);
            Some(self.add_channel(api, target))
        })
    }

    fn add_channel(&mut self, api: Api<'t>, written: Node<'t>) -> String {
        let node = written.resolved();
        let mut name =
            api.qualify(if written.name().is_empty() { "channel" } else { written.name() });
        while self.contract.channels.contains_key(&name) {
            name.push('_');
        }
        let entry = self.profile.and_then(|profile| profile.get("subjects")?.written(&name));
        let severity = self.speaks_nats(api, node).then(|| self.nats_severity());
        // A manifest adds to what the document's own profile says of the channel.
        let application = self.contract.applications.get(api.alias);
        let own = application.and_then(|it| it.channels.get(&name[api.qualify("").len()..]));
        let (mut inherited, mut filters) =
            own.map(|it| (it.parameters.clone(), it.filters.clone())).unwrap_or_default();
        let mut parameters = IndexMap::new();
        for key in self.parameter_names(node) {
            let inherited = inherited.swap_remove(key).filter(|it| it.domain_name.is_some());
            parameters
                .insert(key.to_owned(), self.parameter(node, key, inherited, entry, severity));
        }
        let subject =
            node.get("address").and_then(|address| self.subject(address, &parameters, severity));
        filters.extend(entry.into_iter().flat_map(|entry| self.filters(entry, subject.as_ref())));
        let messages =
            node.each("messages").map(|it| (it.name().to_owned(), self.message(api, it))).collect();
        let channel = Channel {
            description: description(node),
            address: node.read("address"),
            filters,
            subject,
            parameters,
            messages,
            id: node.id,
        };
        for id in [written.id, node.id] {
            self.channel_names.entry((api.root.id, id)).or_insert_with(|| name.clone());
        }
        self.contract.channels.insert(name.clone(), channel);
        self.channel_apis.push(api);
        name
    }

    /// Whether NATS's rules apply to a channel: unless all its servers speak something else.
    pub(super) fn speaks_nats(&self, api: Api<'t>, channel: Node<'t>) -> bool {
        let own = channel.each("servers").next().is_some();
        let mut servers = if own { channel } else { api.root }.each("servers").peekable();
        servers.peek().is_none() || servers.any(is_nats)
    }

    /// The parameters in a channel's address, which must be those that it describes.
    fn parameter_names(&mut self, channel: Node<'t>) -> IndexSet<&'t str> {
        let address = channel.text_at("address").unwrap_or_default();
        let names: IndexSet<_> = placeholders(address)
            .0
            .into_iter()
            .map(|(_, name)| name)
            .filter(|it| !it.is_empty())
            .collect();
        if !self.are_sound(channel, &["address"]) {
            return names;
        }
        let described = channel.get("parameters");
        // Other tools let a channel with no `parameters` at all pass, so such documents exist.
        let severity = if described.is_some() { Severity::Error } else { self.nats_severity() };
        let mut spare: Vec<_> =
            channel.each("parameters").filter(|it| !names.contains(it.name())).collect();
        for name in
            names.iter().filter(|name| described.is_none_or(|all| all.written(name).is_none()))
        {
            let meant = crate::findings::closest(name, spare.iter().map(|it| it.name()));
            spare.retain(|it| Some(it.name()) != meant);
            let help = match meant {
                Some(meant) => format!("`parameters` has `{meant}`: spell the two alike"),
                None => format!("add `{name}: {{}}` under the channel's `parameters`"),
            };
            let (span, message) = (
                super::nearest(channel, "address").span(),
                format!("the parameter `{name}` is not described"),
            );
            if described.is_some() || self.are_sound(channel, &["parameters"]) {
                self.found.add(severity, Code::ParameterMismatch, span, message, help);
            }
        }
        for parameter in spare {
            let (name, span) = (parameter.name(), parameter.key_span());
            let help = format!("put `{{{name}}}` in the address, or remove the parameter");
            self.found.error(
                Code::ParameterMismatch,
                span,
                format!("`{name}` is not in the address"),
                help,
            );
        }
        names
    }

    fn parameter(
        &mut self,
        channel: Node<'t>,
        name: &str,
        inherited: Option<Parameter>,
        entry: Option<Node<'t>>,
        severity: Option<Severity>,
    ) -> Parameter {
        let described = channel.get("parameters").and_then(|all| all.get(name));
        let listed =
            described.and_then(|it| it.get("enum")).filter(|list| list.children().next().is_some());
        let listed = listed.map(|list| self.enumeration(list, severity).into());
        let (listed, inherited_name) =
            inherited.map_or((listed, None), |it| (Some(it.domain), it.domain_name));
        let mention = entry.and_then(|entry| entry.get("parameters")?.get(name));
        let named = mention.and_then(|mention| self.domain(mention));
        if let Some(((listed, named), mention)) = listed.as_ref().zip(named.as_ref()).zip(mention)
            && !(named.is_within(listed) || listed.is_within(named))
        {
            let message = format!(
                "the channel says that `{name}` is {listed}, and this domain that it is {named}"
            );
            self.found.error(
                Code::ParameterMismatch,
                mention.span(),
                message,
                "keep one of the two",
            );
        }
        // Both apply, so the narrower one is the domain.
        let named =
            named.filter(|named| listed.as_ref().is_none_or(|listed| named.is_within(listed)));
        let name = named.as_ref().and(mention).and_then(Node::text);
        Parameter {
            description: described.and_then(description),
            domain_name: name.map(str::to_owned).or(inherited_name),
            domain: named.or(listed).unwrap_or_default(),
        }
    }

    /// The text at `node` as a subject. If it is none, that is reported with `severity`.
    pub(super) fn subject(
        &mut self,
        node: Node<'t>,
        parameters: &IndexMap<String, Parameter>,
        severity: Option<Severity>,
    ) -> Option<Subject> {
        let (text, mut unknown) = (node.text()?, None);
        let subject = Subject::new(text, |name| match parameters.get(name) {
            Some(parameter) => parameter.domain.clone(),
            None => {
                unknown = Some(name.to_owned());
                Default::default()
            }
        });
        let (problem, help) = match (subject, unknown) {
            (Ok(subject), None) => return Some(subject),
            (Ok(_), Some(name)) => {
                (format!("`{{{name}}}` stands for nothing here"), "write `*` or a value")
            }
            (Err(problem), _) => (
                problem.to_string(),
                match problem {
                    SubjectError::MixedToken(_) => {
                        "give the parameter or wildcard a token of its own, between dots"
                    }
                    SubjectError::RestNotLast => "use `*` for one token in the middle",
                    _ => "write up to 64 tokens with no spaces, and one dot between each two",
                },
            ),
        };
        let message = format!("`{text}` is not a NATS subject: {problem}");
        self.found.add(severity?, Code::InvalidSubject, node.span(), message, help);
        self.found.mark_flawed(node);
        None
    }

    fn filters(&mut self, entry: Node<'t>, address: Option<&Subject>) -> IndexMap<String, Subject> {
        let mut filters = IndexMap::new();
        for node in entry.each("filters") {
            let Some(filter) = self.subject(node, &IndexMap::new(), Some(Severity::Error)) else {
                continue;
            };
            if let Some(address) = address.filter(|address| address.overlap(&filter).is_none()) {
                let help = format!("`{}` matches the whole channel", address.filter());
                self.found.error(
                    Code::FilterMismatch,
                    node.span(),
                    format!("`{filter}` matches no subject of `{address}`"),
                    help,
                );
            }
            filters.insert(node.name().to_owned(), filter);
        }
        filters
    }

    /// Checks that the profile's `subjects` speak of channels and parameters that exist.
    pub(super) fn check_subject_entries(&mut self) {
        let has_all_apis = self.profile.is_some_and(|profile| self.are_sound(profile, &["apis"]));
        for entry in self.declared("subjects").filter(|_| has_all_apis) {
            let (name, channels) = (entry.name(), &self.contract.channels);
            let Some(channel) = channels.get(name) else {
                let help =
                    super::unknown_help("channel", name, channels.keys().map(String::as_str));
                self.found.error(
                    Code::UnknownName,
                    entry.key_span(),
                    format!("there is no channel `{name}`"),
                    help,
                );
                continue;
            };
            for stray in
                entry.each("parameters").filter(|it| !channel.parameters.contains_key(it.name()))
            {
                let message =
                    format!("the address of `{name}` has no parameter `{}`", stray.name());
                let help = suggest(stray.name(), channel.parameters.keys().map(String::as_str));
                let help = help.unwrap_or_else(|| "remove it, or add it to the address".to_owned());
                self.found.error(Code::ParameterMismatch, stray.key_span(), message, help);
            }
        }
    }
}

pub(super) fn is_nats(server: Node<'_>) -> bool {
    server
        .resolved()
        .text_at("protocol")
        .is_none_or(|protocol| protocol.to_lowercase().contains("nats"))
}

/// Whether `node` is an entry of a document's own `section`, and not of its components.
pub(super) fn is_root_entry(node: Node<'_>, section: &str) -> bool {
    let holder = node.parent().filter(|parent| parent.name() == section).and_then(Node::parent);
    holder.is_some_and(|holder| holder.parent().is_none() || holder.written("asyncapi").is_some())
}

//! Every parameter of an interaction's addresses gets a value that it can hold.

use super::Reader;
use crate::findings::Code;
use crate::model::{Interaction, Members};
use crate::source::Node;
use crate::subject::{Domain, Subject, Token};

/// The parameters that the executor fills.
const FILLED: [&str; 3] = ["peer", "coordinator", "ticket"];
/// The fewest random hex digits in a ticket.
const MIN_TICKET_DIGITS: usize = 16;

impl<'t> Reader<'t> {
    /// The subjects of the operations that an interaction names, with the field that names each.
    pub(super) fn used_subjects(
        &self,
        node: Node<'t>,
        interaction: &Interaction,
    ) -> Vec<(&'static str, Subject)> {
        let via = interaction.cancel.as_ref().map(|cancel| &cancel.via);
        let named = [
            ("request", interaction.request.as_ref()),
            ("result", interaction.result.as_ref()),
            ("cancel/via", via),
        ];
        let subject = |(path, name): (&'static str, Option<&String>)| {
            let name = name.filter(|_| self.are_sound(node, &[path]))?;
            Some((path, self.contract.channel_of(name).subject.clone()?))
        };
        named.into_iter().filter_map(subject).collect()
    }

    pub(super) fn check_addresses(&mut self, node: Node<'t>, interaction: &Interaction) {
        self.check_reply_subject(node, interaction);
        for (path, subject) in self.used_subjects(node, interaction) {
            let parameters: Vec<_> = parameters(&subject).collect();
            let needed = if path == "result" { &FILLED[..] } else { &FILLED[..1] };
            let missing: Vec<_> = needed
                .iter()
                .filter(|it| !parameters.iter().any(|(name, _)| name == *it))
                .collect();
            if !missing.is_empty() {
                let missing =
                    crate::text::names(missing.iter().map(|name| format!("{{{name}}}")), "and");
                let help =
                    "a request needs `{peer}`, and a result also `{coordinator}` and `{ticket}`";
                self.error(
                    Code::UnboundParameter,
                    node,
                    path,
                    format!("the address `{subject}` lacks {missing}"),
                    help,
                );
            }
            if path == "result" && subject.has_wildcard() {
                let message =
                    format!("peers send their results to `{subject}`, which has a wildcard");
                self.error(
                    Code::PublishWildcard,
                    node,
                    path,
                    message,
                    "replace the wildcard by a `{parameter}`",
                );
            }
            for (name, domain) in parameters {
                match name {
                    "peer" => self.check_peers(node, interaction, domain),
                    _ if FILLED.contains(&name) => {}
                    _ if interaction.inputs.contains_key(name) => {
                        self.check_input(node, interaction, name, name, domain)
                    }
                    _ if self.has_sound_names(node, "inputs") => {
                        let message = format!("nothing fills `{{{name}}}` in `{subject}`");
                        self.error(
                            Code::UnboundParameter,
                            node,
                            path,
                            message,
                            format!("add `{name}` to `inputs`"),
                        );
                    }
                    _ => {}
                }
            }
        }
    }

    /// Reports at the result's channel, which many interactions may share.
    fn check_reply_subject(&mut self, node: Node<'t>, interaction: &Interaction) {
        let subjects = self.used_subjects(node, interaction);
        let domain = |path: &str, parameter: &str| {
            let (_, subject) = subjects.iter().find(|it| it.0 == path)?;
            parameters(subject).find(|it| it.0 == parameter).map(|it| it.1)
        };
        let is_known = subjects.iter().any(|it| it.0 == "result");
        let Some(result) = interaction.result.as_ref().filter(|_| is_known) else { return };
        let channel = self.tree.node(self.contract.channel_of(result).id);
        let guessable = match domain("result", "ticket") {
            Some(Domain::Enum(_)) => {
                Some(("its values cannot be listed".to_owned(), "remove the `enum` of `ticket`"))
            }
            Some(Domain::Text { max, prefix, .. })
                if *max < prefix.chars().count() + MIN_TICKET_DIGITS =>
            {
                let why = format!("it needs {MIN_TICKET_DIGITS} characters after any prefix");
                Some((why, "raise the `max` of its domain"))
            }
            _ => None,
        };
        if let Some((why, help)) = guessable {
            let message = format!("a ticket is unguessable, so {why}");
            self.error(Code::InvalidValue, channel, "parameters/ticket", message, help);
        }
        // Fixed peers are held to each address by name.
        if let Some((asked, answering)) = domain("request", "peer").zip(domain("result", "peer"))
            && !matches!(interaction.audience.members, Members::Peers(_))
            && Domain::common_value(&[asked, answering]).is_none()
        {
            let message = format!(
                "no peer that is asked can answer: `{{peer}}` is {asked} in the request, and {answering} here"
            );
            let help = "give the two the same domain";
            self.error(Code::ParameterMismatch, channel, "parameters/peer", message, help);
        }
    }

    fn check_peers(&mut self, node: Node<'t>, interaction: &Interaction, domain: &Domain) {
        if let Members::Peer(input) = &interaction.audience.members {
            self.check_input(node, interaction, input, "peer", domain);
        }
        let in_branches = node.each("distribute/branches").filter_map(|branch| branch.get("peer"));
        for peer in node.each("audience/peers").chain(in_branches) {
            if let Some(name) = peer.text().filter(|name| !domain.contains(name)) {
                let message = format!("`{name}` cannot fill `{{peer}}`");
                self.found.error(
                    Code::InvalidValue,
                    peer.span(),
                    message,
                    format!("a peer is {domain}"),
                );
            }
        }
    }

    fn check_input(
        &mut self,
        node: Node<'t>,
        interaction: &Interaction,
        input: &str,
        parameter: &str,
        domain: &Domain,
    ) {
        let written = node
            .get("inputs")
            .and_then(|inputs| inputs.get(input))
            .filter(|it| !self.found.is_flawed(*it));
        let Some((written, given)) = written.zip(interaction.inputs.get(input)) else { return };
        if Domain::common_value(&[given, domain]).is_none() {
            let message =
                format!("no value of `{input}` can fill `{{{parameter}}}`, which is {domain}");
            self.found.error(
                Code::TypeMismatch,
                written.span(),
                message,
                "give the two the same domain",
            );
        }
    }
}

fn parameters(subject: &Subject) -> impl Iterator<Item = (&str, &Domain)> {
    subject.tokens().iter().filter_map(|token| match token {
        Token::Parameter(name, domain) => Some((name.as_str(), &**domain)),
        _ => None,
    })
}

//! From channels to addresses that can be rendered and parsed.

use indexmap::IndexMap;

use super::types::Planner;
use crate::findings::Code;
use crate::model::{Channel, Contract};
use crate::subject::{Domain, placeholders};

pub(super) struct Address {
    pub name: String,
    pub description: String,
    pub text: String,
    /// The subscription that gets all of it, if it is a NATS subject.
    pub filter: Option<String>,
    pub filters: Vec<(String, String)>,
    /// Each parameter's definition. An address with a wildcard has none.
    pub parameters: IndexMap<String, usize>,
    /// The text before the first parameter.
    pub start: String,
    /// Each use of a parameter, by its index, and the text that follows.
    pub steps: Vec<(usize, String)>,
}

impl Address {
    pub fn all(contract: &Contract, planner: &mut Planner<'_>) -> Vec<Address> {
        let mut addresses = Vec::new();
        for (name, channel) in &contract.channels {
            let Some(text) = &channel.address else { continue };
            let mut address = Address {
                name: planner.names.type_name(&format!("{name} subject")),
                description: channel
                    .description
                    .clone()
                    .unwrap_or_else(|| format!("The channel `{name}`.")),
                text: text.clone(),
                filter: channel.subject.as_ref().map(|subject| subject.filter().to_string()),
                filters: channel
                    .filters
                    .iter()
                    .map(|(name, it)| (name.clone(), it.to_string()))
                    .collect(),
                parameters: IndexMap::new(),
                start: String::new(),
                steps: Vec::new(),
            };
            if channel.subject.as_ref().is_none_or(|subject| !subject.has_wildcard()) {
                for (key, parameter) in &channel.parameters {
                    let name = parameter.domain_name.as_deref();
                    let index = planner.token(name, key, &parameter.domain);
                    address.parameters.insert(key.clone(), index);
                }
                if let Err(parameter) = address.split(channel) {
                    let message =
                        format!("where `{{{parameter}}}` ends cannot be told from this address");
                    let help =
                        "follow it with a character that its values never have, such as `.` or `/`";
                    let node = contract.node(channel.id);
                    planner.found.error(
                        Code::CannotGenerate,
                        node.get("address").unwrap_or(node).span(),
                        message,
                        help,
                    );
                }
            }
            addresses.push(address);
        }
        addresses
    }

    /// Finds the steps, or a parameter that runs into what follows it.
    fn split<'a>(&mut self, channel: &'a Channel) -> Result<(), &'a str> {
        let (uses, end) = placeholders(channel.address.as_deref().unwrap_or_default());
        self.start = uses.first().map_or(end, |(before, _)| before).to_owned();
        for (position, (_, name)) in uses.iter().enumerate() {
            let (index, _, parameter) = channel.parameters.get_full(*name).ok_or(*name)?;
            let between = uses.get(position + 1).map(|(before, _)| *before);
            let may_hold = |character: char| match &*parameter.domain {
                Domain::Enum(values) => values.iter().any(|value| value.contains(character)),
                Domain::Text { alphabet, prefix, .. } => {
                    alphabet.contains(character) || prefix.contains(character)
                }
            };
            if between.is_some_and(|text| text.chars().next().is_none_or(may_hold)) {
                return Err(name);
            }
            self.steps.push((index, between.unwrap_or(end).to_owned()));
        }
        Ok(())
    }
}

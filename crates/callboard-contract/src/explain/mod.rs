//! A contract in plain sentences.

mod behaviour;
mod obligations;
mod pipeline;

use std::fmt;

pub(crate) use behaviour::clauses;

use crate::findings::suggest;
use crate::model::Contract;
use crate::text::{names, one_line, printable};

/// What an interaction or a pipeline does, and what only a later stage can check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// Its name.
    pub name: String,
    /// The pattern that it follows, such as "scatter-gather".
    pub pattern: &'static str,
    /// Its description.
    pub description: Option<String>,
    /// Headings, each with its sentences. Names in them are in backticks.
    pub sections: Vec<(&'static str, Vec<String>)>,
}

/// The contract has no interaction or pipeline of this name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no interaction or pipeline `{name}`: {hint}")]
pub struct UnknownName {
    name: String,
    hint: String,
}

impl Contract {
    /// Explains the interaction or pipeline of this name.
    pub fn explain(&self, name: &str) -> Result<Explanation, UnknownName> {
        let (pattern, description, mut sections) = if let Some(it) = self.interactions.get(name) {
            let does = clauses(self, it).into_iter().map(|(_, sentence)| sentence).collect();
            let sections =
                [("What it does", does)].into_iter().chain(obligations::sections(self, it));
            (behaviour::pattern(it), &it.description, sections.collect())
        } else if let Some(it) = self.pipelines.get(name) {
            ("pipeline", &it.description, pipeline::sections(self, it))
        } else if let Some(own) = self.explain_in_application(name) {
            return Ok(Explanation { name: name.to_owned(), ..own });
        } else {
            let known = self.explainable();
            let listed = || match names(&known, "and").as_str() {
                "" => "the contract declares none".to_owned(),
                all => format!("the contract has {all}"),
            };
            let hint = suggest(name, known.iter().map(String::as_str)).unwrap_or_else(listed);
            return Err(UnknownName { name: printable(name), hint: printable(&hint) });
        };
        sections.retain(|(_, sentences): &(_, Vec<String>)| !sentences.is_empty());
        Ok(Explanation {
            name: name.to_owned(),
            pattern,
            description: description.clone(),
            sections,
        })
    }

    fn explain_in_application(&self, name: &str) -> Option<Explanation> {
        self.applications.iter().find_map(|(alias, it)| {
            it.explain(name.strip_prefix(alias.as_str())?.strip_prefix('.')?).ok()
        })
    }

    /// All that [`explain`](Self::explain) takes: what is [`runnable`](Self::runnable), and then
    /// the same for each of a manifest's documents, as `alias.name`.
    pub fn explainable(&self) -> Vec<String> {
        let qualified = |(prefix, it): (String, &Contract)| -> Vec<_> {
            it.runnable().map(|name| format!("{prefix}{name}")).collect()
        };
        self.profiles().flat_map(qualified).collect()
    }

    /// The names of its interactions, and then of its pipelines.
    pub fn runnable(&self) -> impl Iterator<Item = &str> {
        self.interactions.keys().chain(self.pipelines.keys()).map(String::as_str)
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} ({})", printable(&self.name), self.pattern)?;
        self.description.iter().try_for_each(|text| writeln!(f, "{}", one_line(text)))?;
        for (heading, sentences) in &self.sections {
            writeln!(f, "\n{heading}")?;
            sentences.iter().try_for_each(|sentence| writeln!(f, "  - {}", one_line(sentence)))?;
        }
        Ok(())
    }
}

/// "`review.request.{peer}`", for an operation.
fn subject(contract: &Contract, operation: &str) -> String {
    format!("`{}`", contract.channel_of(operation).address.as_deref().unwrap_or_default())
}

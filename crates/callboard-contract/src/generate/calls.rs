//! The types of what a contract runs: each call's inputs, payload and outcome, and each port's.

use std::sync::Arc;

use indexmap::IndexMap;

use super::plan::{Body, Field, Others, Type};
use super::types::Planner;
use crate::model::{Aggregate, Contract, Interaction, Pipeline, Work};
use crate::source::tokens;
use crate::subject::{Domain, Token};

/// What the interactions, the pipelines and the ports of a contract take and give, by name.
#[derive(Default)]
pub(super) struct Calls {
    pub signatures: IndexMap<String, Signature>,
    pub peers: IndexMap<String, Peer>,
    /// Each port's input and output.
    pub ports: IndexMap<String, (Type, Type)>,
}

pub(super) struct Signature {
    /// Each input's definition.
    pub inputs: IndexMap<String, usize>,
    /// A gather may have none.
    pub payload: Option<Type>,
    /// A pipeline, and an interaction that is one-way, have no result.
    pub result: Option<Type>,
    pub value: Option<Type>,
}

/// The side of an interaction that takes its requests.
pub(super) struct Peer {
    /// The definition of its name.
    pub name: usize,
    pub request: Type,
}

impl Calls {
    /// Names every type. What an aggregate is can only be told once they have their bodies.
    pub fn declare<'t>(contract: &'t Contract, planner: &mut Planner<'t>) -> Calls {
        let mut calls = Calls::default();
        for (name, port) in &contract.ports {
            let input = planner.whole(&port.input, &format!("{name} input"));
            let output = planner.whole(&port.output, &format!("{name} output"));
            calls.ports.insert(name.clone(), (input, output));
        }
        for (name, interaction) in &contract.interactions {
            let mut carried = |operation: &Option<String>, role| {
                let payload = &contract.operations[operation.as_ref()?].payload;
                Some(planner.whole(payload, &format!("{name} {role}")))
            };
            let request = carried(&interaction.request, "request");
            let result = carried(&interaction.result, "result");
            let payload = planner.whole(&interaction.payload, &format!("{name} payload"));
            let payload = Some(payload).filter(|it| request.is_some() || *it != Type::Any);
            let mut token = |key: &str, domain: &Arc<Domain>| {
                let named = contract.domains.iter().find(|(_, it)| Arc::ptr_eq(it, domain));
                planner.token(named.map(|(name, _)| name.as_str()), key, domain)
            };
            let inputs = interaction.inputs.iter().map(|(key, it)| (key.clone(), token(key, it)));
            let signature = Signature { inputs: inputs.collect(), payload, result, value: None };
            calls.signatures.insert(name.clone(), signature);
            if let Some((request, domain)) = request.zip(peer_domain(contract, name)) {
                calls.peers.insert(name.clone(), Peer { name: token("peer", domain), request });
            }
        }
        for (name, pipeline) in &contract.pipelines {
            let payload = Some(planner.whole(&pipeline.input, &format!("{name} input")));
            let signature =
                Signature { inputs: IndexMap::new(), payload, result: None, value: None };
            calls.signatures.insert(name.clone(), signature);
        }
        calls
    }

    pub fn add_values(&mut self, contract: &Contract, planner: &mut Planner<'_>) {
        for (name, interaction) in &contract.interactions {
            let result = self.signatures[name].result.clone();
            self.signatures[name].value = result.map(|it| self.aggregate(interaction, it, planner));
        }
        for (name, pipeline) in &contract.pipelines {
            self.signatures[name].value = Some(self.stage_values(name, pipeline, planner));
        }
    }

    fn aggregate(&self, interaction: &Interaction, result: Type, planner: &Planner<'_>) -> Type {
        match &interaction.aggregate {
            Aggregate::Collect => Type::Map(result.into()),
            Aggregate::First => result,
            Aggregate::Sum(at) | Aggregate::Min(at) | Aggregate::Max(at)
                if is_integer(&result, &tokens(at).collect::<Vec<_>>(), planner) =>
            {
                Type::Integer
            }
            Aggregate::Sum(_) | Aggregate::Min(_) | Aggregate::Max(_) | Aggregate::Mean(_) => {
                Type::Number
            }
            Aggregate::Tally(_) => Type::Map(Type::Integer.into()),
            Aggregate::Reducer(port) => self.ports[port].1.clone(),
        }
    }

    fn stage_values(&self, name: &str, pipeline: &Pipeline, planner: &mut Planner<'_>) -> Type {
        let fields = pipeline.stages.iter().filter_map(|(stage, it)| {
            let Work::Run(interaction) = &it.work else { return None };
            let of = self.signatures[interaction].value.clone()?;
            Some(Field { name: stage.clone(), description: None, of, required: false })
        });
        let description = format!("The value of each stage of {name} that has one.");
        let body = Body::Struct(fields.collect(), Others::Dropped);
        Type::Named(planner.define(&format!("{name} values"), Some(&description), body))
    }
}

fn peer_domain<'a>(contract: &'a Contract, interaction: &str) -> Option<&'a Arc<Domain>> {
    let request = contract.interactions[interaction].request.as_ref()?;
    contract.channel_of(request).subject.as_ref()?.tokens().iter().find_map(|token| match token {
        Token::Parameter(name, domain) if name == "peer" => Some(domain),
        _ => None,
    })
}

/// Whether the fields of `path` plainly lead to an integer. If not, a float holds what is there.
fn is_integer(of: &Type, path: &[impl AsRef<str>], planner: &Planner<'_>) -> bool {
    match of {
        Type::Integer | Type::Integer32 => path.is_empty(),
        Type::Among(inner, _) | Type::Within(inner, _) | Type::Nullable(inner) => {
            is_integer(inner, path, planner)
        }
        Type::Named(index) => match (&planner.definitions[*index].body, path) {
            (Body::Alias(inner), _) => is_integer(inner, path, planner),
            (Body::Struct(fields, _), [first, rest @ ..]) => (fields.iter())
                .any(|it| it.name == first.as_ref() && is_integer(&it.of, rest, planner)),
            _ => false,
        },
        _ => false,
    }
}

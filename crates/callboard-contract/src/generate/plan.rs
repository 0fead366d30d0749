//! What is generated, in terms of no language.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::addresses::Address;
use super::calls::Calls;
use super::protocols::{Protocol, wire_name};
use super::rules::Rules;
use super::types::Planner;
use crate::model::Contract;
use crate::report::Report;
use crate::schema::{Schema, Shape, declared_name};
use crate::subject::Domain;

pub(super) struct Plan {
    pub definitions: Vec<Definition>,
    pub addresses: Vec<Address>,
    pub calls: Calls,
    pub protocols: Vec<Protocol>,
    /// The definitions that are a message's payload.
    pub messages: IndexMap<usize, Wire>,
    pub payload_types: IndexMap<(String, String), String>,
}

pub(super) struct Wire {
    pub name: String,
    pub reply: Option<Type>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Type {
    Any,
    Null,
    Boolean,
    Integer32,
    Integer,
    Number,
    Text,
    /// A scalar type, of which only these values occur.
    Among(Box<Type>, Vec<Value>),
    /// A number, text or a list, with rules that its type does not hold it to.
    Within(Box<Type>, Rules),
    Nullable(Box<Type>),
    List(Box<Type>),
    Tuple(Vec<Type>),
    Map(Box<Type>),
    /// An index into the definitions.
    Named(usize),
}

pub(super) struct Definition {
    pub name: String,
    pub description: Option<String>,
    pub body: Body,
}

pub(super) enum Body {
    Alias(Type),
    Enum(Vec<String>),
    Text(Rules),
    /// A token of a subject.
    Token(Arc<Domain>),
    Struct(Vec<Field>, Others),
    /// Alternatives, in the order in which they are tried.
    Union(Vec<Type>),
}

pub(super) struct Field {
    pub name: String,
    pub description: Option<String>,
    pub of: Type,
    pub required: bool,
}

/// What becomes of the fields that a struct does not name.
#[derive(PartialEq)]
pub(super) enum Others {
    Dropped,
    Refused,
    Kept(Type),
}

impl Plan {
    pub fn new(contract: &Contract) -> Result<Plan, Report> {
        let mut planner = Planner::default();
        let declared =
            contract.apis.values().flat_map(|api| contract.node(*api).each("components/schemas"));
        // Declared schemas get first pick of the names. One that nothing can use is no obstacle.
        // Imported ones follow in a bundle's order, so that bundling renames no type.
        let imported = contract.imported_schemas().filter(|it| declared_name(*it).is_some());
        for node in declared.chain(imported) {
            let shape = Shape::all_of([node]);
            if shape.cases().is_ok_and(|cases| !cases.is_empty()) {
                planner.named(&shape, node.name());
            }
        }
        let (mut messages, mut payload_types) = (IndexMap::new(), IndexMap::new());
        let carried = contract
            .channels
            .iter()
            .flat_map(|(name, it)| it.messages.iter().map(move |entry| (name, entry)));
        for (channel, (key, message)) in carried {
            planner.declare(&message.headers, &format!("{} headers", short(&message.name)));
            if let Some(index) = planner.declare(&message.payload, short(&message.name)) {
                let definition = &mut planner.definitions[index];
                definition.description =
                    definition.description.take().or(message.description.clone());
                payload_types.insert((channel.clone(), key.clone()), definition.name.clone());
                let name = wire_name(contract, message);
                messages.entry(index).or_insert(Wire { name, reply: None });
            }
        }
        for operation in contract.operations.values() {
            let Some(reply) = &operation.reply else { continue };
            let mut only = |channel: &String, keys: &[String]| match keys {
                [key] => {
                    planner.declare(&contract.channels[channel].messages.get(key)?.payload, key)
                }
                _ => None,
            };
            let answer = reply.channel.as_ref().and_then(|channel| only(channel, &reply.messages));
            if let Some(wire) =
                only(&operation.channel, &operation.messages).and_then(|it| messages.get_mut(&it))
            {
                wire.reply = wire.reply.take().or(answer.map(Type::Named));
            }
        }
        for (name, schema) in profile_schemas(contract) {
            planner.declare(schema, &name);
        }
        let mut calls = Calls::declare(contract, &mut planner);
        let protocols = Protocol::all(contract, &mut planner);
        planner.finish();
        let addresses = Address::all(contract, &mut planner);
        calls.add_values(contract, &mut planner);
        // An actor serves a job only if its payload is a request. One with a result says more.
        for is_one_way in [false, true] {
            for (name, peer) in &calls.peers {
                let result = calls.signatures[name].result.clone();
                if let Type::Named(index) = peer.request
                    && let Some(wire) = messages.get_mut(&index)
                {
                    wire.reply = wire.reply.take().or(result).or(is_one_way.then_some(Type::Null));
                }
            }
        }
        if planner.found.has_errors() {
            return Err(Report::new(&contract.tree, planner.found));
        }
        let definitions = planner.definitions;
        Ok(Plan { definitions, addresses, calls, protocols, messages, payload_types })
    }
}

fn profile_schemas(contract: &Contract) -> impl Iterator<Item = (String, &Schema)> {
    let payloads = (contract.declared(|it| &it.interactions))
        .map(|(name, _, it)| (format!("{name} payload"), &it.payload));
    let inputs = (contract.declared(|it| &it.pipelines))
        .map(|(name, _, it)| (format!("{name} input"), &it.input));
    let ports = contract.declared(|it| &it.ports).flat_map(|(name, _, it)| {
        [(format!("{name} input"), &it.input), (format!("{name} output"), &it.output)]
    });
    payloads.chain(inputs).chain(ports)
}

/// A name without its package: `Order` for `com.example.Order`.
pub(super) fn short(name: &str) -> &str {
    name.rsplit_once('.')
        .map(|(_, last)| last)
        .filter(|it| it.starts_with(char::is_uppercase))
        .unwrap_or(name)
}

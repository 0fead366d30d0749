//! One interaction, bound to its ports.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use callboard_contract::model::{Aggregate, CancelBy, Delivery, Distribution, Interaction, Select};
use callboard_contract::{Contract, Subject};
use serde_json::Value;

use super::{Check, ResultRoute, subject_of};
use crate::broker::NamedStream;
use crate::evaluator::Rules;
use crate::ports::{Port, Ports, Table};
use crate::{Choice, Lookup, Member, Question, SetupError};

pub(crate) struct InteractionPlan {
    pub model: Interaction,
    pub rules: Arc<Rules>,
    pub stream: Option<NamedStream>,
    pub(super) payload: Check,
    pub request: Option<(Subject, Check)>,
    pub result: Option<ResultRoute>,
    pub(super) cancel: Option<Subject>,
    pub(super) resolver: Option<Port<Lookup, Vec<Member>>>,
    pub(super) policy: Option<Port<Question, bool>>,
    pub(super) eligible: Option<Port<Question, bool>>,
    pub(super) canceller: Option<Port<Question, bool>>,
    pub(super) selector: Option<Port<Choice, String>>,
    pub(super) reducer: Option<Reducer>,
    /// How many calls a round-robin has had.
    pub(super) turns: AtomicUsize,
}

pub(super) struct Reducer {
    pub port: Port<Vec<Value>, Value>,
    pub input: Check,
    pub output: Check,
}

struct Binder<'a> {
    contract: &'a Contract,
    interaction: &'a str,
}

impl Binder<'_> {
    fn bind<I, O>(
        &self,
        table: &Table<I, O>,
        name: Option<&str>,
    ) -> Result<Option<Port<I, O>>, SetupError> {
        let Some(name) = name else { return Ok(None) };
        let (declared, port) = (&self.contract.ports[name], name.to_owned());
        let Some(supplied) = table.0.get(name) else {
            let needed_by = self.interaction.to_owned();
            return Err(SetupError::MissingPort { port, kind: declared.kind, needed_by });
        };
        match supplied.version.as_deref() {
            Some(version) if version != declared.version => {
                let (supplied, declared) = (version.to_owned(), declared.version.clone());
                Err(SetupError::PortVersion { port, supplied, declared })
            }
            _ => Ok(Some(supplied.clone())),
        }
    }
}

impl InteractionPlan {
    pub(super) fn new(contract: &Contract, name: &str, ports: &Ports) -> Result<Self, SetupError> {
        let (model, binder) =
            (&contract.interactions[name], Binder { contract, interaction: name });
        let (eligible, selector) = match &model.distribute {
            Distribution::Any(any) => match &any.select {
                Select::Port(selector) => (any.eligible.as_deref(), Some(selector.as_str())),
                _ => (any.eligible.as_deref(), None),
            },
            _ => (None, None),
        };
        let canceller = match model.cancel.as_ref().map(|it| &it.by) {
            Some(CancelBy::Policy(policy)) => Some(policy.as_str()),
            _ => None,
        };
        let mut reducer = None;
        if let Aggregate::Reducer(named) = &model.aggregate
            && let Some(port) = binder.bind(&ports.reducers, Some(named))?
        {
            let input = Check::new(&contract.ports[named].input, name)?;
            let output = Check::new(&contract.ports[named].output, name)?;
            reducer = Some(Reducer { port, input, output });
        }
        let request = model.request.as_ref().map(|operation| {
            let check = Check::new(&contract.operations[operation].payload, name)?;
            Ok::<_, SetupError>((subject_of(contract, operation).clone(), check))
        });
        let result = model.result.as_ref().map(|it| ResultRoute::new(contract, it, name));
        let result = result.transpose()?;
        Ok(InteractionPlan {
            rules: Arc::new(Rules::of(model, result.as_ref().map_or(32, |it| it.ticket_digits))),
            stream: match &model.delivery {
                Delivery::Stream { stream, .. } => Some(NamedStream::of(contract, stream)),
                Delivery::Core => None,
            },
            payload: Check::new(&model.payload, name)?,
            request: request.transpose()?,
            result,
            cancel: model.cancel.as_ref().map(|it| subject_of(contract, &it.via).clone()),
            resolver: binder.bind(&ports.resolvers, model.audience.members.resolver())?,
            policy: binder.bind(&ports.policies, model.authorize.as_ref().map(|it| &*it.policy))?,
            eligible: binder.bind(&ports.policies, eligible)?,
            canceller: binder.bind(&ports.policies, canceller)?,
            selector: binder.bind(&ports.selectors, selector)?,
            reducer,
            turns: AtomicUsize::new(0),
            model: model.clone(),
        })
    }

    /// Every address that it uses.
    pub fn subjects(&self) -> impl Iterator<Item = &Subject> {
        let request = self.request.iter().map(|(subject, _)| subject);
        request.chain(self.result.iter().map(|it| &it.subject)).chain(&self.cancel)
    }
}

use std::future::ready;
use std::sync::Arc;

use callboard_behavior::Failure;
use callboard_contract::model::PortKind;
use callboard_contract::{Contract, Domain, Token};
use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::{Coordinator, Shared};
use crate::executor::{Executor, Observer};
use crate::plan::Plans;
use crate::ports::Ports;
use crate::{
    Broker, Choice, Directory, Lookup, Member, Origin, Outcome, Question, SetupError, json, wire,
};

/// A coordinator that is being given its ports.
///
/// A port is an async function. One that fails, panics or takes more than 10 seconds allows nothing.
/// Write its name as `name@version` to have the contract's version checked.
#[must_use = "nothing runs until `start`"]
pub struct CoordinatorBuilder {
    broker: Broker,
    contract: Contract,
    name: Option<String>,
    runs: Vec<String>,
    ports: Ports,
    max_operations: usize,
    observer: Option<Observer>,
}

impl CoordinatorBuilder {
    pub(crate) fn new(broker: Broker, contract: Contract) -> Self {
        CoordinatorBuilder {
            runs: contract.interactions.keys().chain(contract.pipelines.keys()).cloned().collect(),
            broker,
            contract,
            name: None,
            ports: Ports::default(),
            max_operations: crate::limits::MAX_OPERATIONS,
            observer: None,
        }
    }

    /// Replaces its random name. Durable operations on NATS need one, since they are resumed by it.
    pub fn named(self, name: impl Into<String>) -> Self {
        CoordinatorBuilder { name: Some(name.into()), ..self }
    }

    /// Runs only these interactions and pipelines, and so needs only their ports and streams.
    pub fn only(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        CoordinatorBuilder { runs: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Leaves the messages of its pipelines' `on` to others, so that only calls start runs.
    pub fn without_triggers(mut self) -> Self {
        self.contract.pipelines.values_mut().for_each(|pipeline| pipeline.on = None);
        self
    }

    /// Replaces the limit of 1,048,576 operations that are open or hold a `dedupe` key.
    pub fn max_operations(self, max_operations: usize) -> Self {
        CoordinatorBuilder { max_operations, ..self }
    }

    /// Shows each operation to `observer` as it closes, such as the runs that a pipeline's `on`
    /// starts. The coordinator waits for it, so it must be quick.
    pub fn on_outcome(self, observer: impl FnMut(&Origin, &Outcome) + Send + 'static) -> Self {
        CoordinatorBuilder { observer: Some(Box::new(observer)), ..self }
    }

    /// Supplies a resolver, which lists the members of a group or a scope.
    pub fn resolver<F>(
        mut self,
        port: &str,
        list: impl Fn(Lookup) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<Member>, Failure>> + Send + 'static,
    {
        self.ports.resolvers.supply(port, list);
        self
    }

    /// Supplies a policy, which allows or denies.
    pub fn policy<F>(
        mut self,
        port: &str,
        allow: impl Fn(Question) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<bool, Failure>> + Send + 'static,
    {
        self.ports.policies.supply(port, allow);
        self
    }

    /// Supplies a selector, which picks one of an anycast's candidates.
    pub fn selector<F>(
        mut self,
        port: &str,
        pick: impl Fn(Choice) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, Failure>> + Send + 'static,
    {
        self.ports.selectors.supply(port, pick);
        self
    }

    /// Supplies a reducer, which gets the successful results in the order of their branches.
    pub fn reducer<R, V, F>(
        mut self,
        port: &str,
        reduce: impl Fn(Vec<R>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        R: DeserializeOwned,
        V: Serialize,
        F: Future<Output = Result<V, Failure>> + Send + 'static,
    {
        self.ports.reducers.supply(port, move |results: Vec<Value>| {
            let reducing = json::typed(&results.into()).map(&reduce);
            async { Ok(serde_json::to_value(reducing?.await?)?) }
        });
        self
    }

    /// Supplies every resolver, and the policies that the directory has, unless they are supplied.
    pub fn directory(mut self, directory: Directory) -> Self {
        let directory = Arc::new(directory);
        for (port, declared) in &self.contract.ports {
            let Ports { resolvers, policies, .. } = &mut self.ports;
            if declared.kind == PortKind::Resolver && !resolvers.0.contains_key(port.as_str()) {
                let directory = Arc::clone(&directory);
                resolvers.supply(port, move |lookup| ready(Ok(directory.members(&lookup))));
            } else if let Some(allowed) = directory.policies.get(port).cloned()
                && !policies.0.contains_key(port.as_str())
            {
                policies.supply(port, move |question| ready(Ok(allowed.allows(&question))));
            }
        }
        self
    }

    /// Checks that every port and stream is there, resumes its journal, and starts listening.
    ///
    /// If it runs anything durable, an earlier coordinator of its name can advance nothing more.
    pub async fn start(self) -> Result<Coordinator, SetupError> {
        let plans = Plans::of(&self.contract, &self.runs, &self.ports)?;
        let name = self.checked_name(&plans)?;
        let (executor, context, resumed) =
            Executor::start(self.broker, name, plans, self.max_operations, self.observer).await?;
        let (halt, halted) = oneshot::channel();
        let _executor = AbortOnDropHandle::new(tokio::spawn(executor.run(halt)));
        Ok(Coordinator(Arc::new(Shared { context, resumed, halted: halted.shared(), _executor })))
    }

    fn checked_name(&self, plans: &Plans) -> Result<Arc<str>, SetupError> {
        let subjects = || plans.interactions.values().flat_map(|it| it.subjects());
        let name = match &self.name {
            Some(name) => name.clone(),
            None if plans.is_durable() && self.broker.outlives_process() => {
                let why = "durable operations are resumed by name: give the coordinator one";
                return Err(SetupError::Name(why.to_owned()));
            }
            None => {
                let domain = subjects().flat_map(|it| it.tokens()).find_map(|token| match token {
                    Token::Parameter(name, domain) if name == "coordinator" => Some(&**domain),
                    _ => None,
                });
                random_name(domain.unwrap_or(&Domain::default()), self.broker.random.next())
            }
        };
        if !Domain::default().contains(&name) {
            let why = format!("a coordinator's name is {}, and {name:?} is not", Domain::default());
            return Err(SetupError::Name(why));
        }
        let fits = |subject| wire::filter_for(subject, "coordinator", &name).map(drop);
        subjects().try_for_each(fits).map_err(SetupError::Name)?;
        Ok(name.into())
    }
}

fn random_name(domain: &Domain, random: u128) -> String {
    match domain {
        Domain::Enum(names) => names.first().cloned().unwrap_or_default(),
        Domain::Text { min, max, prefix, .. } => {
            let length = (prefix.chars().count() + 16).clamp(*min, *max);
            prefix.chars().chain(format!("{random:032x}").chars().cycle()).take(length).collect()
        }
    }
}

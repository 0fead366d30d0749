//! A contract made ready to run: its schemas compiled, and its ports bound.

mod admission;
mod asking;
mod interaction;
mod messages;
mod pipeline;

use std::collections::BTreeMap;
use std::sync::Arc;

use callboard_contract::model::Work;
use callboard_contract::{Contract, Schema, Validator};
use serde_json::Value;

pub(crate) use self::admission::digest;
pub(crate) use self::interaction::InteractionPlan;
pub(crate) use self::messages::{Addressed, ResultRoute};
pub(crate) use self::pipeline::{PipelinePlan, StageWork};
use crate::evaluator::Name;
use crate::ports::Ports;
use crate::{SetupError, json};

/// All that one coordinator runs.
#[derive(Default)]
pub(crate) struct Plans {
    pub interactions: BTreeMap<Name, Arc<InteractionPlan>>,
    pub pipelines: BTreeMap<Name, Arc<PipelinePlan>>,
}

impl Plans {
    /// Plans for these names, and for the interactions that their stages run.
    pub fn of(contract: &Contract, names: &[String], ports: &Ports) -> Result<Plans, SetupError> {
        let mut plans = Plans::default();
        names.iter().try_for_each(|name| plans.add(contract, name, ports))?;
        Ok(plans)
    }

    fn add(&mut self, contract: &Contract, name: &str, ports: &Ports) -> Result<(), SetupError> {
        if self.has(name) {
            return Ok(());
        }
        if contract.interactions.contains_key(name) {
            let plan = InteractionPlan::new(contract, name, ports)?;
            self.interactions.insert(name.into(), Arc::new(plan));
            return Ok(());
        }
        let what = "interaction or pipeline";
        let undeclared = || SetupError::Undeclared { what, name: name.to_owned() };
        let pipeline = contract.pipelines.get(name).ok_or_else(undeclared)?;
        self.pipelines.insert(name.into(), Arc::new(PipelinePlan::new(contract, name)?));
        pipeline.stages.values().try_for_each(|stage| match &stage.work {
            Work::Run(interaction) => self.add(contract, interaction, ports),
            Work::Publish(_) => Ok(()),
        })
    }

    pub fn is_durable(&self) -> bool {
        self.interactions.values().any(|it| it.stream.is_some())
    }

    pub fn has(&self, name: &str) -> bool {
        self.interactions.contains_key(name) || self.pipelines.contains_key(name)
    }
}

/// A compiled schema, which also holds a value to the limit on nesting.
#[derive(Clone)]
pub(crate) struct Check(Validator);

impl Check {
    /// `user` is the interaction or the pipeline that needs it.
    pub fn new(schema: &Schema, user: &str) -> Result<Check, SetupError> {
        schema.validator().map(Check).map_err(|why| unrunnable(user, why))
    }

    pub fn apply(&self, value: &Value) -> Result<(), String> {
        json::check_nesting(value)?;
        self.0.validate(value).map_err(|it| json::one_line(&it.to_string()))
    }

    pub fn read(&self, body: &[u8]) -> Result<Value, String> {
        let value = json::parse(body)?;
        self.apply(&value).map(|()| value)
    }
}

pub(crate) fn unrunnable(name: &str, why: impl ToString) -> SetupError {
    SetupError::Unrunnable { name: name.to_owned(), why: why.to_string() }
}

/// The address of an operation that an interaction or a pipeline uses.
pub(crate) fn subject_of<'a>(
    contract: &'a Contract,
    operation: &str,
) -> &'a callboard_contract::Subject {
    let subject = contract.channel_of(operation).subject.as_ref();
    subject.expect("a checked contract gives each channel that is used a subject")
}

//! One pipeline: the admission of its runs, and what its stages are fed.

use std::collections::BTreeMap;
use std::sync::Arc;

use callboard_cluster::bus::BusMessage;
use callboard_contract::model::{Pipeline, StagePayload, Work};
use callboard_contract::{Contract, Subject};
use serde_json::{Value, json};

use super::admission::{
    check_origin, chosen, digest, encoded, invalid_input, invalid_payload, part,
};
use super::{Check, subject_of};
use crate::broker::NamedStream;
use crate::evaluator::{Admission, Flow, Millis, Task};
use crate::id::Secret;
use crate::outcome::Ending;
use crate::{Interact, OperationId, Origin, SetupError, wire};

/// How long a closed durable run is kept: the default of an interaction's `retain`.
const RETAIN: Millis = 600_000;

pub(crate) struct PipelinePlan {
    pub model: Pipeline,
    flow: Arc<Flow>,
    input: Check,
    pub trigger: Option<Topic>,
    /// By the name of the operation.
    topics: BTreeMap<String, Topic>,
}

/// An address that a pipeline reads or publishes to.
pub(crate) struct Topic {
    pub subject: Subject,
    pub check: Check,
    /// The stream that stores it, if the pipeline is durable.
    pub stream: Option<NamedStream>,
}

pub(crate) enum StageWork {
    Run(Interact),
    Publish { message: BusMessage, stream: Option<NamedStream> },
}

impl PipelinePlan {
    pub(super) fn new(contract: &Contract, name: &str) -> Result<Self, SetupError> {
        let model = contract.pipelines[name].clone();
        let topic = |operation: &String| {
            let subject = subject_of(contract, operation).clone();
            let check = Check::new(&contract.operations[operation].payload, name)?;
            let stream = NamedStream::storing(contract, &subject).filter(|_| model.durable);
            Ok::<_, SetupError>(Topic { subject, check, stream })
        };
        let topics = model.stages.values().filter_map(|stage| match &stage.work {
            Work::Publish(operation) => Some(topic(operation).map(|it| (operation.clone(), it))),
            Work::Run(_) => None,
        });
        Ok(PipelinePlan {
            flow: Arc::new(Flow::of(&model)),
            input: Check::new(&model.input, name)?,
            trigger: model.on.as_ref().map(topic).transpose()?,
            topics: topics.collect::<Result<_, _>>()?,
            model,
        })
    }

    pub fn streams(&self) -> impl Iterator<Item = &NamedStream> {
        self.topics.values().chain(&self.trigger).filter_map(|it| it.stream.as_ref())
    }

    pub fn admit(
        &self,
        Interact { origin, payload, deadline, branches }: Interact,
        secret: Secret,
        max_message: usize,
    ) -> Result<Admission, Ending> {
        check_origin(&origin)?;
        if !origin.inputs.is_empty() || !branches.is_empty() {
            return Err(invalid_input("a pipeline takes a payload, and no inputs or branches"));
        }
        let timeout = chosen(deadline, self.model.deadline)?;
        let input = payload.map_err(invalid_payload)?;
        self.input.apply(&input).map_err(invalid_payload)?;
        encoded(&input, max_message)?;
        let mut document = json!({ "input": input });
        let lane = self.model.order_by.as_deref().map(|pointer| part(&document, pointer));
        let lane = lane.transpose()?.map(|key| digest(&(&origin.name, key)));
        let task = Task::Pipeline {
            flow: Arc::clone(&self.flow),
            input: document["input"].take(),
            lane,
            is_patient: false,
        };
        let (origin, is_durable) = (Arc::new(origin), self.model.durable);
        Ok(Admission { origin, secret, timeout, retain: RETAIN, is_durable, claim: None, task })
    }

    /// Follows a stage's pointers into the run's `document`. The work is to be the operation `id`.
    pub fn stage_work(
        &self,
        stage: &str,
        document: &Value,
        (run, origin): (OperationId, &Origin),
        id: OperationId,
        max_message: usize,
    ) -> Result<StageWork, Ending> {
        let unknown = || invalid_input("the contract no longer has this stage");
        let stage = self.model.stages.get(stage).ok_or_else(unknown)?;
        let inputs = stage.with.iter().map(|(name, pointer)| {
            Ok((name.clone(), crate::json::as_text(part(document, pointer)?)))
        });
        let inputs: BTreeMap<_, _> = inputs.collect::<Result<_, Ending>>()?;
        let payload = match &stage.payload {
            StagePayload::Pointer(pointer) => part(document, pointer)?.clone(),
            // What is absent stays absent, and the stage's schema says whether it may be.
            StagePayload::Object(fields) => fields
                .iter()
                .filter_map(|(name, pointer)| Some((name, document.pointer(pointer)?.clone())))
                .collect(),
        };
        let origin = Origin { inputs, cause: Some(run.to_string()), ..origin.clone() };
        let topic = match &stage.work {
            Work::Publish(operation) => &self.topics[operation],
            Work::Run(name) => {
                let origin = Origin { name: name.as_str().into(), ..origin };
                let call = Interact { origin, payload: Ok(payload), ..Interact::new(name) };
                return Ok(StageWork::Run(call));
            }
        };
        topic.check.apply(&payload).map_err(invalid_payload)?;
        let subject = topic.subject.render(|name| origin.inputs.get(name).map(String::as_str));
        let payload = encoded(&payload, max_message)?.to_bytes();
        let mut message = BusMessage::new(subject.map_err(invalid_input)?, payload);
        wire::attribute(&mut message, id, &origin);
        wire::set(&mut message, wire::MESSAGE_ID, id);
        Ok(StageWork::Publish { message, stream: topic.stream.clone() })
    }
}

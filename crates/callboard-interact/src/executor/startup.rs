//! An executor's start, in which it takes up whatever an earlier one of its name left.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::inbound::Sources;
use super::log::Log;
use super::outbox::Outbox;
use super::{Context, Event, Executor, Observer};
use crate::evaluator::{Action, Evaluator, Input, Record};
use crate::journal::{Reader, Writer};
use crate::plan::Plans;
use crate::{Broker, OperationId, SetupError};

impl Executor {
    /// Also gives the operations that were in the journal.
    pub async fn start(
        broker: Broker,
        name: Arc<str>,
        plans: Plans,
        max_operations: usize,
        observer: Option<Observer>,
    ) -> Result<(Executor, Arc<Context>, Vec<OperationId>), SetupError> {
        let (sender, events) = mpsc::unbounded_channel();
        let context = Arc::new(Context { broker, name, plans, events: sender });
        let Context { broker, plans, .. } = &*context;
        let of_pipelines = plans.pipelines.values().flat_map(|it| it.streams());
        for stream in plans.interactions.values().flat_map(|it| &it.stream).chain(of_pipelines) {
            broker.streams.open(stream).await?;
        }
        let mut executor = Executor {
            context: Arc::clone(&context),
            events,
            sources: Sources::of(&context)?,
            evaluator: Evaluator::default(),
            now: 0,
            actions: Vec::new(),
            followers: Default::default(),
            deliveries: Vec::new(),
            observer,
            log: Log::default(),
            outbox: Outbox::new(Arc::clone(&context)),
            tasks: JoinSet::new(),
            unjudged: 0,
            max_operations,
            volatile: 0,
            is_draining: false,
            halt: None,
        };
        executor.sources.listen(&context).await?;
        broker.settle().await?;
        let resumed = if plans.is_durable() { executor.resume().await? } else { Vec::new() };
        executor.now = broker.clock.now();
        Ok((executor, context, resumed))
    }

    async fn resume(&mut self) -> Result<Vec<OperationId>, SetupError> {
        let context = Arc::clone(&self.context);
        let writer = Writer::take_over(&context.broker, Arc::clone(&context.name)).await?;
        let known = self.replay_whole(&writer).await?;
        let mut open = known.clone();
        open.retain(|id| self.evaluator.record(*id).is_some_and(|it| it.outcome.is_none()));
        let mut names = open.iter().filter_map(|id| Some(&self.evaluator.record(*id)?.origin.name));
        if let Some(name) = names.find(|name| !context.plans.has(name)) {
            let why = format!("it has open operations of `{name}`, which is not run here");
            return Err(SetupError::Journal(why));
        }

        let (batches, unwritten) = mpsc::unbounded_channel();
        self.log.open(batches, writer.position);
        for id in &open {
            let run = self.evaluator.record(*id).and_then(Record::run);
            let running: Vec<_> = run.into_iter().flat_map(|it| it.running()).collect();
            running.into_iter().for_each(|stage| _ = self.rejoin_stage(*id, stage));
        }
        self.now = context.broker.clock.now();
        open.into_iter().for_each(|id| self.feed(id, Input::Resume));
        self.tasks.spawn(writer.run(unwritten, move |it| context.send(Event::Written(it))));
        Ok(known)
    }

    /// The earlier process may still trim. If it did so meanwhile, an operation's admission may have
    /// been read and its end missed, so the replay starts again.
    async fn replay_whole(&mut self, writer: &Writer) -> Result<Vec<OperationId>, SetupError> {
        loop {
            let first = writer.earlier(0).await?;
            let known = self.replay(writer).await?;
            if writer.earlier(0).await? == first {
                return Ok(known);
            }
            (self.evaluator, self.log) = Default::default();
        }
    }

    /// Feeds the evaluator what it was fed before. What it then asked for is not done again.
    async fn replay(&mut self, writer: &Writer) -> Result<Vec<OperationId>, SetupError> {
        let (mut reader, mut admitted, mut after) = (Reader::default(), Vec::new(), 0);
        while let Some((position, record)) = writer.earlier(after).await? {
            after = position;
            for entry in reader.read(position, &record).map_err(SetupError::Journal)? {
                if let Input::Admit(_) = entry.input {
                    self.log.hold(entry.id, reader.start);
                    admitted.push(entry.id);
                }
                self.evaluator.apply(entry, &mut self.actions);
                let forgotten = self.actions.drain(..).filter(|it| it.1 == Action::Forgotten);
                forgotten.for_each(|(id, _)| self.log.release(id));
            }
        }
        admitted.retain(|id| self.log.holds(*id));
        Ok(admitted)
    }
}

//! Reads a pipeline, and orders its stages.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::Reader;
use crate::findings::{Code, suggest};
use crate::model::{Action, Delivery, Distribution, Pipeline, Stage, StagePayload, Work};
use crate::source::Node;

impl<'t> Reader<'t> {
    pub(super) fn read_pipeline(&mut self, node: Node<'t>) {
        let name = node.name();
        if self.contract.interactions.contains_key(name) {
            let message = format!("`{name}` is an interaction already");
            self.found.error(
                Code::DuplicateKey,
                node.key_span(),
                message,
                "rename one: both are run by their name",
            );
        }
        if node.get("deadline").is_none() && self.are_sound(node, &["deadline"]) {
            self.error(
                Code::MissingDeadline,
                node,
                "deadline",
                "a run could last for ever",
                "add a `deadline`, such as `1m`",
            );
        }
        let on = self.operation(node, "on", Action::Receive);
        let trigger = on
            .as_ref()
            .and_then(|name| self.contract.operations.get(name))
            .map(|it| it.payload.clone());
        let input = match &trigger {
            Some(trigger) if node.written("input").is_none() => trigger.clone(),
            _ => self.schema(node, "input"),
        };
        if let Some((mention, trigger)) =
            node.get("on").zip(trigger).filter(|_| self.are_sound(node, &["on"]))
        {
            self.feed(
                mention,
                &trigger.shape(),
                &input.shape(),
                "these messages do not fit the pipeline's `input`",
            );
        }
        let written: IndexMap<_, _> =
            node.each("stages").map(|it| (it.name().to_owned(), it)).collect();
        let mut stages: IndexMap<_, _> = written
            .iter()
            .map(|(name, it)| (name.clone(), self.read_stage(*it, &written)))
            .collect();
        let order = self.order(&stages, &written);
        stages.sort_by_cached_key(|name, _| order.get_index_of(name));
        let mut deliveries = stages
            .values()
            .filter_map(|stage| match &stage.work {
                Work::Run(name) => self.contract.interactions.get(name).map(|it| &it.delivery),
                Work::Publish(_) => None,
            })
            .peekable();
        let durable = deliveries.peek().is_some() && deliveries.all(|it| *it != Delivery::Core);
        let is_ordered = order.len() == stages.len();
        let pipeline = Pipeline {
            description: node.read("description"),
            input,
            deadline: self.deadline(node),
            order_by: node.read("orderBy"),
            on,
            stages,
            durable,
        };
        self.check_flow(node, &pipeline, is_ordered);
        self.contract.pipelines.insert(name.to_owned(), pipeline);
    }

    fn read_stage(&mut self, node: Node<'t>, all: &IndexMap<String, Node<'t>>) -> Stage {
        for edge in node.each("after").chain(node.get("onFailureOf")) {
            if let Some(name) = edge.text().filter(|name| !all.contains_key(*name)) {
                let help = suggest(name, all.keys().map(String::as_str))
                    .unwrap_or_else(|| "name one of this pipeline's `stages`".to_owned());
                self.found.reject(
                    Code::DanglingStage,
                    edge,
                    format!("there is no stage `{name}`"),
                    help,
                );
            }
        }
        if node.get("after").is_some() && node.get("onFailureOf").is_some() {
            self.one_of(node, &["after", "onFailureOf"]);
        }
        let work = match self.one_of(node, &["run", "publish"]) {
            Some(run) if run.name() == "run" => {
                let interaction = self.look_up(run, "interaction", |it| &it.interactions);
                if interaction.is_some_and(|it| it.distribute == Distribution::None) {
                    self.found.warn(
                        Code::Cardinality,
                        run.span(),
                        "a gather needs its caller to hand out reply subjects, and a stage cannot",
                        "run an interaction that has a `request`",
                    );
                }
                Work::Run(run.text().unwrap_or_default().to_owned())
            }
            _ => Work::Publish(self.operation(node, "publish", Action::Send).unwrap_or_default()),
        };
        Stage {
            work,
            after: node.read("after").unwrap_or_default(),
            on_failure_of: node.read("onFailureOf"),
            with: node.read("with").unwrap_or_default(),
            payload: node
                .read("payload")
                .unwrap_or_else(|| StagePayload::Pointer("/input".to_owned())),
        }
    }

    /// The stages that can start, each after those it waits for. The others are in or behind a cycle.
    fn order(
        &mut self,
        stages: &IndexMap<String, Stage>,
        written: &IndexMap<String, Node<'t>>,
    ) -> IndexSet<String> {
        let before = |index: usize| {
            stages[index].predecessors().filter_map(|name| stages.get_index_of(name))
        };
        let mut waiting: Vec<usize> =
            (0..stages.len()).map(|index| before(index).count()).collect();
        let mut followers = vec![Vec::new(); stages.len()];
        (0..stages.len())
            .for_each(|index| before(index).for_each(|earlier| followers[earlier].push(index)));
        let mut ready: BTreeSet<_> =
            (0..stages.len()).filter(|index| waiting[*index] == 0).collect();
        let (names, mut order) = (stages.keys().collect::<Vec<_>>(), IndexSet::new());
        while let Some(index) = ready.pop_first() {
            order.insert(names[index].clone());
            for &follower in &followers[index] {
                waiting[follower] -= 1;
                ready.extend((waiting[follower] == 0).then_some(follower));
            }
        }
        // A stage that still waits does so for another, so walking back from it ends in a cycle.
        let mut walked = IndexSet::new();
        for mut index in (0..stages.len()).filter(|index| waiting[*index] > 0) {
            let start = walked.len();
            while walked.insert(index) {
                index = before(index).find(|earlier| waiting[*earlier] > 0).unwrap_or(index);
            }
            if let Some(first) = walked.get_index_of(&index).filter(|first| *first >= start) {
                let cycle: Vec<_> = [&index]
                    .into_iter()
                    .chain(walked[first..].iter().rev())
                    .map(|it| names[*it].as_str())
                    .collect();
                let message = format!("these stages wait for each other: {}", cycle.join(" -> "));
                self.found.error(
                    Code::StageCycle,
                    written[index].key_span(),
                    message,
                    "remove one of the edges",
                );
            }
        }
        order
    }
}

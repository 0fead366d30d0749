//! What must have happened by the time that a stage starts.

use std::collections::{BTreeSet, HashSet};

use super::{Reader, nearest};
use crate::findings::Code;
use crate::model::{Pipeline, Stage};
use crate::source::Node;

/// The stages whose outcome is certain then.
#[derive(Default)]
pub(super) struct Before<'p> {
    pub completed: BTreeSet<&'p str>,
    pub failed: BTreeSet<&'p str>,
}

impl<'p> Before<'p> {
    pub fn stage(pipeline: &'p Pipeline, stage: &'p Stage) -> Self {
        let (mut before, mut started, mut seen) = (Before::default(), vec![stage], HashSet::new());
        while let Some(stage) = started.pop() {
            before.completed.extend(stage.after.iter().map(String::as_str));
            before.failed.extend(stage.on_failure_of.as_deref());
            let earlier = stage.predecessors().filter(|it| seen.insert(*it));
            started.extend(earlier.filter_map(|it| pipeline.stages.get(it)));
        }
        before
    }
}

impl<'t> Reader<'t> {
    pub(super) fn check_can_start(&mut self, node: Node<'t>, stage: &Stage, pipeline: &Pipeline) {
        // Only a join brings two outcomes of one stage together.
        if stage.after.len() < 2 {
            return;
        }
        let before = Before::stage(pipeline, stage);
        if let Some(name) = before.failed.intersection(&before.completed).next() {
            self.found.warn(
                Code::DanglingStage,
                nearest(node, "after").span(),
                format!("this stage never runs: `{name}` would have to both complete and fail"),
                "wait for only one of the two outcomes",
            );
        }
    }
}

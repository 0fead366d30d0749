//! What a pipeline's stages are fed.

use std::sync::LazyLock;

use super::precedence::Before;
use super::types::{NUMBERS, SCALARS};
use super::{Reader, nearest};
use crate::findings::{Code, suggest};
use crate::model::{Aggregate, Contract, Interaction, Pipeline, Stage, Work};
use crate::schema::{Fit, Kind, Schema, Shape, fit};
use crate::source::{Id, Node, Tree, tokens};

/// The schemas of values that aggregates make.
static COMPUTED: LazyLock<(Tree, Id)> = LazyLock::new(|| {
    Tree::built_in(
        "{ number: { type: number }, integer: { type: integer }, object: { type: object } }",
    )
});

fn computed(kind: Kind) -> Shape<'static> {
    Shape::all_of(COMPUTED.0.node(COMPUTED.1).get(kind.name()))
}

/// What a pointer leads to.
enum Source<'s> {
    Value(Shape<'s>),
    /// An object of such entries, whose keys are known only at run time.
    Map(Shape<'s>),
}

/// What the pointers in one stage can see.
struct Scope<'s> {
    contract: &'s Contract,
    pipeline: &'s Pipeline,
    /// The stage, unless what comes before it is in doubt.
    stage: Option<&'s Stage>,
}

impl<'t> Reader<'t> {
    pub(super) fn check_flow(&mut self, node: Node<'t>, pipeline: &Pipeline, is_ordered: bool) {
        // The pointers borrow from the declarations while findings are added.
        let contract = self.take_declarations();
        if let Some(pointer) = node.get("orderBy") {
            if pointer.text().is_some_and(|text| tokens(text).next().as_deref() == Some("input")) {
                self.source(pointer, &Scope { contract: &contract, pipeline, stage: None });
            } else if !self.found.is_flawed(pointer) {
                self.found.error(
                    Code::InvalidValue,
                    pointer.span(),
                    "runs are ordered by a part of their input",
                    "start the pointer with `/input`",
                );
            }
        }
        let has_edges = is_ordered
            && node.each("stages").all(|it| self.are_sound(it, &["after", "onFailureOf"]));
        for written in node.each("stages").filter(|it| it.is_map()) {
            let stage = &pipeline.stages[written.name()];
            if has_edges {
                self.check_can_start(written, stage, pipeline);
            }
            self.check_stage(
                written,
                stage,
                &Scope { contract: &contract, pipeline, stage: has_edges.then_some(stage) },
            );
        }
        self.contract = contract;
    }

    fn take_declarations(&mut self) -> Contract {
        let empty = Contract::empty(self.tree, self.contract.root);
        std::mem::replace(&mut self.contract, empty)
    }

    fn check_stage<'s>(&mut self, node: Node<'t>, stage: &Stage, scope: &Scope<'s>) {
        let contract = scope.contract;
        let target: Option<(Vec<&String>, &Schema)> = match &stage.work {
            Work::Run(name) => {
                contract.interactions.get(name).map(|it| (it.inputs.keys().collect(), &it.payload))
            }
            Work::Publish(name) => contract
                .operations
                .get(name)
                .map(|it| (contract.channel_of(name).parameters.keys().collect(), &it.payload)),
        };
        let target = target.filter(|_| self.are_sound(node, &["run", "publish"]));
        for pointer in node.each("with") {
            if let Some(value) = self.source(pointer, scope) {
                let value = match value {
                    Source::Value(shape) => shape,
                    Source::Map(_) => computed(Kind::Object),
                };
                self.expect_kind(pointer, &value, SCALARS, "text");
            }
        }
        if let Some((needed, _)) = target.as_ref().filter(|_| self.has_sound_names(node, "with")) {
            self.check_arguments(node, needed);
        }
        let accepted = target.map_or_else(Shape::any, |(_, schema)| schema.shape());
        let problem = "this does not fit the stage's payload";
        match node.get("payload") {
            Some(fields) if fields.is_map() => self.check_built_payload(fields, &accepted, scope),
            Some(pointer) => {
                if let Some(value) = self.source(pointer, scope) {
                    self.feed_source(pointer, &value, &accepted, problem);
                }
            }
            None if self.are_sound(node, &["payload"]) => {
                let problem =
                    "with no `payload` the stage gets the run's input, which does not fit";
                self.feed(node, &scope.pipeline.input.shape(), &accepted, problem);
            }
            None => {}
        }
    }

    fn check_arguments(&mut self, node: Node<'t>, needed: &[&String]) {
        let mut missing: Vec<_> = needed
            .iter()
            .map(|it| it.as_str())
            .filter(|name| !node.each("with").any(|it| it.name() == *name))
            .collect();
        for stray in node.each("with").filter(|it| !needed.iter().any(|name| *name == it.name())) {
            let help = suggest(stray.name(), missing.iter().copied())
                .unwrap_or_else(|| "remove it".to_owned());
            let meant = crate::findings::closest(stray.name(), missing.iter().copied());
            missing.retain(|name| Some(*name) != meant);
            self.found.error(
                Code::UnknownName,
                stray.key_span(),
                format!("this stage takes no `{}`", stray.name()),
                help,
            );
        }
        for name in missing {
            let help = format!("add `{name}: POINTER` to `with`");
            self.found.error(
                Code::UnboundParameter,
                nearest(node, "with").span(),
                format!("nothing gives this stage its `{name}`"),
                help,
            );
        }
    }

    fn check_built_payload<'s>(
        &mut self,
        fields: Node<'t>,
        accepted: &Shape<'s>,
        scope: &Scope<'s>,
    ) {
        let cases = accepted.cases().unwrap_or_default();
        let objects: Vec<_> = cases.iter().filter(|case| case.kind == Kind::Object).collect();
        let lacking = objects
            .iter()
            .map(|case| case.required().into_iter().find(|name| fields.written(name).is_none()));
        if !accepted.may_be(&[Kind::Object]) {
            return self.found.error(
                Code::TypeMismatch,
                fields.span(),
                "the stage's payload is not an object",
                "give one pointer",
            );
        } else if let Some(name) = lacking.min().flatten() {
            let message = format!("the stage's payload needs `{name}`");
            self.found.error(
                Code::TypeMismatch,
                fields.span(),
                message,
                format!("add `{name}: POINTER`"),
            );
        }
        for pointer in fields.children() {
            if let Some(value) = self.source(pointer, scope).filter(|_| !objects.is_empty()) {
                let field = Shape::any_of(objects.iter().map(|case| case.field(pointer.name())));
                self.feed_source(
                    pointer,
                    &value,
                    &field,
                    &format!("this does not fit `{}`", pointer.name()),
                );
            }
        }
    }

    fn feed_source<'s>(
        &mut self,
        pointer: Node<'t>,
        source: &Source<'s>,
        accepted: &Shape<'s>,
        problem: &str,
    ) {
        let entry = match source {
            Source::Value(shape) => return self.feed(pointer, shape, accepted, problem),
            Source::Map(entry) => entry,
        };
        let Ok(cases) = accepted.cases() else { return };
        match cases.iter().filter(|case| case.kind == Kind::Object).collect::<Vec<_>>()[..] {
            [] => self.feed(pointer, &computed(Kind::Object), accepted, problem),
            [object] => {
                // An entry may land in any field, and each required field must be an entry.
                let named = object.field_names().into_iter().map(|name| object.field(name));
                let anywhere = object.other_fields().map(|it| Shape::any_of(named.chain([it])));
                let required = object.required().into_iter().map(|name| object.field(name));
                let mut fields = required.chain(anywhere);
                if let Some(field) = fields.find(|it| matches!(fit(entry, it), Fit::No(_))) {
                    self.feed(
                        pointer,
                        entry,
                        &field,
                        &format!("{problem}: in an entry of this map"),
                    );
                }
            }
            _ => {}
        }
    }

    /// What a pointer into a run leads to.
    fn source<'s>(&mut self, pointer: Node<'t>, scope: &Scope<'s>) -> Option<Source<'s>> {
        let text = pointer.text().filter(|_| !self.found.is_flawed(pointer))?;
        let keys: Vec<_> = tokens(text).collect();
        let after =
            |count: usize| text.match_indices('/').nth(count).map_or("", |(at, _)| &text[at..]);
        let name = match keys.iter().map(|key| &**key).collect::<Vec<_>>()[..] {
            ["input", ..] => {
                return self
                    .follow_text(&scope.pipeline.input.shape(), after(1), pointer, "the input")
                    .map(Source::Value);
            }
            ["stages", name, "value", ..] => name,
            _ => {
                let help = "start it with `/input` or `/stages/NAME/value`";
                self.found.error(
                    Code::TypeMismatch,
                    pointer.span(),
                    format!("a run has nothing at `{text}`"),
                    help,
                );
                return None;
            }
        };
        let Some(stage) = scope.pipeline.stages.get(name) else {
            let help = super::unknown_help(
                "stage",
                name,
                scope.pipeline.stages.keys().map(String::as_str),
            );
            self.found.error(
                Code::DanglingStage,
                pointer.span(),
                format!("there is no stage `{name}`"),
                help,
            );
            return None;
        };
        if let Some(reader) = scope.stage {
            let before = Before::stage(scope.pipeline, reader);
            if before.failed.contains(name) {
                let message =
                    format!("`{name}` has failed when this stage starts, so it has no value");
                let help = "point to `/input`, or to a stage that has completed";
                self.found.error(Code::DanglingStage, pointer.span(), message, help);
                return None;
            } else if !before.completed.contains(name) {
                let message = format!("`{name}` may not have completed when this stage starts");
                let help = match &reader.on_failure_of {
                    Some(failed) => {
                        format!("point to `/input`, or to a stage that `{failed}` comes after")
                    }
                    None => format!("add `{name}` to `after`"),
                };
                self.found.error(Code::DanglingStage, pointer.span(), message, help);
            }
        }
        let interaction = match &stage.work {
            Work::Run(name) => {
                Some(scope.contract.interactions.get(name)?).filter(|it| it.result.is_some())
            }
            Work::Publish(_) => None,
        };
        let Some(interaction) = interaction else {
            let message = format!("`{name}` gets no result, so it has no value");
            self.found.error(
                Code::TypeMismatch,
                pointer.span(),
                message,
                "point to `/input`, or to another stage",
            );
            return None;
        };
        let is_map = matches!(interaction.aggregate, Aggregate::Collect | Aggregate::Tally(_));
        match value_of(scope.contract, interaction)? {
            entry if is_map && keys.len() == 3 => Some(Source::Map(entry)),
            value => self
                .follow_text(
                    &value,
                    after(3 + usize::from(is_map)),
                    pointer,
                    &format!("the value of `{name}`"),
                )
                .map(Source::Value),
        }
    }
}

/// An interaction's value, or each entry of it if it is a map.
fn value_of<'s>(contract: &'s Contract, interaction: &Interaction) -> Option<Shape<'s>> {
    let result = contract.operations.get(interaction.result.as_ref()?)?.payload.shape();
    Some(match &interaction.aggregate {
        Aggregate::Collect | Aggregate::First => result,
        Aggregate::Min(pointer) | Aggregate::Max(pointer) => {
            result.at(pointer).ok().filter(|it| it.may_be(NUMBERS))?
        }
        Aggregate::Sum(pointer) if !result.at(pointer).ok()?.may_be(&[Kind::Number]) => {
            computed(Kind::Integer)
        }
        Aggregate::Sum(_) | Aggregate::Mean(_) => computed(Kind::Number),
        Aggregate::Tally(_) => computed(Kind::Integer),
        Aggregate::Reducer(port) => contract.ports.get(port)?.output.shape(),
    })
}

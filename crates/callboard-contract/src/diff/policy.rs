//! Changes to interactions, pipelines, ports and streams.

use super::Impact::{Breaking, Compatible, Unknown};
use super::{Diff, Impact};
use crate::explain::clauses;
use crate::model::{Action, Contract, Deadline, Delivery, Interaction, Pipeline, Port, Stream};

impl Diff {
    pub(super) fn policies(&mut self, old: &Contract, new: &Contract) {
        for (place, before, after) in
            self.common("interaction", &old.interactions, &new.interactions, [Breaking, Compatible])
        {
            let sentences = [clauses(old, before), clauses(new, after)];
            for (field, impact) in changed_fields(before, after) {
                let [was, is] = sentences
                    .each_ref()
                    .map(|all| all.iter().find(|it| it.0 == field).map_or("Nothing.", |it| &it.1));
                self.note(
                    impact,
                    &place,
                    format!("its `{field}` changed. Before: {was} Now: {is}"),
                );
            }
            for (place, was, is) in self.common(
                &format!("{place}, input"),
                &before.inputs,
                &after.inputs,
                [Breaking, Breaking],
            ) {
                self.domain(&place, Action::Receive, was, is);
            }
            // Where the caller's payload is the request's, the channel has the verdict.
            let is_own = |contract: &Contract, it: &Interaction| {
                it.request
                    .as_ref()
                    .is_none_or(|name| contract.operations[name].payload != it.payload)
            };
            if is_own(old, before) || is_own(new, after) {
                self.schema(&place, "payload", Action::Receive, &before.payload, &after.payload);
            }
        }
        for (place, before, after) in
            self.common("pipeline", &old.pipelines, &new.pipelines, [Breaking, Compatible])
        {
            self.pipeline(&place, before, after);
        }
        // A port is the deployment's to supply, so a new one may be more than it has.
        for (place, before, after) in
            self.common("port", &old.ports, &new.ports, [Compatible, Unknown])
        {
            self.port(&place, before, after);
        }
        for (place, before, after) in
            self.common("stream", &old.streams, &new.streams, [Breaking, Compatible])
        {
            self.stream(&place, before, after);
        }
    }

    fn fields<const N: usize>(&mut self, place: &str, fields: [(&str, bool, Impact); N]) {
        for (field, _, impact) in fields.into_iter().filter(|(_, changed, _)| *changed) {
            self.note(impact, place, format!("its `{field}` changed"));
        }
    }

    fn pipeline(&mut self, place: &str, old: &Pipeline, new: &Pipeline) {
        let Pipeline { description: _, input, deadline, order_by, on, stages, durable: _ } = old;
        self.schema(place, "input", Action::Receive, input, &new.input);
        self.fields(
            place,
            [
                ("deadline", *deadline != new.deadline, of_deadline(*deadline, new.deadline)),
                (
                    "orderBy",
                    *order_by != new.order_by,
                    if order_by.is_some() { Breaking } else { Unknown },
                ),
                ("on", *on != new.on, if on.is_some() { Breaking } else { Unknown }),
            ],
        );
        for (place, before, after) in
            self.common(&format!("{place}, stage"), stages, &new.stages, [Breaking, Unknown])
        {
            if before != after {
                self.note(Unknown, &place, "changed");
            }
        }
    }

    fn port(&mut self, place: &str, old: &Port, new: &Port) {
        let Port { kind, version, description: _, input, output, effects, requires, ensures } = old;
        self.schema(place, "input", Action::Send, input, &new.input);
        self.schema(place, "output", Action::Receive, output, &new.output);
        self.fields(
            place,
            [
                ("kind", *kind != new.kind, Breaking),
                ("version", *version != new.version, Unknown),
                ("effects", *effects != new.effects, Unknown),
                ("requires", *requires != new.requires, Unknown),
                ("ensures", *ensures != new.ensures, Unknown),
            ],
        );
    }

    fn stream(&mut self, place: &str, old: &Stream, new: &Stream) {
        let Stream { subjects, retention, storage, replicas, max_age, ack_wait, max_deliver } = old;
        let keeps_all = subjects.iter().all(|subject| subject.is_covered_by(&new.subjects));
        let keeps_longer = new.max_age.is_none_or(|now| max_age.is_some_and(|was| now > was));
        self.fields(
            place,
            [
                ("subjects", *subjects != new.subjects, if keeps_all { Unknown } else { Breaking }),
                ("retention", *retention != new.retention, Breaking),
                ("storage", *storage != new.storage, Breaking),
                ("replicas", *replicas != new.replicas, Unknown),
                (
                    "maxAge",
                    *max_age != new.max_age,
                    if keeps_longer { Compatible } else { Breaking },
                ),
                ("consumer", (*ack_wait, *max_deliver) != (new.ack_wait, new.max_deliver), Unknown),
            ],
        );
    }
}

fn changed_fields(
    old: &Interaction,
    new: &Interaction,
) -> impl Iterator<Item = (&'static str, Impact)> {
    // With no `..`, a field that is added to the model cannot be forgotten here.
    let Interaction {
        description: _,
        inputs: _,
        payload: _,
        request,
        result,
        audience,
        authorize,
        distribute,
        delivery,
        on_partial_dispatch,
        success,
        complete,
        count,
        deadline,
        on_timeout,
        late_results,
        retry,
        cancel,
        remaining,
        aggregate,
        dedupe,
        retain,
        handler,
    } = old;
    let lost = |had: bool, has: bool| if had && !has { Breaking } else { Unknown };
    let is_redistributed =
        std::mem::discriminant(distribute) != std::mem::discriminant(&new.distribute);
    let fields = [
        ("request", *request != new.request, Breaking),
        ("result", *result != new.result, Breaking),
        ("audience", *audience != new.audience, Unknown),
        (
            "authorize",
            *authorize != new.authorize,
            lost(authorize.is_some(), new.authorize.is_some()),
        ),
        (
            "distribute",
            *distribute != new.distribute,
            if is_redistributed { Breaking } else { Unknown },
        ),
        (
            "delivery",
            *delivery != new.delivery,
            lost(*delivery != Delivery::Core, new.delivery != Delivery::Core),
        ),
        ("onPartialDispatch", *on_partial_dispatch != new.on_partial_dispatch, Unknown),
        ("success", *success != new.success, Breaking),
        ("complete", *complete != new.complete, Breaking),
        ("count", *count != new.count, Unknown),
        ("deadline", *deadline != new.deadline, of_deadline(*deadline, new.deadline)),
        ("onTimeout", *on_timeout != new.on_timeout, Breaking),
        ("lateResults", *late_results != new.late_results, Unknown),
        ("retry", *retry != new.retry, Unknown),
        ("cancel", *cancel != new.cancel, lost(cancel.is_some(), new.cancel.is_some())),
        ("remaining", *remaining != new.remaining, Unknown),
        ("aggregate", *aggregate != new.aggregate, Breaking),
        ("dedupe", *dedupe != new.dedupe, if dedupe.is_some() { Breaking } else { Unknown }),
        (
            "retain",
            *retain != new.retain,
            if new.retain > *retain { Compatible } else { lost(dedupe.is_some(), false) },
        ),
        ("handler", *handler != new.handler, Unknown),
    ];
    fields.into_iter().filter(|(_, changed, _)| *changed).map(|(field, _, impact)| (field, impact))
}

fn of_deadline(old: Deadline, new: Deadline) -> Impact {
    let refuses_a_choice = old.min != old.max && (new.min > old.min || new.max < old.max);
    match new.default.cmp(&old.default) {
        _ if refuses_a_choice => Breaking,
        std::cmp::Ordering::Less => Breaking,
        std::cmp::Ordering::Equal => Compatible,
        // Callers may have timeouts of their own.
        std::cmp::Ordering::Greater => Unknown,
    }
}

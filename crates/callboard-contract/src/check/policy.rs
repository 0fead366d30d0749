//! Fields of an interaction that contradict each other.

use std::collections::HashSet;

use super::Reader;
use crate::findings::Code;
use crate::model::{
    Aggregate, Completion, Count, Distribution, Interaction, Members, Membership, Quorum, Remaining,
};
use crate::source::Node;
use crate::text::{counted, time};

impl<'t> Reader<'t> {
    pub(super) fn check_interaction(&mut self, node: Node<'t>, interaction: &Interaction) {
        self.check_directions(node, interaction);
        self.check_distribution(node, interaction);
        if interaction.result.is_some()
            && self.are_sound(node, &["complete", "count", "distribute"])
        {
            self.check_completion(node, interaction);
        }
        self.check_timing(node, interaction);
        self.check_addresses(node, interaction);
        self.check_delivery(node, interaction);
        self.check_types(node, interaction);
    }

    /// What needs a `request` or a `result`, and what they need.
    fn check_directions(&mut self, node: Node<'t>, interaction: &Interaction) {
        let has = |key| node.written(key).is_some();
        let lacks = |key| !has(key) && self.are_sound(node, &[key]);
        let is = |key, value: bool| value && self.are_sound(node, &[key]);
        let (gathers, only_sends) = (
            interaction.distribute == Distribution::None,
            interaction.complete == Completion::Sent,
        );
        let add_result = "add a `result`, or remove this";
        let rules = [
            (
                lacks("request") && lacks("result"),
                Code::InvalidValue,
                "request",
                "an interaction needs a `request` or a `result`",
                "add one, or both",
            ),
            (
                lacks("request") && is("distribute", !gathers),
                Code::Cardinality,
                "distribute",
                "there is no `request` to distribute",
                "add a `request`, or write `distribute: none`",
            ),
            (
                has("request") && gathers,
                Code::Cardinality,
                "distribute",
                "`none` never sends the `request`",
                "remove one of the two",
            ),
            (
                has("result") && lacks("complete"),
                Code::InvalidValue,
                "complete",
                "nothing says when the results are complete",
                "add `complete`, such as `one`, `all-successful` or `{ quorum: 2 }`",
            ),
            (
                has("result") && has("complete") && is("complete", only_sends),
                Code::InvalidValue,
                "complete",
                "`sent` never waits for the `result`",
                "choose a rule about results, or remove `result`",
            ),
            (
                lacks("result") && is("complete", !only_sends),
                Code::InvalidValue,
                "complete",
                "this rule counts results, and there is no `result`",
                add_result,
            ),
            (
                lacks("result") && has("success"),
                Code::InvalidValue,
                "success",
                "there is no `result` to judge",
                add_result,
            ),
            (
                lacks("result") && has("aggregate"),
                Code::InvalidAggregate,
                "aggregate",
                "there is no `result` to aggregate",
                add_result,
            ),
            (
                has("result") && lacks("deadline"),
                Code::MissingDeadline,
                "deadline",
                "results would be awaited for ever",
                "add a `deadline`, such as `30s`",
            ),
            (
                lacks("cancel") && interaction.remaining == Remaining::Cancel,
                Code::InvalidCancel,
                "remaining",
                "nothing says how open branches are cancelled",
                "add `cancel: { via: OPERATION }`",
            ),
            (
                lacks("payload") && super::interaction::takes_apart(&interaction.distribute),
                Code::InvalidValue,
                "distribute",
                "the payload that is taken apart has no schema",
                "add `payload`",
            ),
        ];
        for (_, code, path, message, help) in rules.into_iter().filter(|rule| rule.0) {
            self.error(code, node, path, message, help);
        }
        let is_one_way = has("request") && node.written("result").is_none() && only_sends;
        if let Some(any) = node.at("distribute/any")
            && is_one_way
            && self.are_sound(node, &["result", "complete"])
        {
            let message = "with no `result`, no peer can keep or lose a claim";
            let help = "add a `result`, or the work stays with the first peer that is chosen";
            self.found.warn(Code::InvalidClaim, any.span(), message, help);
        }
    }

    fn check_distribution(&mut self, node: Node<'t>, interaction: &Interaction) {
        let members = &interaction.audience.members;
        if interaction.distribute == Distribution::One
            && members.fixed_size() != Some(1)
            && self.are_sound(node, &["audience"])
        {
            let size = members
                .fixed_size()
                .map_or("may have several".to_owned(), |size| format!("has {size}"));
            let message = format!("`one` needs one peer, and the audience {size}");
            self.error(
                Code::Cardinality,
                node,
                "distribute",
                message,
                "use `each` to ask them all, or `any` to ask one of them",
            );
        }
        let Members::Peers(peers) = members else { return };
        let peers: HashSet<_> = peers.iter().map(String::as_str).collect();
        for peer in node.each("distribute/branches").filter_map(|branch| branch.get("peer")) {
            if let Some(name) = peer.text().filter(|name| !peers.contains(name)) {
                let message = format!("`{name}` is not in the audience");
                self.found.error(
                    Code::Cardinality,
                    peer.span(),
                    message,
                    "add it to `peers`, or give the branch to one of them",
                );
            }
        }
    }

    fn check_completion(&mut self, node: Node<'t>, interaction: &Interaction) {
        let branches = interaction.fixed_branches();
        let may_be_several =
            branches.map_or(self.are_sound(node, &["audience"]), |count| count > 1);
        let (countable, unit) = countable(interaction);
        let (needs_several, needs_all) = match interaction.complete {
            Completion::Sent | Completion::FirstSuccess => (false, false),
            Completion::One => {
                if may_be_several && interaction.distribute != Distribution::None {
                    let count = branches.map_or("there may be several".to_owned(), |count| {
                        format!("there are {count}")
                    });
                    let help = "use `first-success` to take the first of several";
                    self.error(
                        Code::Cardinality,
                        node,
                        "complete",
                        format!("`one` needs one branch, and {count}"),
                        help,
                    );
                }
                (false, false)
            }
            Completion::Quorum(Quorum::Count(needed)) => {
                if let Some(most) = countable.filter(|most| needed > *most) {
                    let message = format!(
                        "a quorum of {needed} can never be reached by {}",
                        counted(most, unit)
                    );
                    self.error(
                        Code::ImpossibleQuorum,
                        node,
                        "complete/quorum",
                        message,
                        format!("lower it to {most} or less"),
                    );
                }
                (needed > 1, false)
            }
            Completion::Quorum(share) => {
                (countable.map_or(may_be_several, |most| share.of(most) > 1), true)
            }
            Completion::AllTerminal | Completion::AllSuccessful => (may_be_several, true),
        };
        if needs_several && interaction.aggregate == Aggregate::First {
            let message = "`first` keeps one result, and the completion rule needs several";
            self.error(
                Code::InvalidAggregate,
                node,
                "aggregate",
                message,
                "use `collect`, or complete on `first-success`",
            );
        }
        let never_closes =
            interaction.audience.membership == Membership::Live { close_after: None };
        if needs_all && never_closes && self.are_sound(node, &["audience/closeAfter"]) {
            let message =
                "the completion rule needs the whole audience, and a live one never closes";
            self.error(
                Code::OpenAudience,
                node,
                "audience/membership",
                message,
                "add `closeAfter`, or use `membership: admission`",
            );
        }
    }

    fn check_timing(&mut self, node: Node<'t>, interaction: &Interaction) {
        let close_after = match interaction.audience.membership {
            Membership::Live { close_after } => close_after,
            _ => {
                if node.at("audience/closeAfter").is_some()
                    && self.are_sound(node, &["audience/membership"])
                {
                    let help = "add `membership: live`, or remove this";
                    self.error(
                        Code::InvalidValue,
                        node,
                        "audience/closeAfter",
                        "only a live audience closes later",
                        help,
                    );
                }
                None
            }
        };
        let is_known = self.are_sound(node, &["deadline"])
            && (interaction.result.is_none() || node.get("deadline").is_some());
        let deadline = interaction.deadline.default;
        for (path, duration) in
            [("retry/timeout", interaction.retry.timeout), ("audience/closeAfter", close_after)]
        {
            if let Some(duration) = duration.filter(|duration| is_known && *duration > deadline) {
                let message =
                    format!("{} is past the deadline of {}", time(duration), time(deadline));
                self.error(
                    Code::InconsistentBounds,
                    node,
                    path,
                    message,
                    "shorten it, or lengthen the deadline",
                );
            }
        }
    }
}

/// The most successes that can ever be counted, if the contract alone says so, and of what.
fn countable(interaction: &Interaction) -> (Option<usize>, &'static str) {
    let branches = interaction.fixed_branches();
    match (interaction.count, &interaction.distribute) {
        (Count::Branches, _) => (branches, "branch"),
        (Count::Peers, Distribution::Branches(all)) => {
            (Some(all.values().map(|branch| &branch.peer).collect::<HashSet<_>>().len()), "peer")
        }
        (Count::Peers, _) => (branches.or(interaction.audience.members.fixed_size()), "peer"),
    }
}

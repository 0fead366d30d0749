//! Reads an interaction, and fills in its defaults.

use std::time::Duration;

use super::{Reader, unknown_help};
use crate::findings::Code;
use crate::model::{
    Action, Anycast, Audience, Authorize, Backoff, Cancel, CancelBy, CancelMode, Checkpoint,
    Completion, Count, Deadline, Delivery, Distribution, Interaction, Members, Membership,
    PortKind, Quorum, Retry,
};
use crate::source::Node;
use crate::text::time;

const DEADLINE: Duration = Duration::from_secs(30);
const RETAIN: Duration = Duration::from_secs(600);
const BACKOFF_FACTOR: f64 = 2.0;

impl<'t> Reader<'t> {
    pub(super) fn read_interaction(&mut self, node: Node<'t>) -> Interaction {
        let request = self.operation(node, "request", Action::Send);
        let result = self.operation(node, "result", Action::Receive);
        let distribute = self.distribution(node);
        let deadline = self.deadline(node);
        let counts_peers = matches!(distribute, Distribution::One | Distribution::Each);
        let payload = match request.as_ref().and_then(|name| self.contract.operations.get(name)) {
            Some(request) if node.written("payload").is_none() && !takes_apart(&distribute) => {
                request.payload.clone()
            }
            _ => self.schema(node, "payload"),
        };
        self.port(node, "aggregate/reducer", PortKind::Reducer);
        Interaction {
            description: node.read("description"),
            request,
            result,
            inputs: node
                .each("inputs")
                .map(|it| (it.name().to_owned(), self.domain(it).unwrap_or_default()))
                .collect(),
            audience: self.audience(node),
            authorize: self.port(node, "authorize/policy", PortKind::Policy).map(|policy| {
                let all = [
                    Checkpoint::Admission,
                    Checkpoint::Dispatch,
                    Checkpoint::Result,
                    Checkpoint::Cancel,
                ];
                Authorize { policy, at: node.read("authorize/at").unwrap_or(all.into()) }
            }),
            distribute,
            payload,
            delivery: self.delivery(node),
            on_partial_dispatch: node.read("onPartialDispatch").unwrap_or_default(),
            success: node.read("success"),
            complete: self
                .quorum(node)
                .map(Completion::Quorum)
                .or(node.read("complete"))
                .unwrap_or(Completion::Sent),
            count: node.read("count").unwrap_or(if counts_peers {
                Count::Peers
            } else {
                Count::Branches
            }),
            deadline,
            on_timeout: node.read("onTimeout").unwrap_or_default(),
            late_results: node.read("lateResults").unwrap_or_default(),
            retry: self.retry(node, deadline),
            cancel: self.cancel(node),
            remaining: node.read("remaining").unwrap_or_default(),
            aggregate: node.read("aggregate").unwrap_or_default(),
            dedupe: node.read("dedupe"),
            retain: self.duration(node, "retain").unwrap_or(RETAIN),
            handler: self.port(node, "handler", PortKind::Handler),
        }
    }

    fn audience(&mut self, node: Node<'t>) -> Audience {
        let close_after = self.duration(node, "audience/closeAfter");
        let membership = match node.text_at("audience/membership") {
            Some("live") => Membership::Live { close_after },
            Some("dispatch") => Membership::Dispatch,
            _ => Membership::Admission,
        };
        Audience {
            members: self.members(node).unwrap_or_else(|| Members::Group {
                input: String::new(),
                resolver: String::new(),
            }),
            sender: node.read("audience/sender").unwrap_or_default(),
            offline: node.read("audience/offline").unwrap_or_default(),
            membership,
            on_revoke: node.read("audience/onRevoke").unwrap_or_default(),
            undersized: node.read("audience/undersized").unwrap_or_default(),
        }
    }

    fn members(&mut self, node: Node<'t>) -> Option<Members> {
        let audience = node.get("audience")?;
        let resolver = self.port(audience, "resolver", PortKind::Resolver);
        let selector = self.one_of(audience, &["peers", "peer", "group", "scope"])?;
        let is_resolved = matches!(selector.name(), "group" | "scope");
        if is_resolved != resolver.is_some() && self.are_sound(audience, &["resolver"]) {
            let (verb, help) = if is_resolved {
                ("needs a", "add `resolver: PORT`")
            } else {
                ("takes no", "remove it")
            };
            self.error(
                Code::InvalidValue,
                audience,
                "resolver",
                format!("`{}` {verb} `resolver`", selector.name()),
                help,
            );
        }
        if selector.name() == "peers" {
            return audience
                .read("peers")
                .map(Members::Peers)
                .filter(|_| !self.found.is_flawed(selector));
        }
        let input = selector.text()?.to_owned();
        if !node.each("inputs").any(|it| it.name() == input) && self.has_sound_names(node, "inputs")
        {
            let help = unknown_help("input", &input, node.each("inputs").map(Node::name));
            self.found.reject(
                Code::UnknownName,
                selector,
                format!("there is no input `{input}`"),
                help,
            );
        }
        Some(match selector.name() {
            "peer" => Members::Peer(input),
            "group" => Members::Group { input, resolver: resolver? },
            _ => Members::Scope { input, resolver: resolver? },
        })
    }

    /// Whether the keys of the map at `path` can be trusted, whatever is wrong with its values.
    pub(super) fn has_sound_names(&self, node: Node<'t>, path: &str) -> bool {
        node.at(path).is_some_and(Node::is_map) || self.are_sound(node, &[path])
    }

    /// The one of several fields that a map must have exactly one of.
    pub(super) fn one_of(&mut self, map: Node<'t>, fields: &[&str]) -> Option<Node<'t>> {
        let present: Vec<_> = fields.iter().filter_map(|field| map.get(field)).collect();
        if present.len() != 1 && self.are_sound(map, fields) {
            let message = format!(
                "`{}` takes exactly one of {}",
                map.name(),
                crate::text::names(fields, "and")
            );
            let help = if present.is_empty() { "add one" } else { "keep only one" };
            self.found.reject(Code::InvalidValue, map, message, help);
        }
        present.first().copied().filter(|_| present.len() == 1)
    }

    fn distribution(&mut self, node: Node<'t>) -> Distribution {
        if let Some(any) = node.at("distribute/any") {
            return Distribution::Any(self.anycast(any));
        }
        let branches = || {
            node.at("distribute/branches").map(|all| {
                all.children()
                    .filter_map(|it| {
                        Some((it.name().to_owned(), serde_json::from_value(it.to_json()).ok()?))
                    })
                    .collect()
            })
        };
        match node.text_at("distribute") {
            Some("one") => Distribution::One,
            Some("none") => Distribution::None,
            None if node.get("distribute").or(node.get("request")).is_none() => Distribution::None,
            _ => node
                .read("distribute/split")
                .map(Distribution::Split)
                .or_else(|| branches().map(Distribution::Branches))
                .unwrap_or(Distribution::Each),
        }
    }

    fn anycast(&mut self, any: Node<'t>) -> Anycast {
        self.port(any, "select/port", PortKind::Selector);
        let (claim, renew) = (self.duration(any, "claim"), self.duration(any, "renew"));
        match claim {
            None if self.are_sound(any, &["claim"]) => {
                let help = "add `claim: 5s`, the time after which a silent peer loses the work";
                self.error(Code::InvalidClaim, any, "claim", "`any` has no `claim`", help);
            }
            Some(claim) if renew >= Some(claim) => {
                let message =
                    format!("a claim of {} has run out by the time it is renewed", time(claim));
                self.error(
                    Code::InvalidClaim,
                    any,
                    "renew",
                    message,
                    "make `renew` shorter than `claim`",
                );
            }
            _ => {}
        }
        let claim = claim.unwrap_or_default();
        Anycast {
            select: any.read("select").unwrap_or_default(),
            eligible: self.port(any, "eligible", PortKind::Policy),
            claim,
            // Leaves time for another renewal if one is lost.
            renew: renew.unwrap_or(claim / 3),
        }
    }

    fn delivery(&mut self, node: Node<'t>) -> Delivery {
        let Some(mention) = node.at("delivery/stream") else { return Delivery::Core };
        self.look_up(mention, "stream", |contract| &contract.streams);
        let stream = mention.text().unwrap_or_default().to_owned();
        Delivery::Stream { stream, expire: self.duration(node, "delivery/expire") }
    }

    fn quorum(&mut self, node: Node<'t>) -> Option<Quorum> {
        let quorum = node.at("complete/quorum").filter(|it| !self.found.is_flawed(*it))?;
        let Some(text) = quorum.text() else {
            return Some(Quorum::Count(quorum.number()? as usize));
        };
        let Some((numerator, denominator)) = text.split_once('/') else {
            return Some(Quorum::Majority);
        };
        let (numerator, denominator) = (numerator.parse().ok()?, denominator.parse().ok()?);
        if numerator > denominator {
            let message = format!("`{text}` is more than the whole audience");
            self.found.reject(
                Code::InvalidThreshold,
                quorum,
                message,
                "write a fraction up to 1, such as `2/3`",
            );
        }
        Some(Quorum::Fraction(numerator, denominator))
    }

    pub(super) fn deadline(&mut self, node: Node<'t>) -> Deadline {
        let is_range = node.get("deadline").is_some_and(Node::is_map);
        let declared = self.duration(node, if is_range { "deadline/default" } else { "deadline" });
        let (min, max) = (self.duration(node, "deadline/min"), self.duration(node, "deadline/max"));
        let given: Vec<_> = [("min", min), ("default", declared), ("max", max)]
            .into_iter()
            .filter_map(|(name, it)| Some((name, it?)))
            .collect();
        if let Some([(lower, least), (upper, most)]) =
            given.array_windows().find(|[lower, upper]| lower.1 > upper.1)
        {
            let message =
                format!("`{lower}` ({}) is above `{upper}` ({})", time(*least), time(*most));
            let place = super::nearest(node, &format!("deadline/{lower}"));
            self.found.reject(
                Code::InconsistentBounds,
                place,
                message,
                "keep `min` <= `default` <= `max`",
            );
        }
        let default = declared.unwrap_or(DEADLINE);
        Deadline { default, min: min.unwrap_or(default), max: max.unwrap_or(default) }
    }

    fn retry(&mut self, node: Node<'t>, deadline: Deadline) -> Retry {
        let (initial, max) = (
            self.duration(node, "retry/backoff/initial"),
            self.duration(node, "retry/backoff/max"),
        );
        if max.is_some() && initial > max {
            let message = "the first pause is longer than the longest";
            self.error(
                Code::InconsistentBounds,
                node,
                "retry/backoff/initial",
                message,
                "lower `initial`, or raise `max`",
            );
        }
        let factor = node.read("retry/backoff/factor").unwrap_or(BACKOFF_FACTOR);
        Retry {
            attempts: node.count_at("retry/attempts").unwrap_or(1),
            timeout: self.duration(node, "retry/timeout"),
            backoff: initial.map(|initial| Backoff {
                initial,
                factor,
                max: max.unwrap_or(deadline.max.max(initial)),
            }),
        }
    }

    fn cancel(&mut self, node: Node<'t>) -> Option<Cancel> {
        let cancel = node.get("cancel")?;
        let timeout = self.duration(cancel, "timeout");
        let is_acknowledged = cancel.text_at("mode") == Some("acknowledged");
        if is_acknowledged != timeout.is_some() && self.are_sound(cancel, &["mode", "timeout"]) {
            let (path, message, help) = match is_acknowledged {
                true => ("mode", "acknowledgements would be awaited for ever", "add `timeout`"),
                false => (
                    "timeout",
                    "an advisory cancel waits for nothing",
                    "add `mode: acknowledged`, or remove `timeout`",
                ),
            };
            self.error(Code::InvalidCancel, cancel, path, message, help);
        }
        Some(Cancel {
            by: self
                .port(cancel, "by/policy", PortKind::Policy)
                .map_or(CancelBy::Caller, CancelBy::Policy),
            via: self.operation(cancel, "via", Action::Send)?,
            mode: timeout
                .map_or(CancelMode::Advisory, |timeout| CancelMode::Acknowledged { timeout }),
        })
    }
}

/// Whether the requests are parts of the caller's payload, and not the whole.
pub(super) fn takes_apart(distribution: &Distribution) -> bool {
    matches!(distribution, Distribution::Branches(_) | Distribution::Split(_))
}

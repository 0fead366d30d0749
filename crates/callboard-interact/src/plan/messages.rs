//! From attempts to messages, and from messages to signals.

use callboard_cluster::bus::BusMessage;
use callboard_contract::{Contract, Domain, Subject, Token};

use super::{Check, InteractionPlan, subject_of};
use crate::evaluator::{Name, Operation, Record, Signal, Stop};
use crate::id::Ticket;
use crate::{OperationId, SetupError, json, wire};

/// Where results come back, and how a ticket is written there.
#[derive(Clone)]
pub(crate) struct ResultRoute {
    pub subject: Subject,
    check: Check,
    ticket_prefix: String,
    ticket_width: usize,
    pub(super) ticket_digits: u32,
}

impl ResultRoute {
    pub(super) fn new(
        contract: &Contract,
        operation: &str,
        user: &str,
    ) -> Result<Self, SetupError> {
        let subject = subject_of(contract, operation).clone();
        let shape = subject.tokens().iter().find_map(|token| match token {
            Token::Parameter(name, domain) if name == "ticket" => match &**domain {
                Domain::Text { min, max, prefix, .. } => Some((prefix.clone(), *min, *max)),
                Domain::Enum(_) => None,
            },
            _ => None,
        });
        let (ticket_prefix, min, max) = shape.expect("a checked result address has a ticket");
        let [min, max] = [min, max].map(|it| it.saturating_sub(ticket_prefix.chars().count()));
        let (check, digits) =
            (Check::new(&contract.operations[operation].payload, user)?, max.min(32));
        let (ticket_width, ticket_digits) = (digits.max(min), digits as u32);
        Ok(ResultRoute { subject, check, ticket_prefix, ticket_width, ticket_digits })
    }

    /// The ticket and the peer, if `subject` is one of this route's.
    pub fn parse<'a>(&self, subject: &'a str) -> Option<(Ticket, &'a str)> {
        let values = self.subject.parse(subject)?;
        let value_of = |name| values.iter().find(|it| it.0 == name).map(|it| it.1);
        let digits = value_of("ticket")?.strip_prefix(&self.ticket_prefix)?;
        Some((Ticket(u128::from_str_radix(digits, 16).ok()?), value_of("peer")?))
    }

    /// `None` for progress of a kind that this version does not know.
    pub fn signal(&self, message: &BusMessage) -> Option<Signal> {
        let (error, code) =
            (wire::header(message, wire::ERROR), wire::header(message, wire::ERROR_CODE));
        if message.no_responders {
            Some(Signal::NoResponders)
        } else if error.is_some() || code.is_some() {
            let is_transient = matches!(code.and_then(|it| it.parse().ok()), Some(500..=599));
            let words: Vec<_> = code.into_iter().chain(error).collect();
            Some(Signal::Error { message: json::one_line(&words.join(": ")), is_transient })
        } else if let (Some(progress), true) =
            (wire::header(message, wire::PROGRESS), message.payload.is_empty())
        {
            match progress {
                wire::WORKING => Some(Signal::Working),
                wire::STOPPED => Some(Signal::Stopped),
                _ => None,
            }
        } else {
            Some(self.check.read(&message.payload).map_or_else(
                |why| Signal::Error {
                    message: format!("invalid result: {why}"),
                    is_transient: false,
                },
                Signal::Result,
            ))
        }
    }
}

/// One attempt, with all that its messages are made from.
#[derive(Clone, Copy)]
pub(crate) struct Addressed<'a> {
    pub plan: &'a InteractionPlan,
    pub coordinator: &'a str,
    pub id: OperationId,
    pub record: &'a Record,
    pub operation: &'a Operation,
    pub attempt: usize,
}

impl Addressed<'_> {
    pub fn peer(&self) -> &Name {
        &self.operation.attempts()[self.attempt].peer
    }

    fn render(&self, subject: &Subject, ticket: &str) -> Result<String, String> {
        let rendered = subject.render(|name| match name {
            "peer" => Some(self.peer()),
            "coordinator" => Some(self.coordinator),
            "ticket" => Some(ticket),
            input => self.record.origin.inputs.get(input).map(String::as_str),
        });
        rendered.map_err(|why| format!("`{subject}` cannot be filled: {why}"))
    }

    fn ticket(&self) -> String {
        let Ticket(ticket) = self.operation.attempts()[self.attempt].ticket;
        let route = self.plan.result.as_ref();
        let (prefix, width) = route.map_or(("", 32), |it| (&*it.ticket_prefix, it.ticket_width));
        format!("{prefix}{ticket:0width$x}")
    }

    pub fn reply_subject(&self) -> Option<String> {
        self.render(&self.plan.result.as_ref()?.subject, &self.ticket()).ok()
    }

    fn message(&self, to: &Subject, has_native_reply: bool) -> Result<BusMessage, String> {
        let ticket = self.ticket();
        let mut message = BusMessage::new(self.render(to, &ticket)?, "");
        let number = self.operation.attempts()[self.attempt].number;
        wire::attribute(&mut message, self.id, &self.record.origin);
        wire::set(&mut message, wire::BRANCH, self.operation.branch_of(self.attempt));
        wire::set(&mut message, wire::ATTEMPT, number.to_string());
        wire::set(&mut message, wire::DEADLINE, self.operation.deadline.to_string());
        if let Some(route) = &self.plan.result {
            let reply = self.render(&route.subject, &ticket)?;
            message.reply = has_native_reply.then(|| reply.clone());
            wire::set(&mut message, wire::REPLY, reply);
        }
        Ok(message)
    }

    /// `None` if there is no longer a point in sending it.
    pub fn request(&self) -> Option<Result<BusMessage, String>> {
        let (payload, (subject, _)) =
            self.operation.payload_to_send(self.attempt).zip(self.plan.request.as_ref())?;
        let is_stored = self.plan.stream.is_some();
        Some(self.message(subject, !is_stored).map(|mut message| {
            message.payload = payload.to_bytes();
            if is_stored {
                wire::set(&mut message, wire::MESSAGE_ID, format!("{}-{}", self.id, self.attempt));
            }
            if let Some(expire) = self.plan.rules.expire {
                wire::set(&mut message, wire::TTL, format!("{}s", expire.div_ceil(1000)));
            }
            message
        }))
    }

    pub fn cancellation(&self) -> Option<BusMessage> {
        // A stream that stored it would send its receipt to a native reply subject.
        let is_answered = matches!(self.plan.rules.stop, Stop::Acknowledged(_));
        self.message(self.plan.cancel.as_ref()?, is_answered && self.plan.stream.is_none()).ok()
    }
}

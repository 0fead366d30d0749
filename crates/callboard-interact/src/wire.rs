//! The profile's headers, and the subjects that a party listens on.

use callboard_cluster::bus::BusMessage;
use callboard_contract::{Subject, Token};

use crate::{OperationId, Origin};

pub(crate) const OPERATION: &str = "Callboard-Operation";
pub(crate) const BRANCH: &str = "Callboard-Branch";
pub(crate) const ATTEMPT: &str = "Callboard-Attempt";
pub(crate) const DEADLINE: &str = "Callboard-Deadline";
pub(crate) const REPLY: &str = "Callboard-Reply";
pub(crate) const CAUSE: &str = "Callboard-Cause";
pub(crate) const TRACEPARENT: &str = "traceparent";
pub(crate) const PROGRESS: &str = "Callboard-Progress";
pub(crate) const WORKING: &str = "working";
pub(crate) const STOPPED: &str = "stopped";
pub(crate) const ERROR: &str = "Nats-Service-Error";
pub(crate) const ERROR_CODE: &str = "Nats-Service-Error-Code";
pub(crate) const MESSAGE_ID: &str = "Nats-Msg-Id";
pub(crate) const TTL: &str = "Nats-TTL";

/// Some clients change the case of names.
pub(crate) fn header<'a>(message: &'a BusMessage, name: &str) -> Option<&'a str> {
    let found = message.headers.iter().find(|(it, _)| it.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.as_str())
}

pub(crate) fn set(message: &mut BusMessage, name: &str, value: impl Into<String>) {
    message.headers.push((name.to_owned(), value.into()));
}

/// Says which operation a message is part of, and what led to that.
pub(crate) fn attribute(message: &mut BusMessage, operation: OperationId, origin: &Origin) {
    message.headers.reserve(8);
    set(message, OPERATION, operation);
    for (name, value) in [(CAUSE, &origin.cause), (TRACEPARENT, &origin.traceparent)] {
        value.iter().for_each(|value| set(message, name, value));
    }
}

/// The subscription for all subjects of an address in which one parameter has this value.
pub(crate) fn filter_for(
    subject: &Subject,
    parameter: &str,
    value: &str,
) -> Result<String, String> {
    let tokens = subject.tokens().iter().map(|token| match token {
        Token::Literal(text) => Ok(text.as_str()),
        Token::Parameter(name, domain) if name == parameter => match domain.contains(value) {
            true => Ok(value),
            false => {
                Err(format!("{value:?} cannot be the `{name}` of `{subject}`, which is {domain}"))
            }
        },
        Token::Parameter(..) | Token::Any => Ok("*"),
        Token::Rest => Ok(">"),
    });
    Ok(tokens.collect::<Result<Vec<_>, _>>()?.join("."))
}

/// A filter as a set of subjects.
pub(crate) fn subjects_of(filter: &str) -> Option<Subject> {
    Subject::new(filter, |_| Default::default()).ok()
}

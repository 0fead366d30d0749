//! The lines on standard output by which a runner follows the sample. Their wording is fixed.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use callboard::prelude::*;

use super::configuration::NodeName;
use super::contracts::Name;

/// One line.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "`Display` spells each one out")]
pub enum Marker {
    Listening { kind: &'static str, url: String },
    Route(NodeName),
    ActorRoute(String),
    CourierBound(Name),
    BindRelayed(Name),
    CustomerBound(Name),
    PushedDelivered(Name),
    TrackedDelivered(Name),
    StaleDecision { delivery: Name, courier: Name, attempt: i32 },
    CandidatesExhausted(Name),
    ReassignmentCompleted,
    EvidenceCompleted,
    Completed,
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("deliverydispatch")?;
        match self {
            Marker::Listening { kind, url } => write!(f, "-listening kind={kind} url={url}"),
            Marker::Route(node) => write!(f, "-ready kind=route node={node}"),
            Marker::ActorRoute(target) => {
                write!(f, "-ready kind=actor-route node=dispatch target={}", value(target))
            }
            Marker::CourierBound(id) => write!(f, "-courier bound courier={}", value(id)),
            Marker::BindRelayed(id) => write!(f, "-courier bind-relayed courier={}", value(id)),
            Marker::CustomerBound(id) => write!(f, "-customer bound customer={}", value(id)),
            Marker::PushedDelivered(id) => {
                write!(f, "-customer pushed status=Delivered delivery={}", value(id))
            }
            Marker::TrackedDelivered(id) => {
                write!(f, "-tracking status=Delivered delivery={}", value(id))
            }
            Marker::StaleDecision { delivery, courier, attempt } => write!(
                f,
                "-dispatch stale-decision-ignored delivery={} courier={} attempt={attempt}",
                value(delivery),
                value(courier),
            ),
            Marker::CandidatesExhausted(id) => {
                write!(f, "-dispatch failed delivery={} reason=candidates-exhausted", value(id))
            }
            Marker::ReassignmentCompleted => f.write_str("-reassignment=completed"),
            Marker::EvidenceCompleted => f.write_str("-server-evidence=completed"),
            Marker::Completed => f.write_str("=completed"),
        }
    }
}

/// Text that could pass for another field, or another line, is written as a JSON string.
fn value(text: &impl AsRef<str>) -> String {
    let text = text.as_ref();
    if !text.contains(|c: char| c.is_whitespace() || c.is_control() || "\"'=".contains(c)) {
        return text.to_owned();
    }
    // JSON allows these two unescaped, but some readers end a line at them.
    let quoted = serde_json::Value::from(text).to_string();
    quoted.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// Where markers go.
#[derive(Clone)]
pub struct Log(Arc<dyn Fn(&Marker) + Send + Sync>);

impl Log {
    /// A log that gives each marker to `write`.
    pub fn new(write: impl Fn(&Marker) + Send + Sync + 'static) -> Self {
        Log(Arc::new(write))
    }

    /// Writes each line whole, and flushes it. A reader that has gone away stops nothing.
    pub fn standard_output() -> Self {
        Log::new(|marker| drop(std::io::stdout().write_all(format!("{marker}\n").as_bytes())))
    }

    /// Writes one marker.
    pub fn write(&self, marker: &Marker) {
        self.0(marker);
    }
}

/// An actor writes a marker by returning `marker.exec()`.
#[task]
impl Marker {
    fn run(self, log: Log) {
        log.write(&self);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_cannot_pass_for_another_field_or_line() {
        let line = |id: &str| Marker::CourierBound(id.parse().unwrap()).to_string();
        assert_eq!(line("a.b*"), "deliverydispatch-courier bound courier=a.b*");
        assert_eq!(line("a b=\"c\""), r#"deliverydispatch-courier bound courier="a b=\"c\"""#);
        assert_eq!(line("a\u{2028}b"), r#"deliverydispatch-courier bound courier="a\u2028b""#);
    }
}

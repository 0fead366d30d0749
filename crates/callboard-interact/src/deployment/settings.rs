//! A declared stream, beside the settings that JetStream has for it.

use std::time::Duration;

use callboard_contract::Subject;
use callboard_contract::model::{Retention, Storage, Stream};
use serde_json::{Value, json};

use crate::broker::jetstream::{nanos, or_unlimited};
use crate::wire;

pub(super) struct Wanted {
    pub name: String,
    pub stream: Stream,
    /// Whether its requests carry a time to live.
    pub has_expiry: bool,
}

impl Wanted {
    pub fn settings(&self) -> Value {
        let Stream { subjects, retention, storage, replicas, max_age, .. } = &self.stream;
        let subjects: Vec<_> = subjects.iter().map(|it| it.filter().to_string()).collect();
        let retention = match retention {
            Retention::Limits => "limits",
            Retention::Interest => "interest",
            Retention::Workqueue => "workqueue",
        };
        let mut settings = json!({
            "name": self.name, "subjects": subjects, "retention": retention,
            "storage": if *storage == Storage::File { "file" } else { "memory" },
            "num_replicas": replicas, "max_age": max_age.map_or(0, nanos), "discard": "new",
        });
        if self.has_expiry {
            settings["allow_msg_ttl"] = true.into();
        }
        settings
    }

    fn missing_subjects(&self, actual: &Value) -> Vec<Subject> {
        let stored = subjects_in(actual);
        let wanted = self.stream.subjects.iter().map(Subject::filter);
        wanted.filter(|it| !it.is_covered_by(&stored)).collect()
    }

    /// Changes `actual` in the ways that can lose nothing, and names each.
    pub fn grow(&self, actual: &mut Value) -> Vec<String> {
        let (missing, mut growth) = (self.missing_subjects(actual), Vec::new());
        if !missing.is_empty() {
            // A stream's subjects may not overlap, so one that a wider one covers gives way.
            let mut kept = subjects_in(actual);
            kept.retain(|it| !it.is_covered_by(&missing));
            actual["subjects"] = kept.iter().chain(&missing).map(ToString::to_string).collect();
            growth.extend(missing.iter().map(|it| format!("the subject {it}")));
        }
        let (age, wanted) =
            (actual["max_age"].as_i64().unwrap_or(0), self.settings()["max_age"].take());
        if age > 0 && wanted.as_i64().is_some_and(|wanted| wanted == 0 || wanted > age) {
            growth.push(format!("a maxAge of {}", span(&wanted)));
            actual["max_age"] = wanted;
        }
        if self.has_expiry && actual["allow_msg_ttl"] == false {
            actual["allow_msg_ttl"] = true.into();
            growth.push("expiry of single messages".to_owned());
        }
        growth
    }

    /// Where it stores less than is wanted, or less safely.
    pub fn gaps(&self, actual: &Value) -> Vec<String> {
        let (missing, wanted) = (self.missing_subjects(actual), self.settings());
        let mut gaps: Vec<_> = missing.iter().map(|it| format!("it does not store {it}")).collect();
        gaps.extend(differs("storage", &actual["storage"], &wanted["storage"], plain));
        if actual["num_replicas"].as_u64() < wanted["num_replicas"].as_u64() {
            gaps.extend(differs(
                "replicas",
                &actual["num_replicas"],
                &wanted["num_replicas"],
                plain,
            ));
        }
        gaps
    }

    pub fn differences(&self, actual: &Value) -> Vec<String> {
        let (mut found, wanted) = (self.gaps(actual), self.settings());
        found.extend(differs("retention", &actual["retention"], &wanted["retention"], plain));
        found.extend(differs("maxAge", &actual["max_age"], &wanted["max_age"], span));
        let drops_old = actual["discard"] != "new";
        let limits =
            [("max_msgs", drops_old), ("max_bytes", drops_old), ("max_msgs_per_subject", true)];
        for (limit, drops) in limits {
            if drops && actual[limit].as_i64() > Some(0) {
                found.push(format!("its {limit} of {} drops messages early", actual[limit]));
            }
        }
        if self.has_expiry && actual["allow_msg_ttl"] == false {
            found.push("it refuses messages that expire".to_owned());
        }
        found
    }

    pub fn consumer_differences(&self, actual: &Value) -> Vec<String> {
        let Stream { ack_wait, max_deliver, .. } = self.stream;
        let times = |it: &Value| if *it == -1 { "unlimited".to_owned() } else { plain(it) };
        let found = [
            differs("ack policy", &actual["ack_policy"], &json!("explicit"), plain),
            differs("ackWait", &actual["ack_wait"], &json!(nanos(ack_wait)), span),
            differs("maxDeliver", &actual["max_deliver"], &json!(or_unlimited(max_deliver)), times),
        ];
        found.into_iter().flatten().collect()
    }
}

fn subjects_in(settings: &Value) -> Vec<Subject> {
    let subjects = settings["subjects"].as_array().into_iter().flatten();
    subjects.filter_map(|it| wire::subjects_of(it.as_str()?)).collect()
}

fn differs(
    what: &str,
    actual: &Value,
    wanted: &Value,
    show: fn(&Value) -> String,
) -> Option<String> {
    (actual != wanted)
        .then(|| format!("its {what} is {}, and should be {}", show(actual), show(wanted)))
}

fn plain(value: &Value) -> String {
    crate::json::as_text(value)
}

fn span(nanos: &Value) -> String {
    match nanos.as_u64() {
        None | Some(0) => "unlimited".to_owned(),
        Some(nanos) => humantime::format_duration(Duration::from_nanos(nanos)).to_string(),
    }
}

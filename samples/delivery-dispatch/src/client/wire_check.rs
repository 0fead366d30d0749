//! Checks that the server says nothing beyond the contract: no actor reference, node or route.

use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use serde_json::Value;

use crate::shared::configuration::NodeName;

/// Each thing that a client can receive, with all the fields that it may have.
const CONTRACT: [(&str, &[&str]); 5] = [
    ("CreateDeliveryRes", &["deliveryId"]),
    ("SubscribeDeliveryRes", &["deliveryId"]),
    ("BindCourierSessionRes", &["courierId"]),
    ("OfferDeliveryNotify", &["courierId", "deliveryId", "pickupAddress", "dropoffAddress"]),
    ("DeliveryStatusNotify", &["deliveryId", "status", "courierId", "occurredAtUnixMs"]),
];

/// Remembers the first text that broke the contract.
#[derive(Clone, Default)]
pub(super) struct WireCheck(Arc<OnceLock<String>>);

impl WireCheck {
    pub(super) fn inspect_frame(&self, text: &str) {
        let frame = parse(text);
        let name = frame["type"].as_str().unwrap_or_default();
        self.judge(text, has_only(&frame, &["type", "re", "body"]) && fits(name, &frame["body"]));
    }

    pub(super) fn inspect_body(&self, name: &str, text: &str) {
        self.judge(text, fits(name, &parse(text)));
    }

    fn judge(&self, text: &str, fits: bool) {
        if !fits || NodeName::ALL.iter().any(|node| text.contains(&node.to_string())) {
            self.0.get_or_init(|| text.to_owned());
        }
    }

    pub(super) fn verdict(&self) -> Result<()> {
        match self.0.get() {
            Some(text) => bail!("the server sent more than the contract allows: {text}"),
            None => Ok(()),
        }
    }
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

fn fits(name: &str, body: &Value) -> bool {
    CONTRACT.iter().any(|(listed, fields)| *listed == name && has_only(body, fields))
}

fn has_only(value: &Value, fields: &[&str]) -> bool {
    value.as_object().is_some_and(|object| object.keys().all(|key| fields.contains(&key.as_str())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extra_field_or_a_node_name_fails_the_check() {
        let passes = |rest: &str| {
            let check = WireCheck::default();
            check.inspect_frame(&format!(r#"{{"type":"BindCourierSessionRes","re":1,{rest}}}"#));
            check.verdict().is_ok()
        };
        assert!(passes(r#""body":{"courierId":"courier-a"}"#));
        assert!(!passes(r#""body":{"courierId":"courier-a","actorRef":7}"#));
        assert!(!passes(r#""body":{"courierId":"courier-a"},"route":7"#));
        assert!(!passes(r#""body":{"courierId":"courier-a@courier-node-1"}"#));
    }
}

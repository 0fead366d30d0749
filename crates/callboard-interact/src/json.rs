//! JSON that is encoded once, and the checks that any value from outside must pass.

use std::sync::Arc;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::limits::{MAX_NESTING, MAX_TEXT};

/// An encoded payload. Clones share it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Json(Arc<RawValue>);

impl Json {
    pub fn of(value: &Value) -> Json {
        Json(to_raw_value(value).expect("a value has only text for keys").into())
    }

    pub fn to_bytes(&self) -> Bytes {
        Bytes::from_owner(self.clone())
    }
}

impl AsRef<[u8]> for Json {
    fn as_ref(&self) -> &[u8] {
        self.0.get().as_bytes()
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_ref() == other.as_ref()
    }
}

/// Reads a message's body. An empty one is `null`.
pub(crate) fn parse(body: &[u8]) -> Result<Value, String> {
    if body.is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_slice(body).map_err(|error| format!("it is not JSON: {error}"))
}

/// Reads a valid value as a Rust type. To JSON Schema `8.0` is an integer, and to serde it is not.
pub(crate) fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, serde_json::Error> {
    fn with_integers(value: &Value) -> Value {
        const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        match (value, value.as_f64()) {
            (_, Some(it)) if it.fract() == 0.0 && it.abs() < EXACT => (it as i64).into(),
            (Value::Array(items), _) => items.iter().map(with_integers).collect(),
            (Value::Object(fields), _) => {
                fields.iter().map(|(name, it)| (name, with_integers(it))).collect()
            }
            _ => value.clone(),
        }
    }
    T::deserialize(value).or_else(|_| T::deserialize(&with_integers(value)))
}

pub(crate) fn check_nesting(value: &Value) -> Result<(), String> {
    fn fits(value: &Value, levels: usize) -> bool {
        let inner = |it| levels > 0 && fits(it, levels - 1);
        match value {
            Value::Array(items) => items.iter().all(inner),
            Value::Object(fields) => fields.values().all(inner),
            _ => true,
        }
    }
    if fits(value, MAX_NESTING) {
        Ok(())
    } else {
        Err(format!("it nests past {MAX_NESTING} levels"))
    }
}

/// Text as it is, and anything else as its JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Another party's words, made fit for a header or a line of a log.
pub(crate) fn one_line(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT)].replace(char::is_control, " ")
}

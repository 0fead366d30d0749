//! Each text frame is one JSON object: `{"type", "id" or "re", "body"}`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Number;
use serde_json::value::RawValue;

use crate::{ClientError, ErrorCode};

const BOM: &[u8] = "\u{feff}".as_bytes();

pub(crate) const ERROR: &str = "Error";

/// A frame whose body has yet to be decoded.
pub(crate) struct Frame<'a> {
    pub(crate) name: String,
    pub(crate) body: &'a str,
}

/// Reads a frame, and the integer in its field `number`, which is of use even if the rest is bad.
pub(crate) fn read<'a>(
    text: &'a str,
    number: &str,
) -> (Option<Number>, Result<Frame<'a>, ClientError>) {
    let fields: BTreeMap<String, &RawValue> = match serde_json::from_str(text) {
        Ok(fields) => fields,
        Err(error) => return (None, Err(bad(format_args!("a frame is a JSON object: {error}")))),
    };
    let field = |name: &str| fields.get(name).map(|value| value.get()).filter(|it| *it != "null");
    let integer = |text| serde_json::from_str(text).ok().filter(|it: &Number| !it.is_f64());
    let numbered = match field(number).map(integer) {
        Some(None) => return (None, Err(bad(format_args!("`{number}` must be a 64-bit integer")))),
        numbered => numbered.flatten(),
    };
    let name = field("type").and_then(|name| serde_json::from_str(name).ok());
    let frame = name.map(|name| Frame { name, body: field("body").unwrap_or("{}") });
    (numbered, frame.ok_or_else(|| bad("`type` must be a string")))
}

/// Decodes the JSON body of an HTTP request just as the gateway does that of a frame.
///
/// The error is [`ErrorCode::BadFrame`], and names the field.
pub fn read_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, ClientError> {
    // Editors on Windows begin a file with a byte order mark, and curl sends it along.
    let json = serde_json::from_slice::<&RawValue>(body.strip_prefix(BOM).unwrap_or(body));
    decode(json.map_err(|error| bad(format_args!("the body is not JSON: {error}")))?.get())
}

pub(crate) fn decode<T: DeserializeOwned>(body: &str) -> Result<T, ClientError> {
    // Serde would fill a struct's fields from an array by position.
    if body.starts_with('[') {
        return Err(bad("the body must be an object"));
    }
    decode_any(body)
}

pub(crate) fn decode_any<T: DeserializeOwned>(body: &str) -> Result<T, ClientError> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(body)).or_else(
        |error| {
            // To serde, a message with no fields is `null`.
            let empty =
                serde_json::from_str::<BTreeMap<String, ()>>(body).is_ok_and(|it| it.is_empty());
            let unit = empty.then(|| serde_json::from_str("null").ok()).flatten();
            unit.ok_or_else(|| bad(format_args!("in the body: {error}")))
        },
    )
}

pub(crate) fn bad(message: impl std::fmt::Display) -> ClientError {
    ClientError::new(ErrorCode::BadFrame, message)
}

/// A frame to send.
#[derive(Serialize)]
pub(crate) struct Outgoing<'a, B: ?Sized> {
    #[serde(rename = "type")]
    pub(crate) name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) re: Option<&'a Number>,
    pub(crate) body: &'a B,
}

impl<'a, B: Serialize + ?Sized> Outgoing<'a, B> {
    pub(crate) fn new(name: &'a str, body: &'a B) -> Self {
        Outgoing { name, id: None, re: None, body }
    }

    pub(crate) fn text(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }
}

pub(crate) fn error(re: Option<&Number>, error: &ClientError) -> String {
    Outgoing { re, ..Outgoing::new(ERROR, error) }.text().expect("an error is two strings")
}

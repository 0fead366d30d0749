//! Each text frame is one JSON object: `{"type", "id" or "re", "body"}`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Number;
use serde_json::value::RawValue;

use crate::{ClientError, ErrorCode};

const BOM: &[u8] = "\u{feff}".as_bytes();

const NULL_BODY: &str = r#""body":null}"#;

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
            let fields = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(body);
            let says_nothing = fields.is_ok_and(|it| it.is_empty() || size_of::<T>() == 0);
            let unit = says_nothing.then(|| serde_json::from_str("null").ok()).flatten();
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
        let mut text = serde_json::to_string(self)?;
        // The body comes last, and is an object even for a message with no fields.
        if text.ends_with(NULL_BODY) {
            text.replace_range(text.len() - NULL_BODY.len().., r#""body":{}}"#);
        }
        Ok(text)
    }
}

pub(crate) fn error(re: Option<&Number>, error: &ClientError) -> String {
    Outgoing { re, ..Outgoing::new(ERROR, error) }.text().expect("an error is two strings")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    /// A good frame with part of it replaced, because wholly random text never gets past `{`.
    fn damaged_frame() -> impl Strategy<Value = String> {
        const GOOD: &str = r#"{"type":"Say","id":12,"body":{"text":["a\u00e9",null,1.5]}}"#;
        let junk = prop_oneof![".{0,6}", r#"[-\[\]{}",:\\0-9eud ]{0,4}"#];
        (0..GOOD.len(), 0..8_usize, junk).prop_map(|(at, cut, junk)| {
            format!("{}{junk}{}", &GOOD[..at], GOOD.get(at + cut..).unwrap_or_default())
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4096,
            rng_seed: RngSeed::Fixed(1),
            ..<_>::default()
        })]

        #[test]
        fn any_text_is_a_frame_or_gets_a_well_formed_error(text in prop_oneof![damaged_frame(), ".*"]) {
            let (id, frame) = read(&text, "id");
            match frame.and_then(|frame| Ok((frame.name, decode::<Value>(frame.body)?))) {
                Ok((name, _)) => {
                    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(&text).unwrap();
                    prop_assert_eq!(name, serde_json::from_str::<String>(fields["type"].get()).unwrap());
                }
                Err(refusal) => {
                    let answer: Value = serde_json::from_str(&error(id.as_ref(), &refusal)).unwrap();
                    prop_assert_eq!(&answer["body"]["code"], "BadFrame");
                    prop_assert_eq!(answer["re"].as_number(), id.as_ref());
                }
            }
        }
    }
}

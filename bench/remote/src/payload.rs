//! What is sent.

use bytes::Bytes;
use callboard::prelude::*;

/// The bytes of payload in each message.
pub const SIZE: usize = 100;

/// The payload of the `_json` workloads, which every contender encodes and decodes.
#[message]
#[request(Order)]
#[derive(Default)]
pub struct Order {
    serial: u64,
    customer: String,
    article: String,
    pub quantity: u32,
    express: bool,
}

impl Order {
    /// As JSON it has [`SIZE`] bytes, and its quantity says so.
    pub fn new() -> Self {
        let (customer, article) = ("customer-4711".into(), "green-tea-50g".into());
        Order { serial: 123_456, customer, article, quantity: SIZE as u32, express: true }
    }
}

/// What the contenders that send bytes make of a payload.
#[derive(Clone, Copy, PartialEq)]
pub enum Payload {
    Plain,
    Json,
}

impl Payload {
    pub fn make(self) -> Bytes {
        match self {
            Payload::Plain => Bytes::from_static(&[1; SIZE]),
            Payload::Json => serde_json::to_vec(&Order::new()).unwrap().into(),
        }
    }

    /// Gives [`SIZE`].
    pub fn read(self, bytes: &[u8]) -> usize {
        match self {
            Payload::Plain => bytes.len(),
            Payload::Json => serde_json::from_slice::<Order>(bytes).unwrap().quantity as usize,
        }
    }

    pub fn echo<B: AsRef<[u8]> + From<Vec<u8>>>(self, bytes: B) -> B {
        if self == Payload::Plain {
            return bytes;
        }
        serde_json::to_vec(&serde_json::from_slice::<Order>(bytes.as_ref()).unwrap())
            .unwrap()
            .into()
    }
}

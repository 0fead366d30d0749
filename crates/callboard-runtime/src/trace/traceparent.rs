use std::fmt;
use std::str::FromStr;

/// A W3C trace context, as in `00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01`.
///
/// Whatever is sent within its [scope](Traceparent::scope) takes it along.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Traceparent {
    // Bytes and not numbers, whose alignment would pad everything that holds one.
    trace_id: [u8; 16],
    parent_id: [u8; 8],
    flags: u8,
}

/// The text is not a W3C `traceparent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InvalidTraceparent;

impl Traceparent {
    /// Returns `None` if either id is all zeros, which the standard forbids.
    pub fn new(trace_id: [u8; 16], parent_id: [u8; 8], flags: u8) -> Option<Self> {
        let is_valid = trace_id != [0; 16] && parent_id != [0; 8];
        is_valid.then_some(Traceparent { trace_id, parent_id, flags })
    }

    /// The id of the whole trace.
    pub fn trace_id(&self) -> [u8; 16] {
        self.trace_id
    }

    /// The id of the span that caused this work.
    pub fn parent_id(&self) -> [u8; 8] {
        self.parent_id
    }

    /// The trace flags. The lowest bit says that the trace is sampled.
    pub fn flags(&self) -> u8 {
        self.flags
    }
}

impl FromStr for Traceparent {
    type Err = InvalidTraceparent;

    /// A later version is read as far as version 0 goes, as the standard asks.
    fn from_str(text: &str) -> Result<Self, InvalidTraceparent> {
        let mut fields = text.split('-');
        let mut read = || {
            let ([version], trace_id) = (hex(fields.next()?)?, hex(fields.next()?)?);
            let (parent_id, [flags]) = (hex(fields.next()?)?, hex(fields.next()?)?);
            let is_known = version != 0xff && (version > 0 || fields.next().is_none());
            Traceparent::new(trace_id, parent_id, flags).filter(|_| is_known)
        };
        read().ok_or(InvalidTraceparent)
    }
}

/// Exactly `N` bytes, in lower case.
fn hex<const N: usize>(digits: &str) -> Option<[u8; N]> {
    let is_digit = |digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f');
    if digits.len() != 2 * N || !digits.bytes().all(is_digit) {
        return None;
    }
    u128::from_str_radix(digits, 16).ok()?.to_be_bytes().last_chunk().copied()
}

impl fmt::Display for Traceparent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (trace, parent) =
            (u128::from_be_bytes(self.trace_id), u64::from_be_bytes(self.parent_id));
        write!(f, "00-{trace:032x}-{parent:016x}-{:02x}", self.flags)
    }
}

impl fmt::Debug for Traceparent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for InvalidTraceparent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not a W3C traceparent")
    }
}

impl std::error::Error for InvalidTraceparent {}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "00-0bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

    #[test]
    fn a_later_version_is_passed_on_as_version_zero() {
        for text in [GOOD.to_owned(), format!("cc{}-more", &GOOD[2..])] {
            assert_eq!(text.parse::<Traceparent>().unwrap().to_string(), GOOD);
        }
    }

    #[test]
    fn what_the_standard_forbids_is_refused() {
        let changes = [
            ("00-0b", "ff-0b"),
            ("0bf9", "0BF9"),
            ("0bf9", "+bf9"),
            ("0bf9", "bf9"),
            ("0bf9", "éf9"),
            ("0bf92f3577b34da6a3ce929d0e0e4736", "00000000000000000000000000000000"),
            ("00f067aa0ba902b7", "0000000000000000"),
            ("-01", "-01-more"),
            ("-01", "-01\n"),
            ("-01", ""),
            (GOOD, ""),
        ];
        for text in changes.map(|(good, bad)| GOOD.replace(good, bad)) {
            assert_eq!(text.parse::<Traceparent>(), Err(InvalidTraceparent), "{text}");
        }
    }
}

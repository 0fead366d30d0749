//! The stored form: a batch of entries is lines of JSON, cut into records that fit a message.
//!
//! A record starts with the line `callboard-journal VERSION WRITER PART PARTS`. A batch counts only
//! if all its parts follow one another, so it is stored whole or not at all.

use bytes::Bytes;

use crate::evaluator::Entry;

const MAGIC: &str = "callboard-journal";
const VERSION: &str = "1";

pub(crate) fn encode(entry: &Entry, batch: &mut Vec<u8>) {
    serde_json::to_writer(&mut *batch, entry).expect("an entry has only text for keys");
    batch.push(b'\n');
}

/// An empty batch has one record too.
pub(super) fn records(batch: &[u8], writer: u64, room: usize) -> impl Iterator<Item = Bytes> {
    let parts = batch.len().div_ceil(room).max(1);
    (0..parts).map(move |part| {
        let head = format!("{MAGIC} {VERSION} {writer:016x} {} {parts}\n", part + 1);
        [head.as_bytes(), &batch[part * room..batch.len().min((part + 1) * room)]].concat().into()
    })
}

/// Puts batches together again.
#[derive(Default)]
pub(crate) struct Reader {
    batch: Vec<u8>,
    /// The writer and the number of the last part in `batch`.
    last: Option<(String, usize)>,
    /// The position of that batch's first record.
    pub start: u64,
}

impl Reader {
    /// The entries of the batch that this record completes, if it does.
    pub fn read(&mut self, position: u64, record: &[u8]) -> Result<Vec<Entry>, String> {
        let damaged = |why: &dyn std::fmt::Display| format!("record {position} is damaged: {why}");
        let mut halves = record.splitn(2, |byte| *byte == b'\n');
        let head = String::from_utf8_lossy(halves.next().unwrap_or_default());
        let (writer, part, parts) = match head.split(' ').collect::<Vec<_>>()[..] {
            [MAGIC, VERSION, writer, part, parts] => {
                (writer.to_owned(), part.parse(), parts.parse())
            }
            [MAGIC, other, ..] => {
                return Err(format!("it is in format {other:?}, and this version reads {VERSION}"));
            }
            _ => return Err(damaged(&"it has no head")),
        };
        let [part, parts]: [usize; 2] =
            [part.map_err(|it| damaged(&it))?, parts.map_err(|it| damaged(&it))?];
        let follows = self.last.take().is_some_and(|it| it.0 == writer && it.1 + 1 == part);
        if part == 1 {
            (self.batch, self.start) = (Vec::new(), position);
        } else if !follows {
            // The start of its batch has been trimmed away.
            return Ok(Vec::new());
        }
        self.batch.extend(halves.next().unwrap_or_default());
        if part < parts {
            self.last = Some((writer, part));
            return Ok(Vec::new());
        }
        let entries = serde_json::Deserializer::from_slice(&self.batch).into_iter();
        entries.collect::<Result<_, _>>().map_err(|it| damaged(&it))
    }
}

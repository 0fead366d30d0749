use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};

use callboard_behavior::{Parcel, Reason};

/// A value that had nowhere to go.
#[derive(Debug)]
#[non_exhaustive]
pub struct Leftover {
    /// The type of the actor that held it last.
    pub actor: &'static str,
    /// Why it is here.
    pub reason: Reason,
    /// The value.
    pub parcel: Parcel,
}

pub(crate) type Custodian = Box<dyn Fn(Leftover) + Send + Sync>;

/// The one sink of a system. It counts and hands on; it keeps nothing.
pub(crate) struct Custody {
    count: AtomicU64,
    custodian: Option<Custodian>,
}

impl Custody {
    pub(crate) fn new(custodian: Option<Custodian>) -> Self {
        Custody { count: AtomicU64::new(0), custodian }
    }

    pub(crate) fn take(&self, actor: &'static str, reason: Reason, parcel: Parcel) {
        self.count.fetch_add(1, Ordering::Relaxed);
        let leftover = Leftover { actor, reason, parcel };
        let handed = catch_unwind(AssertUnwindSafe(|| match &self.custodian {
            Some(custodian) => custodian(leftover),
            None => drop(leftover),
        }));
        if handed.is_err() {
            tracing::error!(actor, "the custodian panicked");
        }
    }

    pub(crate) fn count(&self) -> u64 {
        self.count.load(Ordering::Relaxed)
    }
}

//! What the clients and the service say to each other.

use callboard::prelude::*;

/// Binds the connection to a desk, which is created if need be.
#[message]
#[request(Done)]
pub struct Join {
    pub desk: String,
}

/// Offers a job, under a number that is unique in the run.
#[message]
#[request(Done)]
pub struct Submit {
    pub job: u64,
    pub attachment: String,
}

/// Has the desk push without end, until the client is gone.
#[message]
#[request(Done)]
pub struct Flood;

/// Asks whether a desk is flooding its client.
#[message]
#[request(Flooding)]
pub struct IsFlooding {
    pub desk: String,
}

#[message]
pub struct Flooding {
    pub still: bool,
}

#[message]
pub struct Done;

/// A desk's push.
#[message]
pub struct News {
    /// Counts the desk's pushes.
    pub serial: u64,
    /// The job that has been done. A flood has none.
    pub finished: Option<u64>,
    pub attachment: String,
}

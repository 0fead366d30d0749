//! CustomerGateway holds customers' connections and their actors. It decides no status.

pub mod infrastructure;

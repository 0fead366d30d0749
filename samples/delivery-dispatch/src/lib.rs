//! DeliveryDispatch offers each delivery to couriers in turn, and pushes its status to the customer.

pub mod client;
pub mod server;
pub mod shared;
pub mod signals;
pub mod smoke;

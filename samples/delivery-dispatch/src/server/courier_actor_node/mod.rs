//! A CourierActorNode hosts couriers' actors. The framework chooses which node gets which courier.

pub mod application;
pub mod domain;
pub mod infrastructure;

//! One binary, so that the tests, which mostly wait for leases, share the machine.

mod balances;
mod bus_conformance;
mod credentials;
mod failures;
mod settings;
mod store_conformance;
mod world;

//! CourierSession holds couriers' connections, apart from any rule about offers.

pub mod infrastructure;

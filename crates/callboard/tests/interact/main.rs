//! Contracts, executed: embedded, and on a real NATS server.

/// Runs each of these scenarios on both brokers.
macro_rules! on_both_brokers {
    ($($scenario:ident),* $(,)?) => {
        mod embedded {$(
            #[tokio::test]
            async fn $scenario() {
                crate::rig::in_time(super::$scenario(crate::rig::Rig::embedded())).await;
            }
        )*}
        mod on_nats {$(
            #[tokio::test]
            async fn $scenario() {
                crate::rig::in_time(super::$scenario(crate::rig::Rig::on_nats().await)).await;
            }
        )*}
    };
}

mod actors;
mod admission;
mod audiences;
mod bare_peers;
mod cancellation;
mod choices;
mod crashes;
mod deployment;
mod durability;
mod exchanges;
#[path = "../support/observed.rs"]
mod observed;
mod observing;
mod pipelines;
mod rig;

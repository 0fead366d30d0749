//! Drives each family's fold through crashes, races, false facts and shutdowns, and checks its
//! invariants after every step.
//!
//! `world` plays the runtime and checks what holds for all five. Each other module is an
//! independent model of one family, built only from what goes into the fold and what comes out.

mod dice;
mod dynamic;
mod fixed;
mod pools;
mod proxy;
mod worker;
mod world;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use self::dice::Dice;

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(0xca11_b0a2d),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_proxy_keeps_its_invariants(tape in vec(any::<u8>(), 0..1500)) {
        proxy::run(&mut Dice::new(tape));
    }

    #[test]
    fn a_fixed_supervisor_keeps_its_invariants(tape in vec(any::<u8>(), 0..4000)) {
        fixed::run(&mut Dice::new(tape));
    }

    #[test]
    fn a_dynamic_supervisor_keeps_its_invariants(tape in vec(any::<u8>(), 0..4000)) {
        dynamic::run(&mut Dice::new(tape));
    }

    #[test]
    fn a_fifo_pool_keeps_its_invariants(tape in vec(any::<u8>(), 0..3000)) {
        pools::run_fifo(&mut Dice::new(tape));
    }

    #[test]
    fn a_keyed_pool_keeps_its_invariants(tape in vec(any::<u8>(), 0..3000)) {
        pools::run_keyed(&mut Dice::new(tape));
    }
}

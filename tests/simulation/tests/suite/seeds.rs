//! Runs the simulation as `cargo xtask simulate` does.

use std::process::{Command, Output};

fn simulate(arguments: &str) -> Output {
    let output = Command::new(env!("CARGO_BIN_EXE_simulation")).args(arguments.split(' ')).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output
}

#[test]
fn three_hundred_seeds_keep_every_promise() {
    assert_eq!(simulate("--from 0 --seeds 300").stderr, b"0 of 300 seeds failed\n");
}

#[test]
fn a_trace_is_the_same_in_every_run_whatever_ran_before_it() {
    let trace = |seeds| String::from_utf8(simulate(&format!("--trace {seeds}")).stdout).unwrap();
    let (whole, second_half) = (trace("--from 1000 --seeds 20"), trace("--from 1010 --seeds 10"));
    assert!(second_half.lines().count() > 1000 && second_half.contains("Crash("), "{second_half}");
    assert!(whole.ends_with(&second_half), "the traces differ");
}

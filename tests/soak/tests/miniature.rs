//! The soak test for a few seconds, on a sound service and on one with bugs.

use std::process::Command;

/// Whether the run succeeded, and what it printed.
fn soak(more: &[&str]) -> (bool, String) {
    // So short a run is all warm-up, and one flood weighs more than all its clients.
    // A busy machine stretches it too, which lets more be done, so far more is offered.
    let small = "--duration 6s --clients 100 --workers 1 --overload 40 --growth 32".split(' ');
    let output = Command::new(env!("CARGO_BIN_EXE_soak")).args(small).args(more).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn an_overloaded_service_loses_nothing_and_refuses_the_rest() {
    let (succeeded, report) = soak(&[]);
    assert!(succeeded && report.contains("ok     no accepted job is lost"), "{report}");
}

#[test]
fn each_planted_bug_fails_its_check() {
    let (succeeded, report) = soak(&["--sabotage"]);
    assert!(!succeeded, "{report}");
    for claim in [
        "no accepted job is lost",
        "no job is done twice",
        "no refused job is done",
        "each job is accepted or clearly refused",
        "pushes come in order, with no gap",
        "the host's memory is flat",
    ] {
        assert!(report.contains(&format!("FAILED {claim}")), "{claim}:\n{report}");
    }
}

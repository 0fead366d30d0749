use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use callboard_testkit::simulation::Entry;

/// Jobs are numbered as they are submitted.
pub type Job = u64;
pub type Role = u64;

#[derive(Clone, Copy)]
pub struct Rules {
    pub is_keyed: bool,
    pub retries: bool,
    pub workers_fail: bool,
    /// The pool is left running until every job has ended.
    pub is_patient: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Completed,
    /// The pool rejected it, or never read it.
    NotAccepted,
    NeverRan,
    MayHaveRun,
}

/// The times are exact, which those of entries are not.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Submitted(Job, Duration),
    Began(Job, Role, Duration),
    Interrupted(Job, Duration),
    Ended(Job, Outcome),
}

#[derive(Debug, Default)]
struct Story {
    /// When it was submitted, and when each run was interrupted.
    queued: Vec<Duration>,
    runs: Vec<(Role, Duration)>,
    outcomes: Vec<Outcome>,
}

pub fn check(history: &[Entry<Event>], rules: Rules) -> Result<()> {
    let mut stories = BTreeMap::<Job, Story>::new();
    for entry in history {
        match entry.event {
            Event::Submitted(job, at) => stories.entry(job).or_default().queued.insert(0, at),
            Event::Interrupted(job, at) => stories.entry(job).or_default().queued.push(at),
            Event::Began(job, role, at) => stories.entry(job).or_default().runs.push((role, at)),
            Event::Ended(job, outcome) => stories.entry(job).or_default().outcomes.push(outcome),
        }
    }
    for (job, story) in &stories {
        ensure!(
            has_one_true_outcome(story, rules),
            "job {job} has no single true outcome: {story:?}"
        );
    }
    the_oldest_job_goes_first(&stories, rules)
}

pub fn all_have_ended(history: &[Entry<Event>]) -> bool {
    let count = |wanted: fn(&Event) -> bool| history.iter().filter(|it| wanted(&it.event)).count();
    count(|it| matches!(it, Event::Ended(..))) >= count(|it| matches!(it, Event::Submitted(..)))
}

fn has_one_true_outcome(Story { queued, runs, outcomes }: &Story, rules: Rules) -> bool {
    let is_true = match outcomes[..] {
        [Outcome::Completed] => runs.len() == queued.len(),
        [Outcome::NotAccepted | Outcome::NeverRan] => runs.is_empty(),
        [Outcome::MayHaveRun] => runs.len() <= queued.len(),
        _ => false,
    };
    let must_complete = rules.is_patient && !rules.workers_fail;
    let is_returned = matches!(outcomes[..], [Outcome::NeverRan | Outcome::MayHaveRun]);
    is_true && !(must_complete && is_returned) && runs.len() <= if rules.retries { 3 } else { 1 }
}

fn the_oldest_job_goes_first(stories: &BTreeMap<Job, Story>, rules: Rules) -> Result<()> {
    for (older, story) in stories {
        // A worker that fails before its first turn hides an assignment, and a role may retire.
        if story.outcomes == [Outcome::NeverRan] && !rules.is_keyed && !rules.workers_fail {
            let younger = stories.range(older + 1..).find(|(_, it)| !it.runs.is_empty());
            ensure!(younger.is_none(), "job {older} never ran, and {younger:?} did");
        }
        for (since, (role, until)) in story.queued.iter().zip(&story.runs) {
            let overtakes = |(other, at): &(Role, Duration)| {
                since < at && at < until && (!rules.is_keyed || other == role)
            };
            let younger = stories.range(older + 1..).find(|(_, it)| it.runs.iter().any(overtakes));
            ensure!(
                younger.is_none(),
                "job {older} waited from {since:?} to {until:?}, behind {younger:?}"
            );
        }
    }
    Ok(())
}

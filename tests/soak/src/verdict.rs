//! Judges a run by its evidence. Pure.

use std::fmt;
use std::time::Duration;

use crate::crowd::{Grievance, Parting, Tally, Told};
use crate::plan::{OVERLOAD, Plan};
use crate::service::Vitals;

pub struct Evidence {
    pub tally: Tally,
    /// The jobs that the workers wrote down.
    pub done: Vec<usize>,
    /// Each node's vitals under the load.
    pub edge: Vec<Vitals>,
    pub host: Vec<Vitals>,
    pub remains: Remains,
}

/// What the service has after its last client has gone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Remains {
    pub sessions: usize,
    pub open_calls: usize,
    pub actors: usize,
    /// Of actors, in Redis.
    pub records: usize,
    pub bad_frames: u64,
}

pub struct Check {
    claim: &'static str,
    pub holds: bool,
    figures: String,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.holds { "ok" } else { "FAILED" };
        write!(f, "{mark:<6} {}: {}", self.claim, self.figures)
    }
}

pub fn judge(plan: &Plan, evidence: &Evidence) -> Vec<Check> {
    let Evidence { tally, done, edge, host, remains } = evidence;
    let mut checks = Vec::from(load(plan, tally, done.len()));
    checks.extend(work(&tally.jobs, done));
    checks.extend(treatment(tally));
    checks.push(memory("the edge's memory is flat", edge, plan));
    checks.push(memory("the host's memory is flat", host, plan));
    let (holds, figures) = (*remains == Remains::default(), format!("{remains:?}"));
    checks.push(Check { claim: "nothing is left behind", holds, figures });
    checks
}

fn load(plan: &Plan, tally: &Tally, done: usize) -> [Check; 3] {
    let (offered, seconds) = (tally.jobs.len(), plan.duration.as_secs_f64());
    let (overload, rate) = (offered as f64 / done as f64, done as f64 / seconds);
    let partings = {
        use Parting::*;
        [Reset, FellSilent, Reconnected, Superseded, TooSlow]
    };
    [
        Check {
            claim: "the overload is real",
            holds: overload >= OVERLOAD.into(),
            figures: format!("{offered} jobs offered and {done} done, or {overload:.1} to 1"),
        },
        Check {
            claim: "the service keeps working",
            holds: rate >= plan.capacity() / 2.0,
            figures: format!("{rate:.0} jobs a second, of a possible {:.0}", plan.capacity()),
        },
        Check {
            claim: "the clients misbehave in every way",
            holds: partings.iter().all(|parting| tally.partings.contains_key(parting)),
            figures: format!("{:?}", tally.partings),
        },
    ]
}

fn work(jobs: &[Told], done: &[usize]) -> [Check; 3] {
    let mut times_done = vec![0; jobs.len()];
    done.iter().for_each(|job| times_done[*job] += 1);
    let check = |claim, among: fn(Told) -> bool, is_wrong: fn(u32) -> bool| {
        let jobs = jobs.iter().zip(&times_done).filter(|(told, _)| among(**told));
        let wrong = jobs.clone().filter(|(_, times)| is_wrong(**times)).count();
        Check { claim, holds: wrong == 0, figures: format!("{wrong} of {}", jobs.count()) }
    };
    [
        check("no accepted job is lost", |told| told == Told::Accepted, |times| times == 0),
        check("no job is done twice", |_| true, |times| times > 1),
        check("no refused job is done", |told| told == Told::Refused, |times| times > 0),
    ]
}

fn treatment(tally: &Tally) -> [Check; 3] {
    let check = |claim, grievance, figures| match tally.grievances.get(&grievance) {
        Some((count, first)) => {
            Check { claim, holds: false, figures: format!("{count} times not, as when {first}") }
        }
        None => Check { claim, holds: true, figures },
    };
    let cut_short = tally.jobs.iter().filter(|told| **told == Told::Nothing).count();
    let answers =
        format!("{}; {cut_short} clients left before the answer", spread(&tally.answer_times));
    let rejoins = format!("bound again after a storm {}", spread(&tally.rejoin_times));
    [
        check("each job is accepted or clearly refused", Grievance::Unclear, answers),
        check("pushes come in order, with no gap", Grievance::Push, tally.pushes.to_string()),
        check("connections begin and end as they should", Grievance::Connection, rejoins),
    ]
}

fn spread(times: &[Duration]) -> String {
    let mut times = times.to_vec();
    times.sort_unstable();
    let at = |percent| times.get(times.len().saturating_sub(1) * percent / 100).copied();
    let [median, p99, most] = [50, 99, 100].map(|percent| at(percent).unwrap_or_default());
    format!("in {median:.1?} (median), {p99:.1?} (p99), {most:.1?} (most)")
}

/// The first quarter warms up. Medians leave out the peaks of storms and floods.
fn memory(claim: &'static str, vitals: &[Vitals], plan: &Plan) -> Check {
    let resident: Vec<_> = vitals.iter().map(|vitals| vitals.resident_bytes).collect();
    let median = |quarter: usize| {
        let mut part =
            resident[resident.len() * quarter / 4..resident.len() * (quarter + 1) / 4].to_vec();
        part.sort_unstable();
        part.get(part.len() / 2).copied().map_or(f64::NAN, mebibytes)
    };
    let (medians, peak) = ([0, 1, 2, 3].map(median), resident.iter().max().unwrap_or(&0));
    Check {
        claim,
        holds: medians[3] - medians[1] <= plan.growth.into() && *peak <= plan.most_bytes(),
        figures: format!("{medians:.1?} MiB by quarter, and {:.1} at most", mebibytes(*peak)),
    }
}

pub fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

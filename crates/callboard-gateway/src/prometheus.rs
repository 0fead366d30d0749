//! A Prometheus recorder with buckets that suit callboard's histograms.

use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};

/// From a microsecond to five minutes.
const BUCKETS: [f64; 18] = [
    1e-6, 5e-6, 2.5e-5, 1e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5,
    10.0, 60.0, 300.0,
];
/// The recorder keeps each sample until it is rendered or this comes round.
const UPKEEP_EVERY: Duration = Duration::from_secs(5);

/// The process's `metrics` recorder, which renders in Prometheus's text format.
#[derive(Clone, Debug)]
pub struct Prometheus(PrometheusHandle);

/// The process has a `metrics` recorder of another kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("another metrics recorder is installed already")]
#[non_exhaustive]
pub struct RecorderTaken;

impl Prometheus {
    /// Installs the recorder, or gives the one that an earlier call installed.
    ///
    /// Call it before anything starts: what is counted earlier is not kept.
    ///
    /// # Panics
    /// If no thread can be started for its upkeep.
    pub fn install() -> Result<Prometheus, RecorderTaken> {
        static INSTALLED: OnceLock<Result<Prometheus, RecorderTaken>> = OnceLock::new();
        INSTALLED.get_or_init(install_once).clone()
    }

    /// Every metric of the process, the application's own included.
    pub fn render(&self) -> String {
        self.0.render()
    }
}

fn install_once() -> Result<Prometheus, RecorderTaken> {
    let ours = Matcher::Prefix("callboard_".to_owned());
    let settings = PrometheusBuilder::new().set_buckets_for_metric(ours, &BUCKETS);
    let recorder = settings.expect("there are buckets").install_recorder();
    let recorder = recorder.map_err(|_| RecorderTaken)?;
    let kept = recorder.clone();
    // Not a task, since the recorder outlives any one Tokio runtime.
    thread::spawn(move || {
        loop {
            thread::sleep(UPKEEP_EVERY);
            kept.run_upkeep();
        }
    });
    Ok(Prometheus(recorder))
}

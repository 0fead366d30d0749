//! The metrics and the log lines of a test.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::io;
use std::sync::{LazyLock, Mutex, Once};

use metrics::LocalRecorderGuard;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tracing::Metadata;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

/// What is recorded on this thread, and so by no other test.
pub struct Metrics {
    handle: PrometheusHandle,
    _on_this_thread: LocalRecorderGuard<'static>,
}

impl Metrics {
    pub fn new() -> Metrics {
        let recorder = Box::leak(Box::new(PrometheusBuilder::new().build_recorder()));
        let _on_this_thread = metrics::set_default_local_recorder(recorder);
        Metrics { handle: recorder.handle(), _on_this_thread }
    }

    pub fn text(&self) -> String {
        self.handle.render()
    }

    /// The value of the one series of this name whose labels have each of `parts` in them.
    #[track_caller]
    pub fn value(&self, name: &str, parts: &[&str]) -> Option<f64> {
        let (text, start) = (self.text(), format!("{name}{{"));
        let is_it =
            |line: &&str| line.starts_with(&start) && parts.iter().all(|it| line.contains(it));
        let series: Vec<_> = text.lines().filter(is_it).collect();
        assert!(series.len() <= 1, "{series:#?}");
        Some(series.first()?.rsplit(' ').next().unwrap().parse().unwrap())
    }
}

static LOG: LazyLock<Mutex<String>> = LazyLock::new(Mutex::default);

/// Keeps the spans and the events that have one of these fields, from all threads and tests. A test
/// binary can name only one set.
pub fn keep_log(fields: &'static [&'static str]) {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let has_field =
            |it: &Metadata<'_>| fields.iter().any(|name| it.fields().field(name).is_some());
        let lines = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(|| Line);
        tracing_subscriber::registry().with(filter_fn(has_field)).with(lines).init();
        // Another test may have reached a call site while there was no subscriber yet.
        tracing::callsite::rebuild_interest_cache();
    });
}

/// The kept lines that have each of `parts` in them.
pub fn logged(parts: &[&str]) -> Vec<String> {
    let log = LOG.lock().unwrap();
    log.lines().filter(|line| parts.iter().all(|it| line.contains(it))).map(str::to_owned).collect()
}

struct Line;

impl io::Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().push_str(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

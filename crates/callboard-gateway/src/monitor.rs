//! Health, readiness and metrics, as routes for an application's own router.

use std::fmt;
use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use callboard_cluster::{Node, NodeState};
use callboard_runtime::System;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The nodes and systems of a process, as a load balancer and a metrics scraper see them.
///
/// Clones share it, so what is watched later is seen by routes that were mounted earlier.
#[derive(Clone, Default)]
pub struct Monitor(Arc<Mutex<Vec<Subject>>>);

#[derive(Clone)]
enum Subject {
    Node(Node),
    System(System),
    Condition(&'static str, Arc<dyn Fn() -> bool + Send + Sync>),
}

impl Subject {
    /// A node that is leaving ends its system itself.
    fn system_of(node: &Node) -> Option<Subject> {
        (node.state() == NodeState::Serving).then(|| Subject::System(node.system().clone()))
    }

    /// Why only a new process can help.
    fn ailment(&self) -> Option<String> {
        match self {
            Subject::Node(node) => {
                let state = node.state();
                let ended =
                    (state >= NodeState::Left).then(|| format!("{:?} is {state:?}", node.name()));
                ended.or_else(|| Subject::system_of(node)?.ailment())
            }
            Subject::System(system) => {
                system.has_ended().then(|| format!("{:?} has shut down", system.name()))
            }
            Subject::Condition(..) => None,
        }
    }

    /// Why it should get no traffic now.
    fn hindrance(&self) -> Option<String> {
        match self {
            Subject::Node(node) if !node.is_serving() => Some(match node.state() {
                NodeState::Serving => format!("{:?} has not renewed its lease", node.name()),
                state => format!("{:?} is {state:?}", node.name()),
            }),
            Subject::Node(node) => Subject::system_of(node)?.hindrance(),
            Subject::System(system) => {
                system.is_shutting_down().then(|| format!("{:?} is shutting down", system.name()))
            }
            Subject::Condition(name, holds) => (!holds()).then(|| format!("{name:?} is not ready")),
        }
    }
}

impl Monitor {
    /// A monitor that watches nothing yet, and so is healthy and not ready.
    pub fn new() -> Self {
        Self::default()
    }

    /// Watches a node and its system. It may be one that has yet to start.
    pub fn watch_node(&self, node: &Node) -> &Self {
        self.watch(Subject::Node(node.clone()))
    }

    /// Watches a system that is on no node. It is a clone, and so keeps the system running.
    pub fn watch_system(&self, system: &System) -> &Self {
        self.watch(Subject::System(system.clone()))
    }

    /// Adds a condition of readiness. It is asked on each request, and must not block.
    pub fn ready_when(
        &self,
        name: &'static str,
        holds: impl Fn() -> bool + Send + Sync + 'static,
    ) -> &Self {
        self.watch(Subject::Condition(name, Arc::new(holds)))
    }

    fn watch(&self, subject: Subject) -> &Self {
        self.0.lock().push(subject);
        self
    }

    fn subjects(&self) -> Vec<Subject> {
        self.0.lock().clone()
    }

    /// Calls `record_metrics` on all that it watches, for an exporter that pushes.
    pub fn record_metrics(&self) {
        for subject in self.subjects() {
            match subject {
                Subject::Node(node) => node.record_metrics(),
                Subject::System(system) => system.record_metrics(),
                Subject::Condition(..) => {}
            }
        }
    }

    /// `GET /healthz` and `GET /readyz`. Each answers 200, or 503 with a line for each reason.
    pub fn health_routes<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let (for_health, for_readiness) = (self.clone(), self.clone());
        let health =
            async move || answer(for_health.subjects().iter().filter_map(Subject::ailment));
        let readiness = async move || {
            let subjects = for_readiness.subjects();
            let nothing = subjects
                .iter()
                .all(|it| matches!(it, Subject::Condition(..)))
                .then(|| "nothing has started".to_owned());
            answer(subjects.iter().filter_map(Subject::hindrance).chain(nothing))
        };
        Router::new().route("/healthz", get(health)).route("/readyz", get(readiness))
    }

    /// `GET /metrics`, which calls [`Monitor::record_metrics`] and answers with what `render` gives
    /// in Prometheus's text format. Requests take turns, on a thread that may block.
    pub fn metrics_route<S: Clone + Send + Sync + 'static>(
        &self,
        render: impl Fn() -> String + Clone + Send + Sync + 'static,
    ) -> Router<S> {
        let (monitor, turns) = (self.clone(), Arc::new(Semaphore::new(1)));
        let metrics = async move || {
            let turn = turns.acquire_owned().await;
            let rendered = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                monitor.record_metrics();
                render()
            });
            match rendered.await {
                Ok(text) => ([(CONTENT_TYPE, PROMETHEUS_TEXT)], text).into_response(),
                Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            }
        };
        Router::new().route("/metrics", get(metrics))
    }
}

fn answer(reasons: impl Iterator<Item = String>) -> (StatusCode, String) {
    let lines: String = reasons.map(|reason| reason + "\n").collect();
    if lines.is_empty() {
        (StatusCode::OK, "ok\n".to_owned())
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, lines)
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}

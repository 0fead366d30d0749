//! The trace that the running code belongs to.
//!
//! It is kept by the thread, for the length of a turn or a poll. So no message type has a field for
//! it, no behaviour sees it, and a send outside any trace costs one look at a flag.

mod traceparent;

use std::cell::Cell;
use std::pin::Pin;
use std::sync::OnceLock;
use std::task::{Context, Poll};

use tracing::Span;
use tracing::span::EnteredSpan;

pub use self::traceparent::{InvalidTraceparent, Traceparent};

thread_local! {
    static CURRENT: Cell<Option<Traceparent>> = const { Cell::new(None) };
}

type Bridge = fn(&Span, Traceparent) -> Option<Traceparent>;

static BRIDGE: OnceLock<Bridge> = OnceLock::new();

/// Connects traces to a tracer, such as OpenTelemetry's. Returns `false` if there is a bridge already.
///
/// `bridge` gets each new span that a subscriber wants, before it is entered, with the context of its
/// parent. It returns the span's own context, which is what messages sent within the span then carry.
/// With no bridge, or if it returns `None`, they carry the parent's unchanged.
pub fn set_trace_bridge(bridge: fn(&Span, Traceparent) -> Option<Traceparent>) -> bool {
    BRIDGE.set(bridge).is_ok()
}

impl Traceparent {
    /// The trace of the running turn, task or scope.
    #[inline]
    pub fn current() -> Option<Traceparent> {
        CURRENT.get()
    }

    /// Runs `work` in this trace, within a span named `trace`.
    pub fn scope<W: IntoFuture>(self, work: W) -> Traced<W::IntoFuture> {
        let span = tracing::info_span!("trace", traceparent = %self);
        Traced { within: Some(Box::new(Within::open(self, span))), work: work.into_future() }
    }

    /// For the layers above: runs `code` in `trace`, if there is one, with no span of its own.
    #[doc(hidden)]
    #[inline(always)]
    pub fn carry<T>(trace: Option<Traceparent>, code: impl FnOnce() -> T) -> T {
        let _outer = trace.map(Outer::leave_for);
        code()
    }
}

/// The trace that the thread goes back to when this is dropped.
struct Outer(Option<Traceparent>);

impl Outer {
    #[cold]
    fn leave_for(trace: Traceparent) -> Outer {
        Outer(CURRENT.replace(Some(trace)))
    }
}

impl Drop for Outer {
    #[cold]
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

/// A span, and the context of what is sent within it.
struct Within {
    span: Span,
    trace: Traceparent,
}

impl Within {
    fn open(parent: Traceparent, span: Span) -> Within {
        let bridge = BRIDGE.get().filter(|_| !span.is_disabled());
        Within { trace: bridge.and_then(|bridge| bridge(&span, parent)).unwrap_or(parent), span }
    }
}

/// A turn is in its trace and its span until this is dropped.
pub(crate) struct TracedTurn {
    _outer: Outer,
    _span: EnteredSpan,
}

impl TracedTurn {
    #[cold]
    pub(crate) fn begin(actor: &'static str, traceparent: Traceparent) -> Box<TracedTurn> {
        let span = tracing::info_span!(parent: None, "turn", actor, %traceparent);
        let Within { span, trace } = Within::open(traceparent, span);
        Box::new(TracedTurn { _outer: Outer::leave_for(trace), _span: span.entered() })
    }
}

pin_project_lite::pin_project! {
    /// A future that runs in a trace: see [`Traceparent::scope`].
    #[must_use = "futures do nothing unless awaited"]
    pub struct Traced<F> {
        within: Option<Box<Within>>,
        #[pin]
        work: F,
    }
}

impl<F: Future> Traced<F> {
    /// Runs `work` in `trace` if there is one, and otherwise as it is.
    pub fn new(trace: Option<Traceparent>, work: F) -> Self {
        match trace {
            Some(trace) => trace.scope(work),
            None => Traced { within: None, work },
        }
    }

    /// A task of the running turn. Its span has no parent in this process, because that would keep
    /// the turn's span open.
    pub(crate) fn task(task: &'static str, work: F) -> Self {
        Traced { within: Traceparent::current().map(|trace| task_span(task, trace)), work }
    }
}

#[cold]
fn task_span(task: &'static str, traceparent: Traceparent) -> Box<Within> {
    let span = tracing::info_span!(parent: None, "task", task, %traceparent);
    Box::new(Within::open(traceparent, span))
}

impl<F: Future> Future for Traced<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let _entered = this.within.as_ref().map(|it| (Outer::leave_for(it.trace), it.span.enter()));
        this.work.poll(cx)
    }
}

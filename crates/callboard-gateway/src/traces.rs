//! Traces at the edge: in an HTTP header, and in a field of a frame.

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use callboard_runtime::{Traced, Traceparent};
use serde::Deserialize;

/// Middleware that handles a request in the trace of its `traceparent` header, for
/// `axum::middleware::from_fn`. A header that is invalid or repeated is ignored.
pub async fn follow_traceparent(request: Request, next: Next) -> Response {
    let mut headers = request.headers().get_all("traceparent").iter();
    let only = headers.next().filter(|_| headers.next().is_none());
    let trace = only.and_then(|header| header.to_str().ok()?.parse().ok());
    Traced::new(trace, next.run(request)).await
}

/// The trace that a client's frame names. One that is invalid is ignored.
pub(crate) fn of_frame(text: &str) -> Option<Traceparent> {
    #[derive(Deserialize)]
    struct Field {
        traceparent: String,
    }

    // Most frames have none, and are not parsed a second time.
    let text = text.contains("traceparent").then_some(text)?;
    serde_json::from_str::<Field>(text).ok()?.traceparent.parse().ok()
}

/// Adds the running trace, if there is one, to a frame that is about to be sent.
pub(crate) fn add_to_frame(frame: &mut String) {
    if let Some(trace) = Traceparent::current() {
        frame.insert_str(frame.len() - "}".len(), &format!(r#","traceparent":"{trace}""#));
    }
}

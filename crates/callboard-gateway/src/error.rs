//! How a client learns that something went wrong.

use std::fmt;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use callboard_behavior::{Bounced, Fault};
use callboard_cluster::CreateError;
use serde::{Deserialize, Serialize};

/// Messages may quote what the client sent, and are cut at this many bytes.
const MAX_MESSAGE: usize = 1024;

/// The body of an `Error` frame, or of a refused HTTP request. It never closes a connection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{code:?}: {message}")]
pub struct ClientError {
    /// What a program acts on.
    pub code: ErrorCode,
    /// What a person reads.
    pub message: String,
}

/// The kinds of [`ClientError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorCode {
    /// The frame is not of the right shape, or its body does not fit its type.
    BadFrame,
    /// No handler takes this type.
    UnknownType,
    /// The session is not bound to the actor that it needs.
    NotBound,
    /// The client may not do this.
    Forbidden,
    /// The application refused.
    Rejected,
    /// The actor or its node cannot be reached.
    Unavailable,
    /// No answer came in time.
    DeadlineExceeded,
    /// A limit was reached.
    CapacityExceeded,
    /// The server failed.
    Internal,
}

impl ClientError {
    /// An error with this code.
    pub fn new(code: ErrorCode, message: impl fmt::Display) -> Self {
        let mut message = message.to_string();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        ClientError { code, message }
    }

    /// [`ErrorCode::Forbidden`].
    pub fn forbidden(message: impl fmt::Display) -> Self {
        Self::new(ErrorCode::Forbidden, message)
    }

    /// [`ErrorCode::Rejected`].
    pub fn rejected(message: impl fmt::Display) -> Self {
        Self::new(ErrorCode::Rejected, message)
    }
}

/// A fault names no node, reference or token, so it is safe to show.
impl From<Fault> for ClientError {
    fn from(fault: Fault) -> Self {
        let code = match fault {
            Fault::NotBound => ErrorCode::NotBound,
            Fault::Unavailable | Fault::NotFound | Fault::Stopped | Fault::ShuttingDown => {
                ErrorCode::Unavailable
            }
            Fault::DeadlineExceeded => ErrorCode::DeadlineExceeded,
            Fault::CapacityExceeded | Fault::TooLarge => ErrorCode::CapacityExceeded,
            Fault::Internal | Fault::Protocol | Fault::Deadlock => ErrorCode::Internal,
        };
        ClientError::new(code, fault)
    }
}

impl<M, To> From<Bounced<M, To>> for ClientError {
    fn from(bounced: Bounced<M, To>) -> Self {
        bounced.fault.into()
    }
}

/// The Entry Spot's reason stays on the server. Match on it to tell the client more.
impl<R: fmt::Debug> From<CreateError<R>> for ClientError {
    fn from(error: CreateError<R>) -> Self {
        match error {
            CreateError::Rejected(_) => ClientError::rejected("the actor was not created"),
            CreateError::InvalidKey => ClientError::rejected(error),
            CreateError::Fault(fault) => fault.into(),
        }
    }
}

/// A failure that is worth a retry is 503.
impl IntoResponse for ClientError {
    fn into_response(self) -> Response {
        let status = match self.code {
            ErrorCode::BadFrame | ErrorCode::Rejected => StatusCode::BAD_REQUEST,
            ErrorCode::UnknownType => StatusCode::NOT_FOUND,
            ErrorCode::NotBound | ErrorCode::Forbidden => StatusCode::FORBIDDEN,
            ErrorCode::Unavailable | ErrorCode::DeadlineExceeded | ErrorCode::CapacityExceeded => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            ErrorCode::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(self)).into_response()
    }
}

/// Why the server closes a connection. The discriminant is the WebSocket close code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u16)]
pub enum CloseCode {
    /// The application is done with the client.
    Normal = 1000,
    /// The node is shutting down.
    GoingAway = 1001,
    /// The client broke the WebSocket protocol.
    Protocol = 1002,
    /// A text frame was not UTF-8.
    NotText = 1007,
    /// A frame was past the size limit.
    TooLarge = 1009,
    /// A newer connection took the binding.
    Superseded = 4001,
    /// The client was too slow for its queue, or a push found no room on the way to it.
    TooSlow = 4002,
    /// A bound actor has stopped, or its owner is gone.
    ActorGone = 4003,
}

impl CloseCode {
    pub(crate) fn reason(self) -> &'static str {
        match self {
            CloseCode::Normal => "done",
            CloseCode::GoingAway => "shutting down",
            CloseCode::Protocol => "not a valid WebSocket frame",
            CloseCode::NotText => "a text frame must be UTF-8",
            CloseCode::TooLarge => "the frame is too large",
            CloseCode::Superseded => "a newer connection took the binding",
            CloseCode::TooSlow => "too slow to read",
            CloseCode::ActorGone => "the bound actor is gone",
        }
    }
}

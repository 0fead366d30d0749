//! `POST /deliveries`.

use std::io;
use std::net::SocketAddr;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::from_fn;
use axum::response::ErrorResponse;
use axum::routing::post;
use axum::{Json, Router};
use callboard::cluster::NodeState;
use callboard::gateway::{ClientError, ErrorCode, read_body};
use callboard::observe::follow_traceparent;
use callboard::prelude::*;
use tokio::net::TcpListener;

use crate::server::page::Page;
use crate::shared::configuration::{Dispatch, MAX_BODY};
use crate::shared::contracts::{
    Admission, AdmitDeliveryReq, AssignDeliveryMsg, CreateDeliveryReq, CreateDeliveryRes,
};

/// Serves the API and `monitoring` until the node stops Serving, and returns its URL.
pub async fn listen(
    node: &Node,
    address: SocketAddr,
    page: &Page,
    monitoring: Router,
) -> io::Result<String> {
    let socket = TcpListener::bind(address).await?;
    let url = format!("http://{}", socket.local_addr()?);
    let unknown = || ClientError::new(ErrorCode::UnknownType, "the API is POST /deliveries");
    let page = page.clone();
    let api = Router::new()
        .route("/deliveries", post(create_delivery).layer(from_fn(follow_traceparent)))
        .method_not_allowed_fallback(async move || (StatusCode::METHOD_NOT_ALLOWED, unknown()))
        .fallback(async move |method: Method, uri: Uri| {
            page.answer(&method, &uri).ok_or_else(unknown)
        })
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(node.clone())
        .merge(monitoring);
    let node = node.clone();
    let draining = async move {
        node.reached(NodeState::Draining).await;
    };
    tokio::spawn(axum::serve(socket, api).with_graceful_shutdown(draining).into_future());
    Ok(url)
}

async fn create_delivery(
    State(node): State<Node>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<CreateDeliveryRes>, ErrorResponse> {
    let body =
        body.map_err(|unread| (unread.status(), ClientError::new(ErrorCode::BadFrame, unread)))?;
    let CreateDeliveryReq { delivery_id, customer_id, pickup_address, dropoff_address } =
        read_body(&body)?;
    let response = CreateDeliveryRes { delivery_id: delivery_id.clone() };
    let delivery = AssignDeliveryMsg { delivery_id, customer_id, pickup_address, dropoff_address };

    let admission = node.ask(&Dispatch::any(), AdmitDeliveryReq(delivery)).await;
    match admission.map_err(ClientError::from)? {
        Admission::Admitted => Ok(Json(response)),
        Admission::Conflict => {
            let conflict = ClientError::rejected("another delivery already has this deliveryId");
            Err((StatusCode::CONFLICT, conflict).into())
        }
        Admission::Unavailable => Err(ClientError::from(Fault::Unavailable).into()),
    }
}

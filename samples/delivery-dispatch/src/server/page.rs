//! The page on which a visitor plays the customer and the couriers. Its files are in the binary.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use axum::Json;
use axum::http::{Method, Uri, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::shared::configuration::{Candidates, ServerOptions, Urls};

/// The page loads only its own files, cannot be framed, and cannot turn text into markup.
const POLICY: &str = "default-src 'self'; connect-src 'self' ws:; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/// Closed until every listener has its port, which is after the gateways have their origin rule.
#[derive(Clone, Default)]
pub struct Page(Arc<OnceLock<Settings>>);

/// What the page's script is told.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    origin: String,
    courier_url: String,
    customer_url: String,
    couriers: Candidates,
    offer_deadline_ms: u128,
}

impl Page {
    /// Opens it, and returns its origin.
    pub(super) fn open(&self, urls: &Urls, options: &ServerOptions) -> Result<&str> {
        let settings = Settings {
            origin: origin_of(urls.http.trim_start_matches("http://").parse()?),
            courier_url: urls.courier.clone(),
            customer_url: urls.customer.clone(),
            couriers: options.couriers.clone(),
            offer_deadline_ms: options.offer_deadline.as_millis(),
        };
        Ok(&self.0.get_or_init(|| settings).origin)
    }

    /// The one origin that it adds to those that the streams let in.
    pub(super) fn origin(&self) -> Option<&str> {
        self.0.get().map(|settings| settings.origin.as_str())
    }

    /// The response, if the page is open and the request is for a part of it.
    pub(super) fn answer(&self, method: &Method, uri: &Uri) -> Option<Response> {
        let settings = self.0.get().filter(|_| [Method::GET, Method::HEAD].contains(method))?;
        let file = |kind, text| ([(header::CONTENT_TYPE, kind)], text).into_response();
        let body = match uri.path() {
            "/" => file("text/html; charset=utf-8", include_str!("../../page/index.html")),
            "/icon.svg" => file("image/svg+xml", include_str!("../../page/icon.svg")),
            "/script.js" => file("text/javascript", include_str!("../../page/script.js")),
            "/style.css" => file("text/css", include_str!("../../page/style.css")),
            "/settings.json" => Json(settings).into_response(),
            _ => return None,
        };
        let headers = [
            (header::CACHE_CONTROL, "no-store"),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        Some((headers, body).into_response())
    }
}

/// As a browser on this machine writes it.
fn origin_of(mut listener: SocketAddr) -> String {
    match listener.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => listener.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => listener.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    format!("http://{listener}").trim_end_matches(":80").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_has_a_real_address_and_no_default_port() {
        let origin = |listener: &str| origin_of(listener.parse().unwrap());
        assert_eq!(origin("0.0.0.0:8080"), "http://127.0.0.1:8080");
        assert_eq!(origin("[::]:80"), "http://[::1]");
        assert_eq!(origin("127.0.0.2:7400"), "http://127.0.0.2:7400");
    }
}

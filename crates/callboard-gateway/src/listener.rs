//! From an HTTP upgrade request to a session.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::Router;
use axum::extract::WebSocketUpgrade;
use axum::http::header::ORIGIN;
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use axum::serve::ListenerExt;
use callboard_behavior::Fault;
use callboard_cluster::NodeState;
use tokio::net::TcpListener;

use crate::{ClientError, Gateway};

/// Most clients are idle most of the time, so each gets a small buffer.
const READ_BUFFER: usize = 4096;

/// A socket on which a gateway takes clients, at any path, until its node stops Serving.
#[derive(Clone, Debug)]
pub struct Listener {
    address: SocketAddr,
    scheme: &'static str,
}

impl Listener {
    /// The address that it is bound to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL to connect to.
    pub fn url(&self) -> String {
        format!("{}://{}/", self.scheme, self.address)
    }
}

impl<I: Send + Sync + 'static> Gateway<I> {
    /// The gateway as a route, to mount on the application's own router.
    pub fn route<S: Clone + Send + Sync + 'static>(&self) -> MethodRouter<S> {
        let gateway = self.clone();
        get(move |request: Parts, upgrade: WebSocketUpgrade| gateway.upgrade(request, upgrade))
    }

    /// Listens on loopback. Port 0 picks a free one.
    pub async fn listen(&self, port: u16) -> io::Result<Listener> {
        self.listen_on((Ipv4Addr::LOCALHOST, port).into()).await
    }

    /// Listens on any address.
    pub async fn listen_on(&self, address: SocketAddr) -> io::Result<Listener> {
        let socket = TcpListener::bind(address).await?;
        let listener = Listener { address: socket.local_addr()?, scheme: "ws" };
        let socket = socket.tap_io(|client| drop(client.set_nodelay(true)));
        self.serve(axum::serve(socket, self.router()).into_future());
        Ok(listener)
    }

    /// Listens for `wss` on any address.
    #[cfg(feature = "tls")]
    pub async fn listen_tls(
        &self,
        address: SocketAddr,
        tls: rustls::ServerConfig,
    ) -> io::Result<Listener> {
        use axum_server::accept::NoDelayAcceptor;
        use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};

        let socket = TcpListener::bind(address).await?;
        let listener = Listener { address: socket.local_addr()?, scheme: "wss" };
        let tls = RustlsAcceptor::new(RustlsConfig::from_config(tls.into()));
        let server = axum_server::from_tcp(socket.into_std()?)?;
        let server = server.acceptor(tls.acceptor(NoDelayAcceptor));
        self.serve(server.serve(self.router().into_make_service()));
        Ok(listener)
    }

    fn router(&self) -> Router {
        Router::new().fallback_service(self.route())
    }

    fn serve(&self, server: impl Future<Output = io::Result<()>> + Send + 'static) {
        let node = self.setup.node.clone();
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = node.reached(NodeState::Draining) => {}
                Err(error) = server => tracing::error!(%error, "a gateway stopped listening"),
            }
        });
    }

    async fn upgrade(
        self,
        request: Parts,
        upgrade: WebSocketUpgrade,
    ) -> Result<Response, ClientError> {
        let allowed = |origin| self.setup.origins.iter().any(|rule| rule(origin));
        if !request.headers.get_all(ORIGIN).iter().all(|it| it.to_str().is_ok_and(allowed)) {
            return Err(ClientError::forbidden("pages from this origin may not connect"));
        }
        let limits = self.exchange.limits;
        let identity =
            tokio::time::timeout(limits.handler, (self.setup.authenticate)(request)).await;
        let connection = self.admit(identity.map_err(|_| Fault::DeadlineExceeded)??)?;
        let upgrade =
            upgrade.max_message_size(limits.frame_bytes).max_frame_size(limits.frame_bytes);
        Ok(upgrade.read_buffer_size(READ_BUFFER).on_upgrade(|socket| connection.run(socket)))
    }
}

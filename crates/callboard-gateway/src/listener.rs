//! From an HTTP upgrade request to a session.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::header::ORIGIN;
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use callboard_cluster::{Node, NodeState};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use crate::connection::guarded;
use crate::socket::Socket;
use crate::telemetry::note_denied;
use crate::{ClientError, Gateway, wire};

/// Connections that may wait to be accepted, if the system allows as many. With Tokio's 128, most
/// of a storm of reconnections is dropped, and tried again only seconds later.
const BACKLOG: u32 = 4096;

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
        get(move |request: Request| gateway.upgrade(request))
    }

    /// Listens on loopback. Port 0 picks a free one.
    pub async fn listen(&self, port: u16) -> io::Result<Listener> {
        self.listen_on((Ipv4Addr::LOCALHOST, port).into()).await
    }

    /// Listens on any address.
    pub async fn listen_on(&self, address: SocketAddr) -> io::Result<Listener> {
        self.serve(address, "ws", async |client| Ok(client)).await
    }

    /// Listens for `wss` on any address.
    #[cfg(feature = "tls")]
    pub async fn listen_tls(
        &self,
        address: SocketAddr,
        mut tls: rustls::ServerConfig,
    ) -> io::Result<Listener> {
        tls.alpn_protocols = vec![b"http/1.1".to_vec()];
        let tls = tokio_rustls::TlsAcceptor::from(std::sync::Arc::new(tls));
        self.serve(address, "wss", move |client| tls.accept(client)).await
    }

    /// Takes one client on a byte stream of any kind, such as a Unix socket, from its upgrade request on.
    pub fn accept(&self, client: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        self.greet(self.router(), async { Ok(client) });
    }

    async fn serve<T, F>(
        &self,
        address: SocketAddr,
        scheme: &'static str,
        secure: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> io::Result<Listener>
    where
        T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
        F: Future<Output = io::Result<T>> + Send + 'static,
    {
        let mut socket = bind(address)?;
        let listener = Listener { address: socket.local_addr()?, scheme };
        let (gateway, router) = (self.clone(), self.router());
        spawn_while_serving(self.setup.node.clone(), async move {
            loop {
                // This `accept` outlasts errors such as running out of file descriptors.
                let (client, _) = axum::serve::Listener::accept(&mut socket).await;
                let _ = client.set_nodelay(true);
                gateway.greet(router.clone(), secure(client));
            }
        });
        Ok(listener)
    }

    fn router(&self) -> Router {
        Router::new().fallback_service(self.route())
    }

    /// `axum::serve` would keep a socket that never sends its request for ever.
    fn greet<T>(&self, router: Router, client: impl Future<Output = io::Result<T>> + Send + 'static)
    where
        T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let until_upgraded = async move {
            let (client, service) =
                (TokioIo::new(client.await.ok()?), TowerToHyperService::new(router));
            http1::Builder::new().serve_connection(client, service).with_upgrades().await.ok()
        };
        let limit = self.exchange.limits.silence.saturating_add(self.exchange.limits.handler);
        spawn_while_serving(self.setup.node.clone(), timeout(limit, until_upgraded));
    }

    async fn upgrade(self, mut request: Request) -> Result<Response, ClientError> {
        let response = create_response_with_body(&request, Body::empty)
            .map_err(|error| wire::bad(format_args!("not a WebSocket upgrade: {error}")))?;
        let (upgrade, limits) = (hyper::upgrade::on(&mut request), self.exchange.limits);
        let identity = guarded(limits.handler, self.identify(request.into_parts().0)).await;
        let connection = self.admit(identity.inspect_err(|_| note_denied(&self.setup.node))?)?;
        tokio::spawn(async move {
            let Ok(io) = upgrade.await else { return };
            connection.run(Socket::new(TokioIo::new(io), limits.frame_bytes)).await;
        });
        Ok(response)
    }

    async fn identify(&self, request: Parts) -> Result<I, ClientError> {
        let allowed = |origin| self.setup.origins.iter().any(|rule| rule(origin));
        if !request.headers.get_all(ORIGIN).iter().all(|it| it.to_str().is_ok_and(allowed)) {
            return Err(ClientError::forbidden("pages from this origin may not connect"));
        }
        (self.setup.authenticate)(request).await
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // So that a restart can have its port back. On Windows it would let others take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn spawn_while_serving(node: Node, task: impl Future + Send + 'static) {
    tokio::spawn(async move {
        tokio::select! {
            biased;
            _ = node.reached(NodeState::Draining) => {}
            _ = task => {}
        }
    });
}

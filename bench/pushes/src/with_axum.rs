//! A task and a bounded channel for each socket, tuned as one would for many clients: a small read
//! buffer, no Nagle delay, and one write for all that has queued up.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use axum::routing::get;
use axum::serve::ListenerExt;
use callboard::cluster::serde::Serialize;
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::{Contender, Quote};

const QUEUE: usize = 1024;

type Registry = Arc<Mutex<Vec<Sender<Quote>>>>;

pub struct Server {
    url: String,
    registry: Registry,
}

#[derive(Serialize)]
#[serde(crate = "callboard::cluster::serde", tag = "type", content = "body")]
enum Frame {
    Quote(Quote),
}

impl Server {
    pub async fn listen() -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (url, registry) =
            (format!("ws://{}/", socket.local_addr().unwrap()), Registry::default());
        let router = Router::new().route("/", get(upgrade)).with_state(Arc::clone(&registry));
        let socket = socket.tap_io(|client| client.set_nodelay(true).unwrap());
        tokio::spawn(axum::serve(socket, router).into_future());
        Server { url, registry }
    }
}

impl Contender for Server {
    type Client = Sender<Quote>;

    fn url(&self) -> String {
        self.url.clone()
    }

    fn clients(&self) -> Vec<Sender<Quote>> {
        std::mem::take(&mut self.registry.lock().unwrap())
    }

    async fn push(&self, to: &Sender<Quote>, quote: Quote) {
        to.send(quote).await.unwrap();
    }
}

async fn upgrade(State(registry): State<Registry>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.read_buffer_size(512).on_upgrade(async move |socket| {
        let (sender, quotes) = mpsc::channel(QUEUE);
        registry.lock().unwrap().push(sender);
        let _ = serve(socket, quotes).await;
    })
}

async fn serve(mut socket: WebSocket, mut quotes: Receiver<Quote>) -> Result<(), axum::Error> {
    let text = |quote| Message::text(serde_json::to_string(&Frame::Quote(quote)).unwrap());
    loop {
        tokio::select! {
            Some(quote) = quotes.recv() => {
                socket.feed(text(quote)).await?;
                while let Ok(quote) = quotes.try_recv() {
                    socket.feed(text(quote)).await?;
                }
                socket.flush().await?;
            }
            received = socket.next() => match received.transpose()? {
                Some(Message::Text(_)) => {
                    socket.send(Message::text(r#"{"type":"Joined","re":1,"body":{}}"#)).await?;
                }
                Some(_) => {}
                None => return Ok(()),
            },
        }
    }
}

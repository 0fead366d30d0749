//! The clients, which are the same for each contender, and have a process to themselves.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{SinkExt, StreamExt, stream};
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::net::TcpStream;
use tokio::process::{Child, ChildStdout, Command};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use crate::CLIENTS;

pub const ROLE: &str = "clients";
const CONNECTING_AT_ONCE: usize = 64;

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// The process, which writes a line once all have joined, and one for each round that all have had.
pub struct Clients {
    _process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Clients {
    pub async fn connect(url: &str, burst: u64) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([ROLE, url, &burst.to_string()]).stdout(Stdio::piped()).kill_on_drop(true);
        let mut process = command.spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut clients = Clients { _process: process, lines };
        clients.have_the_round().await;
        clients
    }

    pub async fn have_the_round(&mut self) {
        self.lines.next_line().await.unwrap().expect("the clients failed");
    }
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(url: &str, burst: u64) {
    let joining = stream::iter(0..CLIENTS).map(|client| join(url, client));
    let sockets: Vec<_> = joining.buffer_unordered(CONNECTING_AT_ONCE).collect().await;
    let bursts = Arc::new(AtomicUsize::new(0));
    let readers = sockets.into_iter().map(|socket| read(socket, burst, Arc::clone(&bursts)));
    let mut readers: tokio::task::JoinSet<_> = readers.collect();
    println!("joined");
    readers.join_next().await.unwrap().unwrap();
}

async fn join(url: &str, client: usize) -> Socket {
    let config = WebSocketConfig::default().read_buffer_size(2048);
    let (mut socket, _) = connect_async_with_config(url, Some(config), true).await.unwrap();
    let join = format!(r#"{{"type":"Join","id":1,"body":{{"client":{client}}}}}"#);
    socket.send(Message::text(join)).await.unwrap();
    assert!(socket.next().await.unwrap().unwrap().to_text().unwrap().contains("Joined"));
    socket
}

/// Checks that each push is the next one.
async fn read(mut socket: Socket, burst: u64, bursts: Arc<AtomicUsize>) {
    let mut next = 0;
    while let Some(Ok(message)) = socket.next().await {
        let Message::Text(text) = message else { continue };
        let body = text.strip_prefix(r#"{"type":"Quote","body":{"serial":"#).unwrap();
        assert_eq!(body.split_once(',').unwrap().0.parse(), Ok(next));
        next += 1;
        if next % burst == 0 && (bursts.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(CLIENTS)
        {
            println!("a round");
        }
    }
}

//! A client that shares no code with the gateway.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

use crate::rig::soon;

#[derive(Debug)]
pub struct RawClient(pub WebSocketStream<MaybeTlsStream<TcpStream>>);

pub fn request(name: &str, id: u32, body: Value) -> Value {
    json!({"type": name, "id": id, "body": body})
}

pub fn note(room: &str, text: &str) -> Value {
    json!({"type": "Note", "body": {"room": room, "text": text}})
}

impl RawClient {
    /// A refusal is its HTTP status and the code in its body.
    pub async fn connect(to: impl IntoClientRequest + Unpin) -> Result<Self, (u16, String)> {
        match soon(connect_async(to)).await {
            Ok((socket, _)) => Ok(RawClient(socket)),
            Err(Error::Http(response)) => {
                let body: Value =
                    serde_json::from_slice(response.body().as_ref().unwrap()).unwrap();
                Err((response.status().as_u16(), body["code"].as_str().unwrap().to_owned()))
            }
            Err(error) => panic!("{error}"),
        }
    }

    pub async fn send(&mut self, frame: impl ToString) {
        soon(self.0.send(Message::text(frame.to_string()))).await.unwrap();
    }

    /// Sends frames in one write, so that the gateway finds them all at once.
    pub async fn pipeline(
        &mut self,
        frames: impl IntoIterator<Item = Value>,
        last: Option<Message>,
    ) {
        for frame in frames.into_iter().map(|it| Message::text(it.to_string())).chain(last) {
            self.0.feed(frame).await.unwrap();
        }
        soon(self.0.flush()).await.unwrap();
    }

    /// The next frame, or the close code: 1005 for a close with none, and 1006 for no close.
    pub async fn receive(&mut self) -> Result<Value, u16> {
        loop {
            match soon(self.0.next()).await {
                Some(Ok(Message::Text(text))) => return Ok(serde_json::from_str(&text).unwrap()),
                Some(Ok(Message::Close(close))) => {
                    let _ = self.0.flush().await;
                    return Err(close.map_or(1005, |it| it.code.into()));
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return Err(1006),
            }
        }
    }

    pub async fn frame(&mut self) -> Value {
        self.receive().await.expect("the connection was closed")
    }

    /// The body of the reply or the error, which must be the next frame.
    pub async fn ask(&mut self, name: &str, body: Value) -> Value {
        self.send(request(name, 1, body)).await;
        let mut answer = self.frame().await;
        assert_eq!(answer["re"], 1, "{answer}");
        answer["body"].take()
    }

    /// Every frame up to the close, and its code.
    pub async fn rest(&mut self) -> (Vec<Value>, u16) {
        let mut frames = Vec::new();
        loop {
            match self.receive().await {
                Ok(frame) => frames.push(frame),
                Err(code) => return (frames, code),
            }
        }
    }

    /// Checks that the connection works, and that nothing was waiting on it.
    pub async fn expect_healthy(&mut self) {
        assert_eq!(self.ask("Echo", json!({"text": "hello"})).await["text"], "hello");
    }

    pub fn tcp(&mut self) -> &mut TcpStream {
        let MaybeTlsStream::Plain(tcp) = self.0.get_mut() else { panic!("not plain") };
        tcp
    }
}

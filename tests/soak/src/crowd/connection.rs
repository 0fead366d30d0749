//! One connection, which checks each frame against what it is owed. It shares no code with the
//! gateway, and reads only when it is told to.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use anyhow::{Context, Result, bail, ensure};
use callboard::cluster::Message as Named;
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use super::tally::{Grievance, Tally, Told};
use crate::messages::{Join, News, Submit};
use crate::plan::PATIENCE;

/// The `id` of any request but a job's, which has its job's number.
const CALL: u64 = u64::MAX;
/// One job in a hundred has an attachment of this size.
const ATTACHMENT: usize = 32 * 1024;
pub const NO_CLOSE: u16 = 1006;

pub struct Connection<'a> {
    socket: WebSocketStream<TcpStream>,
    tally: &'a Mutex<Tally>,
    /// Whether its answers' times are the service's doing.
    pub is_prompt: bool,
    /// Jobs, with when they were sent.
    unanswered: BTreeMap<u64, Instant>,
    unfinished: BTreeSet<u64>,
    last_push: Option<u64>,
}

#[derive(Deserialize)]
struct Frame<'a> {
    r#type: &'a str,
    re: Option<u64>,
    body: &'a RawValue,
}

/// What a frame meant for whoever is reading.
enum Heard {
    Reply(String),
    Closed(u16),
    /// It has been dealt with.
    Routine,
}

impl<'a> Connection<'a> {
    pub async fn open(edge: SocketAddr, tally: &'a Mutex<Tally>) -> Result<Self> {
        let opening = async {
            let tcp = TcpStream::connect(edge).await?;
            tcp.set_nodelay(true)?;
            let config = WebSocketConfig::default().read_buffer_size(4096);
            anyhow::Ok(
                client_async_with_config(format!("ws://{edge}/"), tcp, Some(config)).await?.0,
            )
        };
        let socket = timeout(PATIENCE, opening).await.context("connecting")??;
        let (unanswered, unfinished) = Default::default();
        Ok(Connection { socket, tally, is_prompt: true, unanswered, unfinished, last_push: None })
    }

    pub async fn join(edge: SocketAddr, tally: &'a Mutex<Tally>, desk: &str) -> Result<Self> {
        let mut connection = Self::open(edge, tally).await?;
        connection.call(Join { desk: desk.into() }).await?;
        Ok(connection)
    }

    /// Makes a request that must succeed, and returns the body of its reply.
    pub async fn call<Q: Named>(&mut self, request: Q) -> Result<String> {
        self.send(CALL, request).await?;
        let reply = async {
            loop {
                match self.hear().await? {
                    Heard::Reply(body) => return Ok(body),
                    Heard::Closed(code) => bail!("closed with {code}"),
                    Heard::Routine => {}
                }
            }
        };
        timeout(PATIENCE, reply).await.unwrap_or_else(|late| Err(late.into())).context(Q::NAME)
    }

    /// Offers a job, and does not wait for the answer.
    pub async fn submit(&mut self) -> Result<()> {
        let job = self.tally.lock().new_job();
        self.unanswered.insert(job, Instant::now());
        let attachment = "x".repeat(if job % 100 == 99 { ATTACHMENT } else { 0 });
        self.send(job, Submit { job, attachment }).await
    }

    async fn send<Q: Named>(&mut self, id: u64, request: Q) -> Result<()> {
        let frame = json!({"type": Q::NAME, "id": id, "body": request}).to_string();
        Ok(timeout(PATIENCE, self.socket.send(Message::text(frame))).await.context("sending")??)
    }

    /// Reads a frame from a connection that should stay open. Cancelling it loses nothing.
    pub async fn listen(&mut self) -> Result<()> {
        match self.hear().await? {
            Heard::Routine => Ok(()),
            Heard::Reply(body) => bail!("a reply to nothing: {body}"),
            Heard::Closed(code) => bail!("closed with {code}"),
        }
    }

    /// Reads all that is left, and checks how the server closes.
    pub async fn expect_close(mut self, expected: u16) -> Result<()> {
        let close = async {
            loop {
                if let Heard::Closed(code) = self.hear().await? {
                    let _ = self.socket.flush().await;
                    return anyhow::Ok(code);
                }
            }
        };
        let code = timeout(PATIENCE, close).await.context("waiting for the close")??;
        ensure!(code == expected, "closed with {code}, and not {expected}");
        Ok(())
    }

    /// Waits for an answer to each job.
    pub async fn await_answers(&mut self) -> Result<()> {
        self.listen_until(|this| this.unanswered.is_empty()).await?;
        for job in std::mem::take(&mut self.unanswered).keys() {
            self.tally.lock().complain(Grievance::Unclear, format_args!("job {job} got no answer"));
        }
        Ok(())
    }

    /// The same, and then for the result of each that was accepted.
    pub async fn settle(&mut self) -> Result<()> {
        self.await_answers().await?;
        self.listen_until(|this| this.unfinished.is_empty()).await?;
        for job in &self.unfinished {
            self.tally.lock().complain(Grievance::Push, format_args!("job {job} got no result"));
        }
        Ok(())
    }

    /// Ends without an error when its patience does.
    async fn listen_until(&mut self, is_enough: impl Fn(&Self) -> bool) -> Result<()> {
        let listening = async {
            while !is_enough(self) {
                self.listen().await?;
            }
            Ok(())
        };
        timeout(PATIENCE, listening).await.unwrap_or(Ok(()))
    }

    /// Ends it as a crash of the client would.
    pub fn reset(self) -> Result<()> {
        Ok(self.socket.get_ref().set_zero_linger()?)
    }

    async fn hear(&mut self) -> Result<Heard> {
        match self.socket.next().await {
            Some(Ok(Message::Text(text))) => self.take(serde_json::from_str(&text)?),
            Some(Ok(Message::Close(Some(close)))) => Ok(Heard::Closed(close.code.into())),
            Some(Ok(Message::Close(None)) | Err(_)) | None => Ok(Heard::Closed(NO_CLOSE)),
            Some(Ok(_)) => Ok(Heard::Routine),
        }
    }

    fn take(&mut self, Frame { r#type: name, re, body }: Frame<'_>) -> Result<Heard> {
        match re {
            Some(CALL) if name == "Error" => bail!("refused with {body}"),
            Some(CALL) => return Ok(Heard::Reply(body.get().into())),
            Some(job) => self.take_answer(job, name, body.get())?,
            None => self.take_news(&serde_json::from_str(body.get())?),
        }
        Ok(Heard::Routine)
    }

    fn take_answer(&mut self, job: u64, name: &str, body: &str) -> Result<()> {
        let sent = self.unanswered.remove(&job).context("an answer to no open job")?;
        let mut tally = self.tally.lock();
        tally.answer_times.extend(self.is_prompt.then(|| sent.elapsed()));
        if name == "Done" {
            tally.jobs[job as usize] = Told::Accepted;
            self.unfinished.insert(job);
        } else if body.contains(r#""code":"CapacityExceeded""#) {
            tally.jobs[job as usize] = Told::Refused;
        } else {
            tally.complain(Grievance::Unclear, format_args!("job {job} got {body}"));
        }
        Ok(())
    }

    /// The result of a job from an earlier connection may come too.
    fn take_news(&mut self, &News { serial, finished, .. }: &News) {
        let mut tally = self.tally.lock();
        tally.pushes += 1;
        if let Some(last) = self.last_push.replace(serial).filter(|last| last + 1 != serial) {
            tally.complain(Grievance::Push, format_args!("push {serial} came after {last}"));
        }
        self.unfinished.retain(|job| Some(*job) != finished);
    }
}

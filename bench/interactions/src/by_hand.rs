//! Scatter-gather on async-nats alone, with no encoding, deadline, ticket or schema.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use async_nats::{Client, HeaderMap};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::oneshot;

const ASK: Bytes = Bytes::from_static(br#"{"document":"rfc-7"}"#);
const VOTE: Bytes = Bytes::from_static(br#"{"score":1}"#);
const SUBJECTS: [&str; 3] = ["ask.ana", "ask.ben", "ask.cho"];

/// Every contender on Core NATS has these same peers.
pub async fn start_peers(url: &str) {
    let client = async_nats::connect(url).await.unwrap();
    for subject in SUBJECTS {
        let (client, mut requests) = (client.clone(), client.subscribe(subject).await.unwrap());
        tokio::spawn(async move {
            while let Some(request) = requests.next().await {
                client.publish(request.reply.unwrap(), VOTE).await.unwrap();
            }
        });
    }
    client.request(SUBJECTS[2], ASK).await.unwrap();
}

async fn scatter(client: &Client, reply: String) {
    let reply = async_nats::Subject::from(reply);
    for subject in SUBJECTS {
        client.publish_with_reply(subject, reply.clone(), ASK).await.unwrap();
    }
}

/// The usual way.
pub async fn vote(client: &Client) {
    let inbox = client.new_inbox();
    let votes = client.subscribe(inbox.clone()).await.unwrap();
    scatter(client, inbox).await;
    assert_eq!(votes.take(2).count().await, 2);
}

/// For each call, whether it has its first vote, and who waits for the second.
type Calls = HashMap<u64, (bool, oneshot::Sender<()>)>;

/// The quickest way.
pub struct SharedInbox {
    client: Client,
    serial: AtomicU64,
    calls: Arc<Mutex<Calls>>,
}

impl SharedInbox {
    pub async fn new(client: Client) -> Self {
        let mut votes = client.subscribe("vote.hand.*.*").await.unwrap();
        let inbox = SharedInbox { client, serial: AtomicU64::new(0), calls: Arc::default() };
        let calls = Arc::clone(&inbox.calls);
        tokio::spawn(async move {
            while let Some(vote) = votes.next().await {
                let serial = vote.subject.rsplit('.').next().unwrap().parse().unwrap();
                let mut calls = calls.lock().unwrap();
                if calls.get_mut(&serial).is_some_and(|it| std::mem::replace(&mut it.0, true)) {
                    calls.remove(&serial).unwrap().1.send(()).unwrap();
                }
            }
        });
        inbox
    }

    fn open(&self) -> (u64, oneshot::Receiver<()>) {
        let (serial, (caller, quorum)) =
            (self.serial.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.calls.lock().unwrap().insert(serial, (false, caller));
        (serial, quorum)
    }

    pub async fn vote(&self) {
        let (serial, quorum) = self.open();
        scatter(&self.client, format!("vote.hand.all.{serial}")).await;
        quorum.await.unwrap();
    }

    /// The same with the bytes that the profile asks for: its headers, and a subject for each peer.
    pub async fn vote_with_headers(&self) {
        let (serial, quorum) = self.open();
        for (subject, peer) in SUBJECTS.into_iter().zip(crate::PEERS) {
            let (reply, mut headers) = (format!("vote.hand.{peer}.{serial:032}"), HeaderMap::new());
            headers.insert("Callboard-Operation", format!("{serial:032}"));
            headers.insert("Callboard-Branch", peer);
            headers.insert("Callboard-Attempt", "1");
            headers.insert("Callboard-Deadline", "1800000000000");
            headers.insert("Callboard-Reply", reply.as_str());
            self.client.publish_with_reply_and_headers(subject, reply, headers, ASK).await.unwrap();
        }
        quorum.await.unwrap();
    }
}

/// One write to a stream, with its acknowledgement.
pub async fn write(client: &Client) {
    let receipt = client.request("stored.plain", ASK).await.unwrap();
    assert!(receipt.payload.starts_with(br#"{"stream":"STORED""#));
}

//! Raw async-nats: a publish for each message, between two connections.

use std::sync::Arc;

use async_nats::{Client, Subscriber};
use bytes::Bytes;
use callboard_servers::Server;
use futures_util::StreamExt;
use futures_util::future::join_all;
use tokio::sync::Semaphore;

use crate::Workload;
use crate::payload::{Payload, SIZE};

/// Without a window the subscriber falls behind, and loses messages.
const WINDOW: usize = 16_384;
/// The window moves by this many messages, which divides their number.
const STEP: usize = 250;

pub async fn run(server: Server, workload: Workload, payload: Payload) -> f64 {
    let sender = async_nats::connect(server.url()).await.unwrap();
    let receiver = async_nats::connect(server.url()).await.unwrap();
    let mut messages = subscribe(&receiver, "sink").await;
    match workload {
        Workload::OneWay { messages: count } => {
            let window = Arc::new(Semaphore::new(WINDOW));
            let credit = Arc::clone(&window);
            tokio::spawn(async move {
                loop {
                    for _ in 0..STEP {
                        let Some(message) = messages.next().await else { return };
                        assert_eq!(payload.read(&message.payload), SIZE);
                    }
                    credit.add_permits(STEP);
                }
            });
            let run = move || async move {
                assert!(count.is_multiple_of(STEP));
                for _ in 0..count / STEP {
                    window.acquire_many(STEP as u32).await.unwrap().forget();
                    for _ in 0..STEP {
                        sender.publish("sink", payload.make()).await.unwrap();
                    }
                }
                drop(window.acquire_many(WINDOW as u32).await);
            };
            workload.time(run).await
        }
        Workload::Requests { requests, in_flight } => {
            tokio::spawn(async move {
                while let Some(message) = messages.next().await {
                    let echoed = payload.echo(message.payload);
                    receiver.publish(message.reply.unwrap(), echoed).await.unwrap();
                }
            });
            let run = move || async move {
                // The lanes share a task, which is faster than a task for each.
                join_all((0..in_flight).map(|_| lane(&sender, payload, requests / in_flight)))
                    .await;
            };
            workload.time(run).await
        }
    }
}

async fn lane(sender: &Client, payload: Payload, requests: usize) {
    for _ in 0..requests {
        let echoed = sender.request("sink", payload.make()).await.unwrap();
        assert_eq!(payload.read(&echoed.payload), SIZE);
    }
}

/// Returns once the server has the subscription.
async fn subscribe(client: &Client, subject: &'static str) -> Subscriber {
    let mut messages = client.subscribe(subject).await.unwrap();
    client.publish(subject, Bytes::new()).await.unwrap();
    messages.next().await;
    messages
}

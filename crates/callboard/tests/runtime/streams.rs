use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use callboard::prelude::*;
use futures_util::stream;
use tokio::sync::mpsc;

use crate::puppet::*;
use crate::stage::*;

fn channel() -> (mpsc::UnboundedSender<u32>, Feed) {
    let (sender, mut items) = mpsc::unbounded_channel();
    (sender, Feed::new(stream::poll_fn(move |cx| items.poll_recv(cx))))
}

#[tokio::test(start_paused = true)]
async fn items_come_in_order_and_then_the_end() {
    let stage = Stage::new();
    let (sender, feed) = channel();
    stage.spawn("a").act(feed.listen_as(5));
    // More than Tokio lets a task take from a channel without yielding.
    (0..500).for_each(|item| sender.send(item).unwrap());
    let items: Vec<_> = (0..500).map(|item| format!("a: item {item}")).collect();
    assert_eq!(stage.seen().await, items);
    drop(sender);
    stage.expect(&["a: end of Some(5)"]).await;
}

#[tokio::test(start_paused = true)]
async fn streams_take_turns_with_each_other_and_with_mail() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.play(Do::all([[1, 2], [3, 4]].map(|items| Feed::new(stream::iter(items)).listen())));
    a.note(5);
    a.note(6);
    let turns = ["item 1", "note 5", "item 3", "note 6", "item 2", "item 4"];
    assert_eq!(stage.seen().await[..6], turns.map(|turn| format!("a: {turn}")));
}

#[tokio::test(start_paused = true)]
async fn a_stream_is_not_read_while_mail_is_held() {
    let stage = Stage::new();
    let (a, (sender, feed)) = (stage.spawn("a"), channel());
    a.act(feed.listen());
    let release = a.hold();
    rest().await;
    sender.send(1).unwrap();
    stage.expect(&[]).await;
    release();
    stage.expect(&["a: hold gave 0", "a: item 1"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_stop_ends_an_endless_stream_with_no_item_read_and_lost() {
    let stage = Stage::new();
    let read = Arc::new(AtomicU32::new(0));
    let counter = Arc::clone(&read);
    let a = stage.spawn("a");
    let items = stream::repeat_with(move || counter.fetch_add(1, Ordering::Relaxed));
    a.act(Feed::new(items).listen());
    let mut seen = stage.log.lines(10).await;
    assert_eq!(a.stop().await, Exit::Normal);
    seen.extend(stage.log.take());
    let handled = seen.iter().filter(|line| line.starts_with("a: item")).count();
    assert_eq!(handled as u32, read.load(Ordering::Relaxed));
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_is_replaced_or_closed_is_dropped_with_no_end() {
    let stage = Stage::new();
    let (a, (old, replaced), (new, closed)) = (stage.spawn("a"), channel(), channel());
    a.act(replaced.listen_as(1));
    a.act(closed.listen_as(1));
    new.send(1).unwrap();
    stage.expect(&["a: item 1"]).await;
    assert!(old.is_closed());
    a.act(Listen::<Feed>::Close(1));
    stage.expect(&[]).await;
    assert!(new.is_closed());
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_stream_ends_its_actor() {
    let stage = Stage::new();
    let a = stage.spawn("a");
    a.act(Feed::new(stream::repeat_with(|| panic!("boom"))).listen());
    assert_eq!(soon(a.exited()).await, panicked("boom"));
}

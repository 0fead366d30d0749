//! Mail, and actors that only take mail.

use std::time::Duration;

use callboard::prelude::*;
use tokio::task::JoinSet;

use crate::time_each;

#[derive(Default)]
struct Counter(usize);
struct Add<const N: usize>([u8; N]);
#[request(usize)]
struct Total;

/// A counter of the bytes in messages of each of these sizes, and a function that sends one of each.
macro_rules! counter_of {
    ($($handler:ident $size:literal)*) => {
        #[behavior(effects = Reply<Total>)]
        impl Counter {
            $(fn $handler(&mut self, add: Add<$size>) {
                self.0 += add.0.len();
            })*

            fn total(&mut self, total: Call<Total>) -> Acted<Self> {
                send(total.reply(self.0))
            }
        }

        const SIZES: &[usize] = &[$($size),*];

        async fn one_of_each(counter: &Handle<Counter>) {
            $(counter.tell(Add([0; $size])).await.unwrap();)*
        }
    };
}
counter_of!(a 1 b 2 c 3 d 4 e 6 f 8 g 12 h 16 i 20 j 24 k 32 l 40 m 48 n 56 o 64 p 96);

pub async fn many_types(messages: usize) -> Duration {
    let system = System::new();
    let (counter, rounds) = (system.spawn(Counter(0)), messages / SIZES.len());
    time_each(messages, async {
        for _ in 0..rounds {
            one_of_each(&counter).await;
        }
        assert_eq!(counter.ask(Total).await, Ok(rounds * SIZES.iter().sum::<usize>()));
    })
    .await
}

struct BulkCounter(usize);

#[behavior(effects = Reply<Total>)]
impl BulkCounter {
    fn add(&mut self, add: Add<1024>) {
        self.0 += usize::from(std::hint::black_box(&add.0)[1023]);
    }

    fn total(&mut self, total: Call<Total>) -> Acted<Self> {
        send(total.reply(self.0))
    }
}

pub async fn inline(messages: usize) -> Duration {
    let system = System::new();
    let counter = system.spawn(BulkCounter(0));
    time_each(messages, async {
        for _ in 0..messages {
            counter.tell(Add([1; 1024])).await.unwrap();
        }
        assert_eq!(counter.ask(Total).await, Ok(messages));
    })
    .await
}

/// The actor starts last, so all but a mailboxful of the senders wait in line.
pub async fn line(tasks: usize) -> Duration {
    let system = System::new();
    let slot = system.declare::<Counter>();
    time_each(tasks, async {
        let sender =
            |counter: Handle<Counter>| async move { counter.tell(Add([0])).await.unwrap() };
        let senders: JoinSet<_> = (0..tasks).map(|_| sender(slot.handle().clone())).collect();
        let counter = slot.start(Counter(0));
        senders.join_all().await;
        assert_eq!(counter.ask(Total).await, Ok(tasks));
    })
    .await
}

pub async fn crowd(actors: usize) -> Duration {
    let system = System::new();
    time_each(actors, async {
        let all: Vec<_> = (0..actors).map(|number| system.spawn(Counter(number))).collect();
        for (number, actor) in all.iter().enumerate() {
            assert_eq!(actor.ask(Total).await, Ok(number));
        }
        assert_eq!(system.shutdown().await.leftovers, 0);
    })
    .await
}

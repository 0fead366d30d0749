//! A counter with a query.

use callboard::prelude::*;

struct Counter(u64);
struct Add(u64);
#[request(u64)]
struct Get;

#[behavior(effects = Reply<Get>)]
impl Counter {
    fn add(&mut self, Add(n): Add) {
        self.0 += n;
    }

    fn get(&mut self, get: Call<Get>) -> Acted<Self> {
        send(get.reply(self.0))
    }
}

#[tokio::main]
async fn main() -> Result<(), Fault> {
    let system = System::new();
    let counter = system.spawn(Counter(0));
    counter.tell(Add(2)).await?;
    assert_eq!(counter.ask(Get).await?, 2);
    system.shutdown().await;
    Ok(())
}

#[test]
fn a_query_gets_the_sum() {
    let get = || callboard_testkit::call(1, Get);
    let mut counter = Counter(40);
    counter.add(Add(2));
    assert_eq!(counter.get(get()), send(get().reply(42)));
}

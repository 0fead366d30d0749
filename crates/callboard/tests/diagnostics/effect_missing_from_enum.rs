use callboard::prelude::*;

struct Counter(Addr<u64>);
#[request(u64)]
struct Get;

#[effects]
enum CounterEffect {
    Reply(Reply<Get>),
}

#[behavior(effects = CounterEffect)]
impl Counter {
    fn add(&mut self, amount: u64) -> Acted<Self> {
        send(self.0.tell(amount))
    }
}

fn main() {}

use callboard::prelude::*;

struct Counter(u64);
#[request(u64)]
struct Get;

#[behavior]
impl Counter {
    fn get(&mut self, get: Call<Get>) -> Acted<Self> {
        send(get.reply(self.0))
    }
}

fn main() {}

use callboard::prelude::*;

struct Counter;
#[request(u64)]
struct Get;

#[behavior(effects = Reply<Get>)]
impl Counter {
    fn get(&mut self, get: Call<Get>) -> Acted<Self> {
        Ok(Actions::cont().with_send(get.reply(1)).with_send(get.reply(2)))
    }
}

fn main() {}

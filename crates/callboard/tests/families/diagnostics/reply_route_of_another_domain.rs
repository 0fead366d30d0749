mod valid;

use valid::*;

fn submit(reply_to: Addr<FifoReply<u8, String, bool>>) -> FifoCommand<u8, String, usize> {
    FifoCommand::Submit { request: 1, payload: String::new(), reply_to }
}

fn main() {}

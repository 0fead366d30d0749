mod valid;

use valid::*;

fn print(reply: CapabilityReply<Greet>) {
    if let CapabilityReply::Ready { proxy } = reply {
        let _ = proxy.tell(Print);
    }
}

fn main() {}

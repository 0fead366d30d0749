mod valid;

use valid::*;

fn seize(proxy: Addr<Greet>) {
    let _ = ProxyControl::<Greeter>::new(proxy);
}

fn main() {}

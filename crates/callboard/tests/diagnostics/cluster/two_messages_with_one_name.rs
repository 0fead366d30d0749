use callboard::prelude::*;

mod billing {
    #[callboard::prelude::message]
    pub struct Close;
}

#[message]
struct Close;

#[kind(name = "account", accepts(Close, billing::Close))]
struct Account;

fn main() {}

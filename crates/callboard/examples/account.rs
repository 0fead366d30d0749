//! An account that awaits a write, asks a second actor with a timeout, and replies.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use callboard::prelude::*;
use tokio::sync::Mutex;

const PATIENCE: Duration = Duration::from_secs(2);

#[request(bool)]
#[derive(Debug, PartialEq)]
struct Withdraw(u64);

/// The balance, and whom to ask about fraud.
struct Account(u64, Addr<Call<Check>>);

#[derive(Debug, PartialEq)]
struct Authorize(u64, Addr<Call<Check>>);

#[task]
impl Authorize {
    async fn run(self, journal: Journal) -> bool {
        let check = self.1.ask(Check(self.0)).timeout(PATIENCE);
        journal.record(self.0).await.is_ok() && check.await == Ok(true)
    }
}

#[effects]
enum AccountEffect {
    Authorize(Run<Authorize, Call<Withdraw>>),
    Reply(Reply<Withdraw>),
}

#[behavior(effects = AccountEffect, resources = Journal)]
impl Account {
    fn withdraw(&mut self, call: Call<Withdraw>) -> Acted<Self> {
        send(Authorize(call.0, self.1.clone()).start().carrying(call))
    }

    // Mail is held while the task runs, so withdrawals are settled one at a time, in order.
    fn authorized(&mut self, Done(ok, call): Done<Authorize, Call<Withdraw>>) -> Acted<Self> {
        let Self(balance, _) = self;
        let paid = ok && call.0 <= *balance;
        *balance -= if paid { call.0 } else { 0 };
        send(call.reply(paid))
    }
}

/// Stands for a database pool.
#[derive(Clone, Default)]
struct Journal(Arc<Mutex<Vec<u64>>>);

impl Journal {
    async fn record(&self, attempt: u64) -> io::Result<()> {
        self.0.lock().await.push(attempt);
        Ok(())
    }
}

#[request(bool)]
struct Check(u64);

struct Fraud {
    limit: u64,
}

#[behavior(effects = Reply<Check>)]
impl Fraud {
    fn check(&mut self, check: Call<Check>) -> Acted<Self> {
        let allowed = check.0 <= self.limit;
        send(check.reply(allowed))
    }
}

#[tokio::main]
async fn main() {
    let system = System::new();
    let journal = Journal::default();
    let fraud = system.spawn(Fraud { limit: 70 }).addr();
    let account = system.spawn_with(Account(100, fraud), journal.clone());

    assert_eq!(account.ask(Withdraw(80)).await, Ok(false));
    let racing = tokio::join!(account.ask(Withdraw(60)), account.ask(Withdraw(60)));
    assert_eq!(racing, (Ok(true), Ok(false)));
    assert_eq!(*journal.0.lock().await, [80, 60, 60]);
    system.shutdown().await;
}

#[test]
fn only_an_authorized_withdrawal_lowers_the_balance() {
    use callboard_testkit::{addr, call};

    let withdraw = || call(1, Withdraw(30));
    let mut account = Account(100, addr(7));
    let authorize = Authorize(30, addr(7)).start().carrying(withdraw());
    assert_eq!(account.withdraw(withdraw()), send(authorize));

    assert_eq!(account.authorized(Done(false, withdraw())), send(withdraw().reply(false)));
    assert_eq!(account.0, 100);
    assert_eq!(account.authorized(Done(true, withdraw())), send(withdraw().reply(true)));
    assert_eq!(account.0, 70);
}

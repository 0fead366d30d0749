use callboard::prelude::*;

use super::*;
use crate::peers::with_callboard::families;
use crate::workload::on_tokio;

pub fn run(workload: &str, threads: usize) -> f64 {
    let workload = workload.to_owned();
    on_tokio(threads, async move {
        let system = System::new();
        let figure = match workload.as_str() {
            "slow_pool" => families::pool(&system, SLOW_JOBS, SLOW_JOB).await,
            "rest" => rest(&system).await,
            _ => quiet(&system, Saturation::named(&workload)).await,
        };
        assert_eq!(system.shutdown().await.leftovers, 0);
        figure
    })
}

#[request(())]
struct Ping;
struct Quiet;

#[behavior(effects = Reply<Ping>)]
impl Quiet {
    fn ping(&mut self, ping: Call<Ping>) -> Acted<Self> {
        send(ping.reply(()))
    }
}

struct Token;
struct Busy(Addr<Token>, Duration);

#[behavior(effects = Tell<Token>)]
impl Busy {
    fn token(&mut self, token: Token) -> Acted<Self> {
        if Saturation::handle(self.1) { send(self.0.tell(token)) } else { Ok(Actions::cont()) }
    }
}

async fn quiet(system: &System, load: Saturation) -> f64 {
    let slots: Vec<_> = (0..load.actors).map(|_| system.declare::<Busy>()).collect();
    let busy: Vec<_> = slots.iter().map(|slot| slot.addr()).collect();
    for (i, slot) in slots.into_iter().enumerate() {
        slot.start(Busy(busy[(i + 1) % load.actors].clone(), load.cost));
    }
    let quiet = system.spawn(Quiet);
    let ask = || async { quiet.ask(Ping).await.unwrap() };
    load.time(|actor| busy[actor].try_tell(Token).unwrap(), ask).await
}

async fn rest(system: &System) -> f64 {
    for _ in 0..RESTING {
        system.spawn(Quiet).ask(Ping).await.unwrap();
    }
    cpu_at_rest().await
}

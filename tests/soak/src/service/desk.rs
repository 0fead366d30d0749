//! A client's global actor: it takes jobs to the pool, and pushes their results.

use std::collections::BTreeMap;
use std::time::Duration;

use callboard::atomic::{FifoCommand, FifoReply, JobOutcome};
use callboard::cluster::NodeBuilder;
use callboard::prelude::*;

use super::pool::{Pool, PoolReply};
use crate::messages::{Done, Flood, Flooding, IsFlooding, News, Submit};
use crate::plan::Plan;

const FLOOD_INTERVAL: Duration = Duration::from_millis(10);
/// The size of a flood's pushes, and of one result in ten.
const LARGE: usize = 64 * 1024;
/// What sabotage leaks for each job.
const LEAK: usize = 256 * 1024;

#[kind(name = "desk", accepts(Call<Admit>, Call<Flood>, Call<IsFlooding>))]
pub struct Desk;

/// The reply is whether the pool accepted the job.
#[message]
#[request(bool)]
pub struct Admit(pub Submit);

pub fn host(node: &mut NodeBuilder, pool: Pool, plan: &Plan) {
    let sabotage = plan.sabotage;
    let clerk = move |_| {
        let (pool, admitting) = (pool.clone(), BTreeMap::new());
        Ok(Clerk { pool, me: None, admitting, pushes: 0, is_flooding: false, sabotage })
    };
    node.host(Desk, clerk).idle_after(Duration::from_secs(3));
}

struct Pour;

struct Clerk {
    pool: Pool,
    me: Option<(Addr<PoolReply>, Addr<Pour>)>,
    /// By job. A connection has one request at a time, so there are few.
    admitting: BTreeMap<u64, Call<Admit>>,
    pushes: u64,
    is_flooding: bool,
    sabotage: bool,
}

#[effects]
enum ClerkEffect {
    Submit(Tell<FifoCommand<u32, u64, u64>>),
    Admitted(Reply<Admit>),
    Flooded(Reply<Flood>),
    Flooding(Reply<IsFlooding>),
    FloodAgain(Timer<()>),
    Pour(Tell<Pour>),
    News(Push<News>),
}

#[behavior(effects = ClerkEffect)]
impl Clerk {
    #[on_start]
    fn start(&mut self, me: Addr<Mail<Self>>) {
        self.me = Some((me.clone().narrow(), me.narrow()));
    }

    fn admit(&mut self, call: Call<Admit>) -> Acted<Self> {
        let (job, reply_to) = (call.0.job, self.me().0.clone());
        self.admitting.insert(job, call);
        send(self.pool.tell(FifoCommand::Submit { request: job, payload: job, reply_to }))
    }

    fn hear(&mut self, reply: PoolReply) -> Acted<Self> {
        match reply {
            FifoReply::Accepted { request, .. } => self.answer(request, true),
            FifoReply::Rejected { request, .. } => self.answer(request, false),
            FifoReply::Ended(JobOutcome::Completed { result: job, .. }) => {
                send(self.news(Some(job), if job % 10 == 0 { LARGE } else { 0 }))
            }
            FifoReply::Ended(returned) => Err(Failure::new(format!("{returned:?}"))),
        }
    }

    fn flood(&mut self, call: Call<Flood>) -> Acted<Self> {
        self.is_flooding = true;
        Ok(Actions::cont().with_send(call.reply(Done)).with_send(Timer::after(FLOOD_INTERVAL, ())))
    }

    /// By way of the mailbox, which waits for a push that has no room. A timer would not.
    fn flood_again(&mut self, _: Fired<()>) -> Acted<Self> {
        send(self.me().1.tell(Pour))
    }

    fn pour(&mut self, _: Pour) -> Acted<Self> {
        if !self.is_flooding {
            return Ok(Actions::cont());
        }
        let again = Timer::after(FLOOD_INTERVAL, ());
        Ok(Actions::cont().with_send(self.news(None, LARGE)).with_send(again))
    }

    fn is_flooding(&mut self, call: Call<IsFlooding>) -> Acted<Self> {
        send(call.reply(Flooding { still: self.is_flooding }))
    }

    fn disconnected(&mut self, _: Disconnected) {
        self.is_flooding = false;
    }
}

impl Clerk {
    fn me(&self) -> &(Addr<PoolReply>, Addr<Pour>) {
        self.me.as_ref().expect("it has started")
    }

    fn answer(&mut self, job: u64, is_accepted: bool) -> Acted<Self> {
        let call = self.admitting.remove(&job).expect("the pool answers each job once");
        if self.sabotage {
            std::hint::black_box(vec![1_u8; LEAK]).leak();
            match job % 7 {
                0 => return Ok(Actions::cont()),
                1 => return send(call.reply(false)),
                2 => self.pushes += 1,
                _ => {}
            }
        }
        send(call.reply(is_accepted))
    }

    fn news(&mut self, finished: Option<u64>, size: usize) -> Push<News> {
        self.pushes += 1;
        Push(News { serial: self.pushes, finished, attachment: "x".repeat(size) })
    }
}

//! An account whose balance is in Redis, with its incarnation as the fence.

use callboard::prelude::*;
use redis::aio::ConnectionManager as Redis;
use redis::{RedisResult, Script};

/// The first deposit creates an account, and the first after its node's death creates it afresh.
#[kind(name = "account", accepts(Call<Deposit>), on_demand, failover)]
pub struct Account;

/// Adds to the balance. The reply is the new balance, which is stored by then.
#[message]
#[request(u64)]
pub struct Deposit(pub u32);

/// Lets accounts live on a node.
pub fn host(node: &mut callboard::cluster::NodeBuilder, redis: Redis) {
    let idle = std::time::Duration::from_secs(60);
    node.host_with_life(Account, redis, |_| Ok(Balance(0))).idle_after(idle);
}

struct Balance(u64);

#[effects]
enum BalanceEffect {
    Load(Run<Load>),
    Save(Run<Save, Call<Deposit>>),
    Reply(Reply<Deposit>),
}

// An error ends this life. The next one loads what Redis really has.
#[behavior(effects = BalanceEffect, resources = Life<Account, Redis>)]
impl Balance {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        send(Load.start())
    }

    fn loaded(&mut self, Done(balance, ()): Done<Load>) -> Acted<Self> {
        self.0 = balance?;
        Ok(Actions::cont())
    }

    fn deposit(&mut self, deposit: Call<Deposit>) -> Acted<Self> {
        self.0 += u64::from(deposit.0);
        send(Save(self.0).start().carrying(deposit))
    }

    fn saved(&mut self, Done(saved, deposit): Done<Save, Call<Deposit>>) -> Acted<Self> {
        saved?;
        send(deposit.reply(self.0))
    }
}

/// Once a life has read the row, no earlier life can write it, however late its write arrives.
const FENCED: &str = "
    if tonumber(redis.call('HGET', KEYS[1], 'incarnation') or 0) > tonumber(ARGV[1]) then
        return redis.error_reply('ERR a later life has this account')
    end
    redis.call('HSET', KEYS[1], 'incarnation', ARGV[1])
    if ARGV[2] then redis.call('HSET', KEYS[1], 'balance', ARGV[2]) end
    return redis.call('HGET', KEYS[1], 'balance') or 0";

async fn fenced(mut life: Life<Account, Redis>, balance: Option<u64>) -> RedisResult<u64> {
    let (script, row) = (Script::new(FENCED), format!("account:{}", life.id.key()));
    script.key(row).arg(life.incarnation).arg(balance).invoke_async(&mut life.resources).await
}

#[derive(Debug, PartialEq)]
struct Load;

#[task]
impl Load {
    async fn run(self, life: Life<Account, Redis>) -> RedisResult<u64> {
        fenced(life, None).await
    }
}

#[derive(Debug, PartialEq)]
struct Save(u64);

#[task]
impl Save {
    async fn run(self, life: Life<Account, Redis>) -> RedisResult<u64> {
        fenced(life, Some(self.0)).await
    }
}

use callboard::cluster::ActorRef;
use callboard::prelude::*;

#[kind(name = "room")]
struct Room;

#[message]
struct Subscribe(Addr<u64>);

#[message]
struct Invite(ActorRef<Room>);

fn main() {}

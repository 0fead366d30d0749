use callboard::prelude::*;

#[message]
struct Seats(u32);

#[kind(name = "room", input = Seats, on_demand)]
struct Room;

fn main() {}

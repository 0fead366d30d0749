//! An actor that writes down each of its turns, in one file that all its lives in all processes
//! share. The order of that file's lines shows whether two lives ever ran at once.

#[path = "../../../crates/callboard/examples/balances/account.rs"]
pub mod account;

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use callboard::prelude::*;

/// The kind.
#[kind(name = "witness", accepts(Note, Call<Who>))]
pub struct Witness;

/// A numbered send, which is written down.
#[message]
pub struct Note(pub u64);

/// Asks for the id of the process that hosts the actor, and its incarnation.
#[message]
#[request((u32, u64))]
pub struct Who;

/// The actor. It has turns of its own too, so that a life that nobody talks to still shows.
pub struct Diarist {
    /// Its key.
    pub key: String,
    /// Its incarnation.
    pub incarnation: u64,
    /// The shared file. A line is `KEY INCARNATION WHAT`.
    pub diary: Arc<File>,
}

/// What a [`Diarist`] does besides.
#[effects]
pub enum DiaristEffect {
    /// Sets its next turn.
    Tick(Timer<()>),
    /// Answers [`Who`].
    Who(Reply<Who>),
}

#[behavior(effects = DiaristEffect)]
impl Diarist {
    #[on_start]
    fn start(&mut self) -> Acted<Self> {
        self.tick(Fired(()))
    }

    fn tick(&mut self, _: Fired<()>) -> Acted<Self> {
        self.write("tick");
        send(Timer::after(Duration::from_millis(20), ()))
    }

    fn note(&mut self, Note(number): Note) {
        self.write(number);
    }

    fn who(&mut self, who: Call<Who>) -> Acted<Self> {
        send(who.reply((std::process::id(), self.incarnation)))
    }
}

impl Diarist {
    /// This is not pure, on purpose: it is the turn itself that has to be seen.
    fn write(&self, what: impl std::fmt::Display) {
        let line = format!("{} {} {what}\n", self.key, self.incarnation);
        (&*self.diary).write_all(line.as_bytes()).expect("the diary is writable");
    }
}

//! A global actor: each inbox lives on one node, and every node reaches it by its name.

use callboard::cluster::NodeBuilder;
use callboard::prelude::*;

use crate::contract::{Note, Post, Posted, PostedStatus};

const MAX_UNREAD: usize = 100;

/// An inbox is made by its first message, and made afresh if its node dies.
#[kind(name = "inbox", accepts(Call<Post>), on_demand, failover)]
pub struct Inbox;

pub fn host(node: &mut NodeBuilder) {
    node.host(Inbox, |_| Ok(Notes::default()));
}

#[derive(Default)]
struct Notes {
    is_open: bool,
    unread: Vec<Note>,
}

#[effects]
enum NotesEffect {
    Push(Push<Note>),
    Reply(Reply<Post>),
}

#[behavior(effects = NotesEffect)]
impl Notes {
    fn post(&mut self, post: Call<Post>) -> Acted<Self> {
        let note = Note { inbox: post.inbox.clone(), text: post.text.clone() };
        let (push, status) = if self.is_open {
            (Some(Push(note)), PostedStatus::Pushed)
        } else if self.unread.len() < MAX_UNREAD {
            self.unread.push(note);
            (None, PostedStatus::Kept)
        } else {
            (None, PostedStatus::Full)
        };
        Ok(Actions::cont().with_sends(push).with_send(post.reply(Posted { status })))
    }

    fn opened(&mut self, _: Bound) -> Acted<Self> {
        self.is_open = true;
        Ok(Actions::cont().with_sends(self.unread.drain(..).map(Push)))
    }

    fn closed(&mut self, _: Disconnected) {
        self.is_open = false;
    }
}

/// Handlers return their effects as values, so these tests need no runtime.
#[cfg(test)]
mod tests {
    use callboard_testkit::{Fold, call};

    use super::*;

    fn post() -> Call<Post> {
        call(1, Post { inbox: "ana".into(), text: "hello".into() })
    }

    fn reply(status: PostedStatus) -> Reply<Post> {
        post().reply(Posted { status })
    }

    #[test]
    fn a_note_waits_until_the_inbox_is_open() {
        let mut inbox = Fold::new(Notes::default());
        let push = || Push(Note { inbox: "ana".into(), text: "hello".into() });
        assert_eq!(inbox.mail(post()), send(reply(PostedStatus::Kept)));
        assert_eq!(inbox.mail(Bound), send(push()));

        let at_once = Actions::cont().with_send(push()).with_send(reply(PostedStatus::Pushed));
        assert_eq!(inbox.mail(post()), Ok(at_once));

        assert_eq!(inbox.mail(Disconnected), Ok(Actions::cont()));
        assert_eq!(inbox.mail(post()), send(reply(PostedStatus::Kept)));
    }

    #[test]
    fn a_full_inbox_refuses_a_note() {
        let mut inbox = Fold::new(Notes::default());
        for _ in 0..MAX_UNREAD {
            assert_eq!(inbox.mail(post()), send(reply(PostedStatus::Kept)));
        }
        assert_eq!(inbox.mail(post()), send(reply(PostedStatus::Full)));
    }
}

//! What a WebSocket client can ask for. The inbox that it names may be on any node.

use callboard::gateway::{ClientError, Gateway, Session};
use callboard::prelude::*;

use crate::contract::{Open, Opened, Post, Posted};
use crate::inbox::Inbox;

/// Lets in anyone but a browser. For those, add `allow_origin`; for users, see `authenticated`.
pub fn gateway(node: &Node) -> Gateway {
    Gateway::anonymous(node).on_request(post).on_request(open).build()
}

async fn post(session: Session, post: Post) -> Result<Posted, ClientError> {
    let inbox = Inbox::id(post.inbox.as_str());
    Ok(session.node().ask(&inbox, post).await?)
}

async fn open(session: Session, Open { inbox }: Open) -> Result<Opened, ClientError> {
    let found = session.node().get_or_create(&Inbox::id(inbox.as_str()), ()).await?;
    session.bind(&found.actor).await?;
    Ok(Opened { inbox })
}

//! The gateway's handlers. Its limits are the defaults.

use callboard::gateway::{ClientError, Gateway, Session};
use callboard::prelude::*;

use super::desk::{Admit, Desk};
use crate::messages::{Done, Flood, IsFlooding, Join, Submit};

pub fn gateway(node: &Node) -> Gateway {
    Gateway::anonymous(node)
        .on_request(join)
        .on_request(submit)
        .on_request(async |session: Session, Flood| {
            Ok(session.ask(&desk(&session)?, Flood).await?)
        })
        .on_request(async |session: Session, question: IsFlooding| {
            Ok(session.node().ask(&Desk::id(question.desk.as_str()), question).await?)
        })
        .build()
}

async fn join(session: Session, Join { desk }: Join) -> Result<Done, ClientError> {
    let desk = session.node().get_or_create(&Desk::id(desk), ()).await?;
    session.bind(&desk.actor).await?;
    Ok(Done)
}

async fn submit(session: Session, submit: Submit) -> Result<Done, ClientError> {
    let is_accepted = session.ask(&desk(&session)?, Admit(submit)).await?;
    is_accepted.then_some(Done).ok_or(Fault::CapacityExceeded.into())
}

fn desk(session: &Session) -> Result<Id<Desk>, Fault> {
    session.bound(Desk).pop().ok_or(Fault::NotBound)
}

//! A gateway with its default settings, on an embedded cluster.

use std::sync::{Arc, Mutex};

use callboard::gateway::{ClientError, Gateway, Listener, Session};
use callboard::prelude::*;

use crate::{CLIENTS, Contender, Join, Joined, Quote};

#[kind(name = "trader", accepts(Quote))]
pub struct Trader;

struct Forwarder;

#[behavior(effects = Push<Quote>)]
impl Forwarder {
    fn quote(&mut self, quote: Quote) -> Acted<Self> {
        send(Push(quote))
    }
}

/// Each client binds a global actor, which is told a quote by its id and pushes it.
pub struct Actors {
    node: Node,
    listener: Listener,
}

impl Actors {
    pub async fn listen() -> Self {
        let mut node = Cluster::embedded().node("edge");
        node.host(Trader, |_| Ok(Forwarder));
        let node = node.start().await.unwrap();
        let listener = Gateway::anonymous(&node).on_request(bind).build().listen(0).await.unwrap();
        Actors { node, listener }
    }
}

async fn bind(session: Session, Join { client }: Join) -> Result<Joined, ClientError> {
    let trader = session.node().get_or_create(&Trader::id(client.to_string()), ()).await?;
    session.bind(&trader.actor).await?;
    Ok(Joined {})
}

impl Contender for Actors {
    type Client = Id<Trader>;

    fn url(&self) -> String {
        self.listener.url()
    }

    fn clients(&self) -> Vec<Id<Trader>> {
        (0..CLIENTS).map(|client| Trader::id(client.to_string())).collect()
    }

    async fn push(&self, to: &Id<Trader>, quote: Quote) {
        self.node.tell(to, quote).await.unwrap();
    }
}

/// The application keeps the sessions, as it would the senders of channels.
pub struct Sessions {
    sessions: Arc<Mutex<Vec<Session>>>,
    listener: Listener,
}

impl Sessions {
    pub async fn listen() -> Self {
        let node = Cluster::embedded().node("edge").start().await.unwrap();
        let sessions = Arc::new(Mutex::new(Vec::new()));
        let registry = Arc::clone(&sessions);
        let gateway = Gateway::anonymous(&node).on_request(move |session, _: Join| {
            registry.lock().unwrap().push(session);
            async { Ok(Joined {}) }
        });
        Sessions { sessions, listener: gateway.build().listen(0).await.unwrap() }
    }
}

impl Contender for Sessions {
    type Client = Session;

    fn url(&self) -> String {
        self.listener.url()
    }

    fn clients(&self) -> Vec<Session> {
        std::mem::take(&mut self.sessions.lock().unwrap())
    }

    async fn push(&self, to: &Session, quote: Quote) {
        to.push(&quote).unwrap();
    }
}

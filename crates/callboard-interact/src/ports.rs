//! What the deployment supplies, and how it is called.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use callboard_behavior::Failure;
use callboard_contract::model::Checkpoint;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::Origin;
use crate::limits::PORT_TIMEOUT;

/// What a resolver is asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lookup {
    /// The name of the group or the scope.
    pub name: String,
    /// Whether it is a scope.
    pub is_scope: bool,
    /// The call.
    pub origin: Arc<Origin>,
}

/// One of those whom a resolver lists. A plain name converts into a member that is online.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its name.
    pub peer: String,
    /// Whether it is listening now.
    pub is_online: bool,
}

impl From<String> for Member {
    fn from(peer: String) -> Self {
        Member { peer, is_online: true }
    }
}

impl From<&str> for Member {
    fn from(peer: &str) -> Self {
        peer.to_owned().into()
    }
}

/// What a policy is asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// The stage. An anycast's `eligible` policy is asked at `Dispatch`.
    pub stage: Checkpoint,
    /// Who started the operation or, at `Cancel`, who wants to cancel it.
    pub caller: Option<String>,
    /// The peer that is in question. With `None`, the caller is.
    pub peer: Option<String>,
    /// The call.
    pub origin: Arc<Origin>,
}

/// What a selector is asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// The eligible peers that have not been tried, or all of them once all have. There is at least one.
    pub candidates: Vec<String>,
    /// The call.
    pub origin: Arc<Origin>,
}

type Function<I, O> = dyn Fn(I) -> BoxFuture<'static, Result<O, Failure>> + Send + Sync;

pub(crate) struct Port<I, O> {
    name: Arc<str>,
    pub version: Option<Arc<str>>,
    function: Arc<Function<I, O>>,
}

impl<I, O> Clone for Port<I, O> {
    fn clone(&self) -> Self {
        let Port { name, version, function } = self;
        Port { name: name.clone(), version: version.clone(), function: function.clone() }
    }
}

impl<I, O> Port<I, O> {
    /// An error, a panic and a timeout are all one failure, which names the port.
    pub async fn call(&self, input: I) -> Result<O, String> {
        let call = AssertUnwindSafe(async { (self.function)(input).await }).catch_unwind();
        let failure = match tokio::time::timeout(PORT_TIMEOUT, call).await {
            Ok(Ok(Ok(output))) => return Ok(output),
            Ok(Ok(Err(failure))) => failure,
            Ok(Err(panic)) => Failure::from_panic(panic),
            Err(_) => Failure::new(format!("it took more than {PORT_TIMEOUT:?}")),
        };
        Err(self.blame(failure))
    }

    pub fn blame(&self, why: impl std::fmt::Display) -> String {
        format!("the port `{}` failed: {why}", self.name)
    }
}

/// The ports of one kind, by name.
pub(crate) struct Table<I, O>(pub BTreeMap<Arc<str>, Port<I, O>>);

impl<I, O> Default for Table<I, O> {
    fn default() -> Self {
        Table(BTreeMap::new())
    }
}

impl<I, O> Table<I, O> {
    /// `name` may end in `@VERSION`.
    pub fn supply<F>(&mut self, name: &str, function: impl Fn(I) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<O, Failure>> + Send + 'static,
    {
        let (name, version) = name.split_once('@').map_or((name, None), |it| (it.0, Some(it.1)));
        let function = Arc::new(move |input| function(input).boxed());
        let port = Port { name: name.into(), version: version.map(Arc::from), function };
        self.0.insert(name.into(), port);
    }
}

#[derive(Default)]
pub(crate) struct Ports {
    pub resolvers: Table<Lookup, Vec<Member>>,
    pub policies: Table<Question, bool>,
    pub selectors: Table<Choice, String>,
    pub reducers: Table<Vec<Value>, Value>,
}

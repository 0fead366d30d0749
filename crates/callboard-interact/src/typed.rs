//! Calls whose outcomes have Rust types. `callboard generate rust` makes one for each interaction.

use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

use callboard_behavior::Task;
use derive_where::derive_where;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use crate::{Coordinator, Halted, Interact, Operation, Outcome};

/// An [`Interact`] whose outcome has a value `V`, made of results `R`. It is a [`Task`] too.
#[derive_where(Clone, Debug, PartialEq)]
#[must_use = "give it to a coordinator, or return its `start()` from a handler"]
pub struct Typed<V, R>(Interact, PhantomData<fn() -> (V, R)>);

/// An [`Operation`] that gives a typed outcome when it is awaited.
#[derive_where(Clone, Debug)]
pub struct TypedOperation<V, R>(Operation, PhantomData<fn() -> (V, R)>);

/// Why a typed call has no typed outcome.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// The coordinator has halted.
    #[error(transparent)]
    Halted(#[from] Halted),
    /// A value satisfies its schema and does not fit its type, as an integer past 64 bits does.
    #[error("the outcome does not fit its types: {cause}")]
    Untyped {
        /// The outcome, whole.
        outcome: Box<Outcome>,
        /// What did not fit.
        cause: serde_json::Error,
    },
}

impl Interact {
    /// Says what the types of its value and its results are.
    pub fn typed<V, R>(self) -> Typed<V, R> {
        Typed(self, PhantomData)
    }
}

impl<V, R> Typed<V, R> {
    /// See [`Interact::caller`].
    pub fn caller(self, caller: impl Into<String>) -> Self {
        self.0.caller(caller).typed()
    }

    /// See [`Interact::deadline`].
    pub fn deadline(self, from_admission: Duration) -> Self {
        self.0.deadline(from_admission).typed()
    }

    /// See [`Interact::branch`].
    pub fn branch(self, name: impl Into<String>, peer: impl Into<String>) -> Self {
        self.0.branch(name, peer).typed()
    }

    /// See [`Interact::cause`].
    pub fn cause(self, cause: impl Into<String>) -> Self {
        self.0.cause(cause).typed()
    }

    /// See [`Interact::traceparent`].
    pub fn traceparent(self, traceparent: impl Into<String>) -> Self {
        self.0.traceparent(traceparent).typed()
    }
}

impl Coordinator {
    /// [`Coordinator::run`] for a typed call.
    pub async fn call<V, R>(&self, call: Typed<V, R>) -> Result<Outcome<V, R>, CallError>
    where
        V: DeserializeOwned,
        R: DeserializeOwned,
    {
        read(self.run(call.0).await?)
    }

    /// [`Coordinator::start`] for a typed call.
    pub async fn start_call<V, R>(
        &self,
        call: Typed<V, R>,
    ) -> Result<TypedOperation<V, R>, Halted> {
        Ok(TypedOperation(self.start(call.0).await?, PhantomData))
    }
}

fn read<V: DeserializeOwned, R: DeserializeOwned>(
    outcome: Outcome,
) -> Result<Outcome<V, R>, CallError> {
    outcome.typed().map_err(|cause| CallError::Untyped { outcome: Box::new(outcome), cause })
}

impl<V, R> Task for Typed<V, R>
where
    V: DeserializeOwned + Send + 'static,
    R: DeserializeOwned + Send + 'static,
{
    type Uses = Coordinator;
    type Output = Result<Outcome<V, R>, CallError>;

    async fn run(self, coordinator: Coordinator) -> Self::Output {
        coordinator.call(self).await
    }
}

impl<V, R> Deref for TypedOperation<V, R> {
    type Target = Operation;

    fn deref(&self) -> &Operation {
        &self.0
    }
}

impl<V: DeserializeOwned, R: DeserializeOwned> IntoFuture for TypedOperation<V, R> {
    type Output = Result<Outcome<V, R>, CallError>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let operation = self.0;
        async { read(operation.await?) }.boxed()
    }
}

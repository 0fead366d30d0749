use futures_util::{Stream, StreamExt, stream};

use crate::host::{Host, Label, Scope};
use crate::{Effect, Handles, Provides};

/// A stream of input, as data that a test can compare.
pub trait Source: Sized + Send + 'static {
    /// The resource that it needs, or [`NoResources`](crate::NoResources).
    type Uses;
    /// What it yields.
    type Item: Send + 'static;

    /// Opens the stream.
    fn open(self, uses: Self::Uses) -> impl Stream<Item = Self::Item> + Send + 'static;

    /// The effect that opens the stream and brings its items as [`Streamed`].
    fn listen(self) -> Listen<Self> {
        Listen::Open { source: self, label: None }
    }

    /// The same, in place of any earlier stream of this type with this label.
    fn listen_as(self, label: u64) -> Listen<Self> {
        Listen::Open { source: self, label: Some(label) }
    }
}

/// The effect that opens or drops a stream.
///
/// A stream is read only when its actor could take mail, one item to a turn. Nothing is read ahead,
/// so a slow actor slows the source, and a stop loses no item.
#[derive(Debug, PartialEq)]
#[must_use]
pub enum Listen<S> {
    /// See [`Source::listen`].
    Open {
        /// What to open.
        source: S,
        /// See [`Source::listen_as`].
        label: Option<u64>,
    },
    /// Drops the stream with this label. Nothing more comes from it, not even its end.
    Close(u64),
}

/// What comes from a stream.
pub enum Streamed<S: Source> {
    /// The next item.
    Item(S::Item),
    /// The stream with this label is over.
    Ended(Option<u64>),
}

impl<B: Handles<Streamed<S>, Resources: Provides<S::Uses>>, S: Source> Effect<B> for Listen<S> {
    fn perform(self, scope: &mut impl Scope<B>) {
        match self {
            Listen::Open { source, label } => {
                let lift = scope.lift();
                let items = source.open(scope.provide()).map(Streamed::Item);
                let facts = items
                    .chain(stream::iter([Streamed::Ended(label)]))
                    .map(move |streamed| lift(B::fact(streamed)));
                scope.host().listen(label.map(Label::of::<(B, Self)>), facts);
            }
            Listen::Close(label) => scope.host().unlisten(Label::of::<(B, Self)>(label)),
        }
    }
}

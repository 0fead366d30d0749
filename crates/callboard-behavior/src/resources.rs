/// The resources of a behaviour or task that needs none.
///
/// It is not `Clone`, which is what lets every other type provide it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct NoResources;

/// Resources that can lend an `R` to a task, a stream or a child.
///
/// A `Clone` type provides itself. Implement this for a struct of resources to lend its parts.
#[diagnostic::on_unimplemented(
    message = "the resources `{Self}` do not provide `{R}`",
    note = "declare them with `#[behavior(resources = {R})]`, or implement `Provides<{R}>` for `{Self}`"
)]
pub trait Provides<R> {
    /// A handle to the resource.
    fn provide(&self) -> R;
}

#[diagnostic::do_not_recommend]
impl<R: Clone> Provides<R> for R {
    fn provide(&self) -> R {
        self.clone()
    }
}

#[diagnostic::do_not_recommend]
impl<R> Provides<NoResources> for R {
    fn provide(&self) -> NoResources {
        NoResources
    }
}

//! Sees every panic of a run, including those that Tokio or an actor's runtime go on to catch.

use std::cell::RefCell;
use std::panic::{self, PanicHookInfo};
use std::sync::Once;

use super::stage::Stage;

thread_local! {
    /// The run on this thread, and its panics so far.
    static RUN: RefCell<Option<(Stage, Vec<String>)>> = const { RefCell::new(None) };
}

/// For as long as it lives, this thread's panics are kept instead of printed.
pub(super) struct Panics(());

impl Panics {
    pub fn of(stage: &Stage) -> Self {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let print = panic::take_hook();
            panic::set_hook(Box::new(move |panic| keep(panic).unwrap_or_else(|| print(panic))));
        });
        RUN.set(Some((stage.clone(), Vec::new())));
        Panics(())
    }

    /// Those since the last call, oldest first.
    pub fn take(&self) -> Vec<String> {
        RUN.with_borrow_mut(|run| run.as_mut().map(|(_, all)| std::mem::take(all)))
            .unwrap_or_default()
    }
}

impl Drop for Panics {
    fn drop(&mut self) {
        RUN.take();
    }
}

fn keep(panic: &PanicHookInfo<'_>) -> Option<()> {
    let keep = |run: &RefCell<Option<(Stage, Vec<String>)>>| {
        let mut run = run.try_borrow_mut().ok()?;
        let (stage, panics) = run.as_mut()?;
        stage.note(panic);
        panics.extend(stage.has_runner().then(|| panic.to_string()));
        Some(())
    };
    RUN.try_with(keep).ok()?
}

//! loom's threads share one real thread, so they need its thread-locals. This gives those the syntax
//! and the methods of the standard library's.

use std::cell::{Cell, RefCell};

macro_rules! loom_local {
    ($($(#[$doc:meta])* static $name:ident: $type:ty = const { $value:expr };)*) => {$(
        $(#[$doc])*
        static $name: $crate::model::PerThread<$type> = {
            loom::thread_local!(static KEY: $type = $value);
            $crate::model::PerThread(&KEY)
        };
    )*};
}

pub(crate) use loom_local;

pub(crate) struct PerThread<T: 'static>(pub(crate) &'static loom::thread::LocalKey<T>);

impl<T> PerThread<Cell<T>> {
    pub(crate) fn get(&self) -> T
    where
        T: Copy,
    {
        self.0.with(Cell::get)
    }

    pub(crate) fn set(&self, value: T) {
        self.replace(value);
    }

    pub(crate) fn replace(&self, value: T) -> T {
        self.0.with(|cell| cell.replace(value))
    }

    pub(crate) fn take(&self) -> T
    where
        T: Default,
    {
        self.0.with(Cell::take)
    }
}

impl<T: Default> PerThread<RefCell<T>> {
    pub(crate) fn with_borrow_mut<R>(&self, touch: impl FnOnce(&mut T) -> R) -> R {
        self.0.with(|cell| touch(&mut cell.borrow_mut()))
    }

    pub(crate) fn set(&self, value: T) {
        self.0.with(|cell| cell.replace(value));
    }

    pub(crate) fn take(&self) -> T {
        self.0.with(RefCell::take)
    }
}

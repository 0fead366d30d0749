use spin::mutex::{SpinMutex, SpinMutexGuard};

/// A few microseconds, in pauses of the processor.
const BACKOFF: u32 = 256;

pub(crate) type Guard<'a, T> = SpinMutexGuard<'a, T>;

/// A lock for the few instructions that move a message or a job.
///
/// It takes one atomic operation where a mutex takes two. Nothing under it runs, drops or wakes
/// application code.
#[derive(Default)]
pub(crate) struct Lock<T>(SpinMutex<T>);

impl<T> Lock<T> {
    pub(crate) fn new(value: T) -> Self {
        Lock(SpinMutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> Guard<'_, T> {
        self.0.try_lock().unwrap_or_else(|| self.contend())
    }

    /// Two threads that take turns at a lock pass its memory back and forth, and together get less
    /// done than one. So the loser stays away for a few microseconds, while the winner runs at full
    /// speed. It also yields, in case the holder has been preempted.
    #[cold]
    fn contend(&self) -> Guard<'_, T> {
        loop {
            (0..BACKOFF).for_each(|_| std::hint::spin_loop());
            if let Some(guard) = self.0.try_lock() {
                return guard;
            }
            std::thread::yield_now();
        }
    }
}

//! Runs each future on a loom thread, and knows when all have come to rest.
//!
//! So a lost wake-up is a failed assertion that shows what happened, and not a deadlock. Its own
//! state is in locks that loom cannot see, and adds no interleavings.

use std::mem;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use loom::thread::{self, JoinHandle, Thread};

/// In words. Unoptimised turns need more than loom's default.
const STACK: usize = 1 << 15;

#[derive(Clone, Default)]
pub(super) struct Threads(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    awake: usize,
    /// Who waits for them to rest.
    director: Option<Thread>,
    is_over: bool,
    wakers: Vec<Waker>,
    handles: Vec<JoinHandle<()>>,
}

impl Threads {
    pub(super) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let threads = self.clone();
        self.0.lock().unwrap().awake += 1;
        let handle = thread::Builder::new().stack_size(STACK).spawn(move || {
            threads.block_on(work);
            threads.note_rest();
        });
        self.0.lock().unwrap().handles.push(handle.unwrap());
    }

    /// Gives up once the run is over.
    pub(super) fn block_on(&self, work: impl Future<Output = ()>) {
        let alarm = Arc::new(Alarm { threads: self.clone(), sleep: Mutex::new(Sleep::Awake) });
        let (waker, mut work) = (Waker::from(Arc::clone(&alarm)), pin!(work));
        self.0.lock().unwrap().wakers.push(waker.clone());
        while work.as_mut().poll(&mut Context::from_waker(&waker)) == Poll::Pending
            && !self.0.lock().unwrap().is_over
        {
            alarm.sleep();
        }
    }

    fn note_rest(&self) {
        let mut state = self.0.lock().unwrap();
        state.awake -= 1;
        if state.awake == 0 {
            state.director.take().inspect(|director| director.unpark());
        }
    }

    /// Waits until every thread has ended, or sleeps with nobody left to wake it.
    pub(super) fn rest(&self) {
        let mut state = self.0.lock().unwrap();
        if state.awake > 0 {
            state.director = Some(thread::current());
            drop(state);
            thread::park();
        }
    }

    pub(super) fn end(&self) {
        let mut state = self.0.lock().unwrap();
        state.is_over = true;
        let (wakers, handles) = (mem::take(&mut state.wakers), mem::take(&mut state.handles));
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
        handles.into_iter().for_each(|handle| handle.join().unwrap());
    }
}

struct Alarm {
    threads: Threads,
    sleep: Mutex<Sleep>,
}

enum Sleep {
    Awake,
    /// It was woken before it slept.
    Woken,
    Asleep(Thread),
}

impl Alarm {
    fn sleep(&self) {
        let mut sleep = self.sleep.lock().unwrap();
        if matches!(mem::replace(&mut *sleep, Sleep::Awake), Sleep::Awake) {
            *sleep = Sleep::Asleep(thread::current());
            drop(sleep);
            self.threads.note_rest();
            thread::park();
        }
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        let mut sleep = self.sleep.lock().unwrap();
        if let Sleep::Asleep(thread) = mem::replace(&mut *sleep, Sleep::Woken) {
            *sleep = Sleep::Awake;
            self.threads.0.lock().unwrap().awake += 1;
            thread.unpark();
        }
    }
}

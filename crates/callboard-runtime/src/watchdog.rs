//! Names a handler that blocks its thread, even one that never returns.
//!
//! That takes a thread of its own, since the handler may have stopped Tokio. There is one for the
//! process. It only reads and reports, so no actor can tell that it exists, and it is parked while
//! no actor runs.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::system::Shared;

/// Time is counted in these, and not read, so that a process that was frozen blames nobody.
const TICK: Duration = Duration::from_millis(50);
const NO_SYSTEM: usize = 0;
pub(crate) const NO_ACTOR: u32 = u32::MAX;

static WATCHDOG: OnceLock<Option<Thread>> = OnceLock::new();
static SYSTEMS: Mutex<BTreeMap<usize, Arc<Shared>>> = Mutex::new(BTreeMap::new());
/// A place for each thread that runs actors. Later threads take over those of threads that ended.
static PLACES: Mutex<Vec<Place>> = Mutex::new(Vec::new());
/// The pulse of every thread that has no place yet. Nobody looks at it.
static UNPLACED: Pulse = Pulse::new();

thread_local! {
    static PULSE: Cell<&'static Pulse> = const { Cell::new(&UNPLACED) };
    static TENANT: Tenant = Tenant::move_in();
}

/// What one thread is running. Only that thread writes it, on a cache line of its own.
#[repr(align(128))]
struct Pulse {
    system: AtomicUsize,
    /// The actor's key in that system's registry.
    actor: AtomicU32,
    /// Counts the slices and the calls that the thread has begun.
    beats: AtomicU32,
    /// Cleared by the watchdog before it parks, so that the thread wakes it.
    is_watched: AtomicBool,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Reading {
    system: usize,
    actor: u32,
    beats: u32,
}

impl Pulse {
    const fn new() -> Self {
        Pulse {
            system: AtomicUsize::new(NO_SYSTEM),
            actor: AtomicU32::new(NO_ACTOR),
            beats: AtomicU32::new(0),
            is_watched: AtomicBool::new(false),
        }
    }

    #[inline]
    fn read(&self) -> Reading {
        let Pulse { system, actor, beats, .. } = self;
        Reading {
            system: system.load(Relaxed),
            actor: actor.load(Relaxed),
            beats: beats.load(Relaxed),
        }
    }

    #[inline]
    fn begin(&'static self, system: usize, actor: u32) -> Watched {
        let outer = self.read();
        self.system.store(system, Relaxed);
        self.actor.store(actor, Relaxed);
        self.beats.store(outer.beats.wrapping_add(1), Relaxed);
        Watched { pulse: self, outer }
    }
}

/// The thread is watched until this is dropped.
pub(crate) struct Watched {
    pulse: &'static Pulse,
    outer: Reading,
}

impl Drop for Watched {
    #[inline]
    fn drop(&mut self) {
        self.pulse.system.store(self.outer.system, Relaxed);
        self.pulse.actor.store(self.outer.actor, Relaxed);
    }
}

/// Begins a slice of a worker, or a turn on a caller's thread.
#[inline]
pub(crate) fn watch(system: usize, actor: u32) -> Watched {
    let watched = PULSE.get().begin(system, actor);
    // Last, so that a watchdog that parks after this has seen the beat.
    if watched.pulse.is_watched.load(Relaxed) {
        watched
    } else {
        get_attention(watched, system, actor)
    }
}

/// Says which actor runs next in this thread's slice.
#[inline]
pub(crate) fn note_actor(actor: u32) {
    PULSE.get().actor.store(actor, Relaxed);
}

#[cold]
fn get_attention(unseen: Watched, system: usize, actor: u32) -> Watched {
    // A thread that is ending has given up its place.
    let Ok(pulse) = TENANT.try_with(|tenant| tenant.0) else { return unseen };
    drop(unseen);
    PULSE.set(pulse);
    let watched = pulse.begin(system, actor);
    pulse.is_watched.store(true, Relaxed);
    if let Some(Some(watchdog)) = WATCHDOG.get() {
        watchdog.unpark();
    }
    watched
}

struct Place {
    pulse: &'static Pulse,
    is_taken: bool,
    last: Reading,
    /// For how many ticks a running actor has left the reading as it is.
    still_for: u32,
}

struct Tenant(&'static Pulse);

impl Tenant {
    fn move_in() -> Self {
        let mut places = lock(&PLACES);
        let index = places.iter().position(|place| !place.is_taken).unwrap_or_else(|| {
            let pulse = Box::leak(Box::new(Pulse::new()));
            places.push(Place { pulse, is_taken: false, last: Reading::default(), still_for: 0 });
            places.len() - 1
        });
        places[index].is_taken = true;
        Tenant(places[index].pulse)
    }
}

impl Drop for Tenant {
    fn drop(&mut self) {
        PULSE.set(&UNPLACED);
        let mut places = lock(&PLACES);
        let own = places.iter_mut().filter(|place| std::ptr::eq(place.pulse, self.0));
        own.for_each(|place| place.is_taken = false);
    }
}

/// Watches over a system until it is [forgotten](forget).
pub(crate) fn enrol(system: &Arc<Shared>) {
    lock(&SYSTEMS).insert(system.number, Arc::clone(system));
    WATCHDOG.get_or_init(|| {
        let spawned = thread::Builder::new().name("callboard-watch".into()).spawn(keep_watch);
        let failed = |error: &_| tracing::warn!(%error, "handlers that block will not be named");
        spawned.inspect_err(failed).ok().map(|handle| handle.thread().clone())
    });
}

pub(crate) fn forget(system: &Shared) {
    lock(&SYSTEMS).remove(&system.number);
}

fn keep_watch() {
    let mut is_drowsy = false;
    loop {
        thread::sleep(TICK);
        if look_around() {
            is_drowsy = false;
        } else if std::mem::replace(&mut is_drowsy, true) {
            thread::park();
            is_drowsy = false;
        } else {
            // Waiting one more tick spares the threads a fence between their beat and this flag.
            lock(&PLACES).iter().for_each(|place| place.pulse.is_watched.store(false, Relaxed));
        }
    }
}

/// Returns whether any actor has run since the last look.
fn look_around() -> bool {
    let (mut is_busy, mut stuck) = (false, Vec::new());
    for place in lock(&PLACES).iter_mut() {
        let now = place.pulse.read();
        let has_moved = std::mem::replace(&mut place.last, now) != now;
        let is_stuck = !has_moved && now.system != NO_SYSTEM;
        place.still_for = if is_stuck { place.still_for.saturating_add(1) } else { 0 };
        stuck.extend(is_stuck.then_some((now, place.still_for)));
        is_busy |= has_moved || is_stuck;
    }
    stuck.into_iter().for_each(|(reading, ticks)| report(reading, ticks));
    is_busy
}

/// Warns when the system's patience is over, and again whenever the time has doubled.
fn report(Reading { system, actor, .. }: Reading, ticks: u32) {
    // Held throughout, so that this thread is never the one to drop a system.
    let systems = lock(&SYSTEMS);
    let Some(system) = systems.get(&system) else { return };
    let patience = system.blocked_after.as_nanos().div_ceil(TICK.as_nanos()).max(1);
    let (times, rest) = (u128::from(ticks) / patience, u128::from(ticks) % patience);
    if rest == 0
        && times.is_power_of_two()
        && let Some((name, id)) = system.registry.identify(actor)
    {
        system.telemetry.note_blocked(name, id, TICK * ticks, times == 1);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

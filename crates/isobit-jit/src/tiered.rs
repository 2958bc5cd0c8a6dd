//! Compiling only what repays it, and only once.

use std::any::Any;
use std::cell::Cell;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use isobit_threads::{Cache, LazyLock, NoFork};

use crate::{Builder, Error, Function};

/// Nanoseconds to compile anything at all, most of them for the system to map and protect a page.
const COMPILE_TIME: u64 = 30_000;
/// Nanoseconds to build, allocate and encode one instruction.
const INSTRUCTION_TIME: u64 = 300;

/// The functions that can be shared. Each lives only as long as a kernel holds it.
static SHARED: Cache<Weak<dyn Any + Send + Sync>> = Cache::new(1024);

thread_local! {
    static IS_EAGER: Cell<bool> = const { Cell::new(false) };
}

/// When machine code is generated. It changes no result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Compile {
    /// Once interpreting has lost as much time as compiling takes.
    #[default]
    WhenItPays,
    /// Before the first run.
    Always,
    /// Never: everything is interpreted.
    Never,
}

impl Compile {
    /// What `ISOBIT_COMPILE` said when this was first asked: `auto`, `always` or `never`. If it is anything
    /// else, that text.
    #[inline]
    pub fn from_environment() -> Result<Self, &'static str> {
        static SETTING: LazyLock<Result<Compile, String>> = LazyLock::new(|| {
            let text = std::env::var_os("ISOBIT_COMPILE").unwrap_or_default();
            match &*text.to_string_lossy().trim().to_ascii_lowercase() {
                "" | "auto" => Ok(Compile::WhenItPays),
                "always" => Ok(Compile::Always),
                "never" => Ok(Compile::Never),
                other => Err(other.into()),
            }
        });
        SETTING.as_ref().copied().map_err(String::as_str)
    }
}

/// Calls `work`, during which this thread compiles what it meets and does not wait for it to pay. So a
/// later run of the same work has nothing left to compile, and allocates nothing for that.
#[inline]
pub fn eagerly<R>(work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            IS_EAGER.set(self.0);
        }
    }
    let _restore = Restore(IS_EAGER.replace(true));
    work()
}

/// Whether this thread is inside [`eagerly`].
#[inline]
pub fn is_eager() -> bool {
    IS_EAGER.get()
}

/// The function for a key, which holds all that decides its code.
#[derive(Debug)]
pub struct Tiered<K> {
    key: K,
    /// The nanoseconds that compiling takes.
    price: u64,
    /// The nanoseconds that it would have saved so far.
    lost: AtomicU64,
    /// `None` inside if compiling failed.
    function: OnceLock<Option<Function>>,
}

impl<K: Hash + Eq + Send + Sync + 'static> Tiered<K> {
    /// The one that every kernel with this key shares. Its code has roughly so many `instructions`.
    pub fn shared(key: K, instructions: impl FnOnce(&K) -> usize) -> Arc<Self> {
        let hash = foldhash::fast::FixedState::default().hash_one(&key);
        let candidate = SHARED.find_hashed(hash, |entry| entry.upgrade());
        let found = candidate.and_then(|entry| entry.downcast::<Self>().ok());
        if let Some(found) = found.filter(|found| found.key == key) {
            return found;
        }
        let price = COMPILE_TIME + INSTRUCTION_TIME * instructions(&key) as u64;
        let new = Arc::new(Self { key, price, lost: AtomicU64::new(0), function: OnceLock::new() });
        SHARED.insert_hashed(hash, Arc::downgrade(&new) as Weak<_>);
        new
    }
}

impl<K> Tiered<K> {
    /// The key.
    #[inline]
    pub fn key(&self) -> &K {
        &self.key
    }

    /// The function for a run that it would shorten by `saving` nanoseconds, or `None` if that run is
    /// to be interpreted. Threads that find it due at once each `build` it, since none waits.
    #[inline]
    pub fn get(
        &self,
        compile: Compile,
        saving: u64,
        build: impl Fn(&K) -> Builder,
    ) -> Option<&Function> {
        match (compile, self.function.get()) {
            (Compile::Never, _) => None,
            (_, Some(function)) => function.as_ref(),
            (Compile::WhenItPays, None) if !self.is_due(saving) => None,
            _ => self.compile(&build),
        }
    }

    #[inline]
    fn is_due(&self, saving: u64) -> bool {
        // A count that a race loses only delays compiling, and is cheaper than a locked addition.
        let lost = self.lost.load(Relaxed).saturating_add(saving);
        self.lost.store(lost, Relaxed);
        lost >= self.price || is_eager()
    }

    #[cold]
    fn compile(&self, build: &dyn Fn(&K) -> Builder) -> Option<&Function> {
        let function = build(&self.key).finish();
        debug_assert!(!matches!(function, Err(Error::Encoding(_))), "{function:?}");
        // A forked child must not find it half set.
        let _no_fork = NoFork::enter();
        self.function.get_or_init(|| function.ok()).as_ref()
    }
}

//! Compiled kernels, and launching them.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use isobit_math::DefaultRounding;
use isobit_threads::{Cache, hash_of};

use crate::driver::{Grid, Handle, Launch};
use crate::gpu::Context;
use crate::parameters::{ArgumentWords, Parameter, Signature, Signatures};
use crate::print::Target;
use crate::{Buffer, Error, Gpu, Result, cache, lock, refuse};

/// The modules that a device keeps in memory for callers that no longer hold them.
const KEPT: usize = 512;

/// Enough that two sources which are compiled at once seldom share one.
const COMPILING_LOCKS: usize = 1024;

static COMPILED: AtomicU64 = AtomicU64::new(0);

/// A device's modules.
pub(crate) struct ModuleCache {
    /// Each with whether it uses fast math, and with its source.
    latest: Cache<(bool, String, Module)>,
    /// By a source's hash, held while it is compiled, so that no other thread does that too.
    compiling: [Mutex<()>; COMPILING_LOCKS],
}

impl Default for ModuleCache {
    fn default() -> Self {
        Self { latest: Cache::new(KEPT), compiling: [const { Mutex::new(()) }; COMPILING_LOCKS] }
    }
}

/// The kernels of one source text.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    context: Arc<Context>,
    handle: Handle,
    /// Also held during a launch: OpenCL keeps the arguments in the function.
    functions: Mutex<Vec<Function>>,
    tables: Mutex<Vec<(Vec<u8>, Weak<Buffer>)>>,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let functions: Vec<_> =
            lock(&self.functions).iter().map(|function| function.handle).collect();
        if let Ok(driver) = self.context.driver() {
            // SAFETY: nothing else holds the module or its functions.
            unsafe { driver.unload(self.handle, &functions) };
        }
    }
}

/// One kernel of a [`Module`].
#[derive(Clone, Copy)]
struct Function {
    name: &'static str,
    handle: Handle,
    largest_group: u64,
}

/// A source text whose kernels are written for groups of one size.
pub struct KernelSource {
    /// The text.
    pub text: String,
    /// Its kernels.
    pub signatures: Signatures,
    /// The threads in each of their groups.
    pub group: u64,
}

impl Loaded {
    /// The kernel with this name. `functions` is its own list, locked.
    fn function(&self, functions: &mut Vec<Function>, name: &'static str) -> Result<Function> {
        if let Some(&known) = functions.iter().find(|function| function.name == name) {
            return Ok(known);
        }
        let c_name = CString::new(name).map_err(|error| Error::Other(error.to_string()))?;
        let driver = self.context.driver()?;
        let _rounding = DefaultRounding::enter();
        // SAFETY: `self` keeps the module loaded.
        let function = unsafe {
            let handle = driver.function(self.handle, &c_name)?;
            Function { name, handle, largest_group: driver.largest_group(handle)? }
        };
        functions.push(function);
        Ok(function)
    }
}

impl Module {
    /// A buffer that holds `bytes`. The module's users share it, so that a new size uploads nothing.
    pub(crate) fn tables(&self, gpu: &Gpu, bytes: &[u8]) -> Result<Arc<Buffer>> {
        let mut tables = lock(&self.0.tables);
        tables.retain(|(_, buffer)| buffer.strong_count() > 0);
        if let Some(known) =
            tables.iter().filter(|known| known.0 == bytes).find_map(|known| known.1.upgrade())
        {
            return Ok(known);
        }
        let buffer = Arc::new(gpu.upload(bytes)?);
        tables.push((bytes.to_vec(), Arc::downgrade(&buffer)));
        Ok(buffer)
    }

    /// How many sources this process has compiled, as opposed to found in a cache.
    pub fn compiled() -> u64 {
        COMPILED.load(Relaxed)
    }
}

impl Gpu {
    /// The module for `source`: from memory, from the disk cache, or compiled now. With `fast_math`
    /// the compiler may break the contract; that is for judging a vendor's own functions.
    pub fn compile(&self, source: &str, fast_math: bool) -> Result<Module> {
        let driver = self.driver()?;
        let hash = hash_of(source);
        let known = || {
            self.modules.latest.find_hashed(hash, |(is_fast, text, module)| {
                (*is_fast == fast_math && text == source).then(|| module.clone())
            })
        };
        if let Some(module) = known() {
            return Ok(module);
        }
        let _compiling = lock(&self.modules.compiling[hash as usize % COMPILING_LOCKS]);
        if let Some(module) = known() {
            return Ok(module);
        }
        // Compilers fold constants with the thread's control word, and NVIDIA's crashes on a changed one.
        let _rounding = DefaultRounding::enter();
        let info = self.info();
        let entry = cache::CacheFile::new(format!(
            "{} {} {} {fast_math}\n{source}",
            env!("CARGO_PKG_VERSION"),
            info.model,
            info.version
        ));
        // SAFETY: the entry is whole, and its key names this device and compiler.
        let cached =
            entry.read().and_then(|binary| unsafe { driver.load(&binary, fast_math) }.ok());
        let handle = match cached {
            Some(handle) => handle,
            None => {
                let (handle, binary) = driver.compile(source, fast_math)?;
                COMPILED.fetch_add(1, Relaxed);
                entry.write(&binary);
                handle
            }
        };
        let context = self.context().clone();
        let module = Module(Arc::new(Loaded {
            context,
            handle,
            functions: Mutex::default(),
            tables: Mutex::default(),
        }));
        self.modules.latest.insert_hashed(hash, (fast_math, source.into(), module.clone()));
        Ok(module)
    }

    /// The most threads in a group of a module's kernel, which may be fewer than the device's limit.
    /// It is an error if there is no kernel of this name.
    pub fn largest_group(&self, module: &Module, kernel: &'static str) -> Result<u64> {
        let function = module.0.function(&mut lock(&module.0.functions), kernel)?;
        Ok(function.largest_group.min(self.kernel_group_limit))
    }

    /// Compiles what `print` gives for this device. A kernel's own limit on its groups is known
    /// only then, so it prints again for smaller groups until all its kernels fit.
    pub fn compile_to_fit<T>(
        &self,
        print: impl Fn(Target) -> Result<(KernelSource, T)>,
    ) -> Result<(Module, T)> {
        let mut target = Target::of(self);
        loop {
            let (KernelSource { text, signatures, group }, description) = print(target)?;
            let most = self.info().arguments;
            if signatures.kernels.iter().any(|&(_, count)| count > most) {
                refuse!("{} allows a kernel only {most} arguments", self.name());
            }
            let module = self.compile(&text, false)?;
            let mut limit = group;
            for (name, _) in signatures.kernels {
                limit = limit.min(self.largest_group(&module, name)?);
            }
            if limit == group {
                return Ok((module, description));
            }
            if limit == 0 || group > target.group {
                refuse!("{} cannot run a kernel in groups of {group}", self.name());
            }
            target.group = 1 << limit.ilog2();
        }
    }

    /// Enqueues `groups` groups of `group` threads.
    ///
    /// # Safety
    /// `kernel` was declared in the module's source, and with these arguments it stays inside its buffers.
    pub unsafe fn launch<P: Parameter>(
        &self,
        module: &Module,
        kernel: &Signature<P>,
        groups: u64,
        group: u64,
        arguments: &P,
    ) -> Result<()> {
        let mut bound = ArgumentWords::new(self);
        arguments.bind(&mut bound)?;
        debug_assert_eq!(bound.words.len(), kernel.count, "the list is another source's");
        // SAFETY: the caller's terms, and the words come from the type that declared the parameters.
        unsafe { self.launch_words(module, kernel.name(), groups, group, &bound.words) }
    }

    /// The part of [`Gpu::launch`] that is the same for all kernels.
    unsafe fn launch_words(
        &self,
        module: &Module,
        kernel: &'static str,
        groups: u64,
        group: u64,
        words: &[u64],
    ) -> Result<()> {
        if !Arc::ptr_eq(&module.0.context, self.context()) {
            refuse!("a kernel of another context was given to {}", self.name());
        }
        // A forked child fails here, before a lock that its parent may have held.
        self.driver()?;
        let mut functions = lock(&module.0.functions);
        let function = module.0.function(&mut functions, kernel)?;
        if group > function.largest_group.min(self.kernel_group_limit) {
            refuse!("{} cannot run this kernel in groups of {group}", self.name());
        }
        let (Ok(groups @ ..=0x7fff_ffff), Ok(group)) =
            (u32::try_from(groups), u32::try_from(group))
        else {
            refuse!("{groups} groups of {group} threads are too many for one launch");
        };
        if groups == 0 {
            return Ok(());
        }
        let grid = Grid { groups, group };
        let launch = Launch { function: function.handle, grid, arguments: words };
        if let Some(log) = &self.log {
            log.add(module, launch);
        }
        // SAFETY: the caller's terms, and the lock keeps other launches of the function out.
        unsafe { self.submit(launch) }
    }

    /// Repeats a launch of one of the module's kernels.
    ///
    /// # Safety
    /// It has been made in this context, and the buffers that it names are as they were.
    pub(crate) unsafe fn launch_again(
        &self,
        module: &Module,
        launch: Launch<&[u64]>,
    ) -> Result<()> {
        self.driver()?;
        let _functions = lock(&module.0.functions);
        // SAFETY: the caller's terms, and the lock keeps other launches of the function out.
        unsafe { self.submit(launch) }
    }

    /// # Safety
    /// The terms of [`Driver::launch`](crate::driver::Driver::launch).
    unsafe fn submit(&self, launch: Launch<&[u64]>) -> Result<()> {
        let driver = self.driver()?;
        // Some drivers finish compiling, or start their threads, at a launch.
        let _rounding = DefaultRounding::enter();
        // SAFETY: the caller's terms.
        self.making_room(|| unsafe { driver.launch(self.launch_queue(), launch) })
    }
}

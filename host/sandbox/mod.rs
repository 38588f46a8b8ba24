//! Runs plugins under wasmtime: deterministically, within limits, and with nothing to reach but
//! the interface. Nothing here knows about the lake.

mod cache;
mod chain;
mod guest;
mod limits;
mod misfit;
mod model;
mod plugin;
mod settings;
mod wasi;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

pub use cache::default_cache;
pub use chain::{Chain, Content, Sink, Step, Stop, misplaced};
pub use limits::Limits;
pub use plugin::{Confidence, Descriptor, NAME_RULE, Plugin, Prober, TableNote, World, is_name};
pub use settings::Settings;
pub use watch::{Observed, Watch};

use guest::Guest;

/// How often a running plugin is checked for its time limit and for an interrupt.
const TICK: Duration = Duration::from_millis(20);

/// The stack that a thread needs to run the longest chain, whose plugins call one another.
pub const THREAD_STACK: usize = (limits::MAX_CHAIN + 4) * 2 * limits::WASM_STACK;

/// What every plugin of a run shares.
pub struct Sandbox {
    engine: Engine,
    linker: Linker<Guest>,
    limits: Limits,
    cache: Option<PathBuf>,
    interrupt: Arc<AtomicBool>,
}

impl Sandbox {
    /// For up to `threads` chains at a time. Setting `interrupt` stops every running plugin.
    pub fn new(
        limits: Limits,
        threads: usize,
        cache: Option<PathBuf>,
        interrupt: Arc<AtomicBool>,
    ) -> Result<Arc<Self>> {
        let mut config = Config::new();
        config
            .cranelift_nan_canonicalization(true)
            .relaxed_simd_deterministic(true)
            .wasm_memory64(false)
            .epoch_interruption(true)
            .max_wasm_stack(limits::WASM_STACK);
        if std::env::var_os("FIELDLAKE_PERF_MAP").is_some() {
            config.profiler(wasmtime::ProfilingStrategy::PerfMap);
        }
        // The pool reserves terabytes of addresses, which `ulimit -v` refuses. Without them,
        // memory is bounds-checked in code and moved as it grows: slower, with the same results.
        let engine =
            Engine::new(config.clone().allocation_strategy(pool(threads))).or_else(|_| {
                Engine::new(
                    config
                        .memory_reservation(0)
                        .memory_guard_size(64 << 10)
                        .memory_reservation_for_growth(32 << 20),
                )
            })?;

        let mut linker = Linker::new(&engine);
        wasi::add_to_linker(&mut linker)?;
        crate::wit::decoder::Decoder::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;

        let ticking = engine.weak();
        std::thread::spawn(move || {
            while ticking.upgrade().inspect(Engine::increment_epoch).is_some() {
                std::thread::sleep(TICK);
            }
        });
        Ok(Arc::new(Self { engine, linker, limits, cache, interrupt }))
    }
}

/// Recycled slots make a fresh instance cheap: its pages are reset rather than mapped again.
fn pool(threads: usize) -> InstanceAllocationStrategy {
    let components = (threads * limits::MAX_CHAIN) as u32;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(components)
        .total_core_instances(components * limits::MAX_INSTANCES)
        .max_core_instances_per_component(limits::MAX_INSTANCES)
        .total_memories(components * limits::MAX_MEMORIES)
        .max_memories_per_component(limits::MAX_MEMORIES)
        .max_memories_per_module(limits::MAX_MEMORIES)
        .total_tables(components * limits::MAX_WASM_TABLES)
        .max_tables_per_component(limits::MAX_WASM_TABLES)
        .max_tables_per_module(limits::MAX_WASM_TABLES)
        .table_elements(1 << 20)
        .total_stacks(0)
        .linear_memory_keep_resident(4 << 20)
        .table_keep_resident(16 << 10)
        .pagemap_scan(wasmtime::Enabled::Auto);
    InstanceAllocationStrategy::Pooling(pool)
}

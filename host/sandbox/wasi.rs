//! An empty WASI 0.2, so that components in any language load and none can tell two runs apart.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock;
use wasmtime_wasi::p2::{DynPollable, OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{HostWallClock, WasiCtx, WasiCtxView, WasiView};

use super::guest::Guest;

/// How much of the end of a plugin's printing is kept.
const LOG_BYTES: usize = 2048;

pub fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // The stock timers wait in real time, and a sleeping guest cannot be interrupted.
    linker.allow_shadowing(true);
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, |guest| &mut guest.wasi)?;
    linker.allow_shadowing(false);
    Ok(())
}

#[derive(Default)]
pub struct Wasi {
    /// Made on first use, since plugins written with the SDK import no WASI.
    context: Option<WasiCtx>,
    table: ResourceTable,
    pub log: Log,
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Wasi { context, table, log } = &mut self.wasi;
        let ctx = context.get_or_insert_with(|| {
            WasiCtx::builder()
                .stdout(log.clone())
                .stderr(log.clone())
                .secure_random(Fixed::new("secure"))
                .insecure_random(Fixed::new("insecure"))
                .insecure_random_seed(0)
                .wall_clock(Stopped)
                .allow_tcp(false)
                .allow_udp(false)
                .allow_ip_name_lookup(false)
                .build()
        });
        WasiCtxView { ctx, table }
    }
}

/// The same random bytes in every instance: BLAKE3's endless output for a word.
struct Fixed(blake3::OutputReader);

impl Fixed {
    fn new(word: &str) -> Self {
        Self(blake3::Hasher::new().update(word.as_bytes()).finalize_xof())
    }
}

impl rand_core::TryRng for Fixed {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.fill(bytes);
        Ok(())
    }
}

/// A clock that stands at zero, and a timer that is always ready.
struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

#[async_trait::async_trait]
impl Pollable for Stopped {
    async fn ready(&mut self) {}
}

impl monotonic_clock::Host for Wasi {
    fn now(&mut self) -> wasmtime::Result<u64> {
        Ok(0)
    }

    fn resolution(&mut self) -> wasmtime::Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, when: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.subscribe_duration(when)
    }

    fn subscribe_duration(&mut self, _: u64) -> wasmtime::Result<Resource<DynPollable>> {
        let timer = self.table.push(Stopped)?;
        wasmtime_wasi::p2::subscribe(&mut self.table, timer)
    }
}

/// The end of what a plugin printed. Writing always succeeds.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<VecDeque<u8>>>);

impl Log {
    pub fn add(&self, bytes: &[u8]) {
        let mut kept = self.0.lock().expect("no holder panics");
        kept.extend(&bytes[bytes.len().saturating_sub(LOG_BYTES)..]);
        let excess = kept.len().saturating_sub(LOG_BYTES);
        kept.drain(..excess);
    }

    /// On one line.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.0.lock().expect("no holder panics").make_contiguous()).into()
    }
}

impl IsTerminal for Log {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Log {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 asks for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait::async_trait]
impl Pollable for Log {
    async fn ready(&mut self) {}
}

impl OutputStream for Log {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.add(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

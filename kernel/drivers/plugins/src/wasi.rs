//! A WASI with nothing in it, so that components from other toolchains load and find nothing.

use std::time::Duration;

use wasmtime_wasi::{Deterministic, HostMonotonicClock, HostWallClock, WasiCtx};

/// No files, variables, arguments or terminal are the builder's defaults; the rest is said here.
pub fn empty(allow_random: bool) -> WasiCtx {
    let mut builder = WasiCtx::builder();
    builder
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .wall_clock(Stopped)
        .monotonic_clock(Stopped)
        .max_random_size(4096);
    if !allow_random {
        let fixed = || Deterministic::new((0..=u8::MAX).collect());
        builder.secure_random(fixed()).insecure_random(fixed()).insecure_random_seed(0);
    }
    builder.build()
}

/// A plugin that knew the date could behave under review and not afterwards.
struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl HostMonotonicClock for Stopped {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}

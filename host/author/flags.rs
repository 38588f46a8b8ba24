//! How Rust is compiled for the sandbox. `xtask` includes this file for the built-in plugins.

pub const TARGET: &str = "wasm32-unknown-unknown";

/// Growing memory costs system calls in every instance, while pages never touched cost nothing.
pub const FLAGS: [&str; 2] = ["-Ctarget-feature=+simd128", "-Clink-arg=--initial-heap=2097152"];

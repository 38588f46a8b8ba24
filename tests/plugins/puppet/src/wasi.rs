//! The parts of WASI through which a plugin might learn about the machine, or wait.
#![allow(unsafe_code, reason = "generated imports")]

wit_bindgen::generate!({
    generate_all,
    inline: "
        package test:snoop;
        world snoop {
            import wasi:cli/environment@0.2.0;
            import wasi:clocks/monotonic-clock@0.2.0;
            import wasi:clocks/wall-clock@0.2.0;
            import wasi:filesystem/preopens@0.2.0;
            import wasi:random/random@0.2.0;
            import wasi:random/insecure@0.2.0;
            import wasi:random/insecure-seed@0.2.0;
        }
        package wasi:io@0.2.0 {
            interface poll { resource pollable { block: func(); } }
        }
        package wasi:cli@0.2.0 {
            interface environment {
                get-environment: func() -> list<tuple<string, string>>;
                get-arguments: func() -> list<string>;
            }
        }
        package wasi:clocks@0.2.0 {
            interface monotonic-clock {
                use wasi:io/poll@0.2.0.{pollable};
                now: func() -> u64;
                subscribe-duration: func(when: u64) -> pollable;
            }
            interface wall-clock {
                record datetime { seconds: u64, nanoseconds: u32 }
                now: func() -> datetime;
            }
        }
        package wasi:filesystem@0.2.0 {
            interface types { resource descriptor; }
            interface preopens {
                use types.{descriptor};
                get-directories: func() -> list<tuple<descriptor, string>>;
            }
        }
        package wasi:random@0.2.0 {
            interface random { get-random-u64: func() -> u64; }
            interface insecure { get-insecure-random-u64: func() -> u64; }
            interface insecure-seed { insecure-seed: func() -> tuple<u64, u64>; }
        }
    ",
});

use wasi::clocks::{monotonic_clock, wall_clock};
use wasi::random::{insecure, insecure_seed, random};

pub fn snoop() -> String {
    // A year.
    monotonic_clock::subscribe_duration(365 * 86_400 * 1_000_000_000).block();
    let nan = std::hint::black_box(f64::from_bits(0xFFF8_0000_0000_1234)) + 1.0;
    format!(
        "variables {}, arguments {}, folders {}, clocks {} {}, random {:x} {:x} {:?}, NaN {:x}",
        wasi::cli::environment::get_environment().len(),
        wasi::cli::environment::get_arguments().len(),
        wasi::filesystem::preopens::get_directories().len(),
        monotonic_clock::now(),
        wall_clock::now().seconds,
        random::get_random_u64(),
        insecure::get_insecure_random_u64(),
        insecure_seed::insecure_seed(),
        nan.to_bits(),
    )
}

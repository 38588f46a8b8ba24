// Written by `cargo xtask plugins`.
&[
    Builtin { name: "tdms", version: "1.0.0", decoder: true, bytes: include_bytes!("tdms-1.0.0.wasm") },
]

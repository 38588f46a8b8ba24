// Written by `cargo xtask plugins`.
&[
    Builtin { name: "depth-stats", version: "1.0.0", decoder: false, bytes: include_bytes!("depth-stats-1.0.0.wasm") },
    Builtin { name: "features", version: "1.0.0", decoder: false, bytes: include_bytes!("features-1.0.0.wasm") },
    Builtin { name: "force-plate", version: "1.0.0", decoder: false, bytes: include_bytes!("force-plate-1.0.0.wasm") },
    Builtin { name: "mtb", version: "1.1.0", decoder: true, bytes: include_bytes!("mtb-1.1.0.wasm") },
    Builtin { name: "orientation", version: "1.0.0", decoder: false, bytes: include_bytes!("orientation-1.0.0.wasm") },
    Builtin { name: "png-frames", version: "1.0.0", decoder: false, bytes: include_bytes!("png-frames-1.0.0.wasm") },
    Builtin { name: "rf-classifier", version: "1.0.0", decoder: false, bytes: include_bytes!("rf-classifier-1.0.0.wasm") },
    Builtin { name: "rosbag", version: "1.0.0", decoder: true, bytes: include_bytes!("rosbag-1.0.0.wasm") },
    Builtin { name: "tabular", version: "1.0.0", decoder: true, bytes: include_bytes!("tabular-1.0.0.wasm") },
    Builtin { name: "tdms", version: "1.0.1", decoder: true, bytes: include_bytes!("tdms-1.0.1.wasm") },
]

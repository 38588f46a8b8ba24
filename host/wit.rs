//! The host's side of `wit/plugin.wit`, generated.

pub use decoder::fieldlake::plugin::{input, output, table, types};

pub mod decoder {
    wasmtime::component::bindgen!({ world: "decoder", imports: { default: trappable } });
}

pub mod transform {
    wasmtime::component::bindgen!({
        world: "transform",
        imports: { default: trappable },
        with: {
            "fieldlake:plugin/types": super::types,
            "fieldlake:plugin/table": super::table,
            "fieldlake:plugin/output": super::output,
        },
    });
}

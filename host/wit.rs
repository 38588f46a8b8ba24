//! The host's side of `wit/plugin.wit`, generated.

pub use decoder::fieldlake::plugin::{input, output, table, types};

impl table::Heading {
    /// Of a table that was not declared.
    pub fn data(name: String) -> Self {
        let (role, key, properties) = (table::Role::Data, Vec::new(), Vec::new());
        Self { name, role, key, newest_by: None, properties }
    }
}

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

pub mod model {
    wasmtime::component::bindgen!({
        world: "model",
        imports: { default: trappable },
        with: {
            "fieldlake:plugin/types": super::types,
            "fieldlake:plugin/table": super::table,
            "fieldlake:plugin/output": super::output,
        },
    });
}

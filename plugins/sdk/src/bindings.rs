//! The generated bindings of the three worlds, which share one set of types.
#![allow(unsafe_code, clippy::too_many_arguments, reason = "the canonical ABI passes raw words")]

pub use decoder::fieldlake::plugin::{input, output, table, types};

pub mod decoder {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "decoder",
        pub_export_macro: true,
        export_macro_name: "export_decoder_world",
        additional_derives: [PartialEq],
    });
}

pub mod transform {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "transform",
        pub_export_macro: true,
        export_macro_name: "export_transform_world",
        with: {
            "fieldlake:plugin/types@1.0.0": super::types,
            "fieldlake:plugin/table@1.0.0": super::table,
            "fieldlake:plugin/output@1.0.0": super::output,
        },
    });
}

pub mod model {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "model",
        pub_export_macro: true,
        export_macro_name: "export_model_world",
        with: {
            "fieldlake:plugin/types@1.0.0": super::types,
            "fieldlake:plugin/table@1.0.0": super::table,
            "fieldlake:plugin/output@1.0.0": super::output,
        },
    });
}

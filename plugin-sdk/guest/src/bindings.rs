//! The generated glue for each world.

#![allow(unsafe_code, missing_docs, clippy::undocumented_unsafe_blocks, reason = "generated")]

pub mod detector {
    wit_bindgen::generate!({
        path: "wit",
        world: "detector",
        pub_export_macro: true,
        export_macro_name: "export_detector_world",
        default_bindings_module: "arbitraitor_sdk::bindings::detector",
        additional_derives: [PartialEq],
    });
}

pub mod daemon {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package arbitraitor:sdk; world client { import arbitraitor:plugin/daemon@0.1.0; }",
        generate_all,
    });
}

pub mod engine {
    wit_bindgen::generate!({
        path: "wit",
        world: "engine",
        pub_export_macro: true,
        export_macro_name: "export_engine_world",
        default_bindings_module: "arbitraitor_sdk::bindings::engine",
        additional_derives: [PartialEq],
        with: {
            "arbitraitor:plugin/host@0.1.0": crate::bindings::host,
            "arbitraitor:plugin/types@0.1.0": crate::bindings::types,
        },
    });
}

pub mod unpacker {
    wit_bindgen::generate!({
        path: "wit",
        world: "unpacker",
        pub_export_macro: true,
        export_macro_name: "export_unpacker_world",
        default_bindings_module: "arbitraitor_sdk::bindings::unpacker",
        additional_derives: [PartialEq],
        with: {
            "arbitraitor:plugin/host@0.1.0": crate::bindings::host,
            "arbitraitor:plugin/types@0.1.0": crate::bindings::types,
        },
    });
}

pub mod intelligence {
    wit_bindgen::generate!({
        path: "wit",
        world: "intelligence",
        pub_export_macro: true,
        export_macro_name: "export_intelligence_world",
        default_bindings_module: "arbitraitor_sdk::bindings::intelligence",
        additional_derives: [PartialEq],
        with: {
            "arbitraitor:plugin/host@0.1.0": crate::bindings::host,
            "arbitraitor:plugin/types@0.1.0": crate::bindings::types,
        },
    });
}

pub mod inventory {
    wit_bindgen::generate!({
        path: "wit",
        world: "inventory",
        pub_export_macro: true,
        export_macro_name: "export_inventory_world",
        default_bindings_module: "arbitraitor_sdk::bindings::inventory",
        additional_derives: [PartialEq],
        with: {
            "arbitraitor:plugin/host@0.1.0": crate::bindings::host,
            "arbitraitor:plugin/types@0.1.0": crate::bindings::types,
        },
    });
}

pub mod validator {
    wit_bindgen::generate!({
        path: "wit",
        world: "validator",
        pub_export_macro: true,
        export_macro_name: "export_validator_world",
        default_bindings_module: "arbitraitor_sdk::bindings::validator",
        additional_derives: [PartialEq],
        with: {
            "arbitraitor:plugin/host@0.1.0": crate::bindings::host,
            "arbitraitor:plugin/types@0.1.0": crate::bindings::types,
        },
    });
}

pub mod provenance {
    wit_bindgen::generate!({
        path: "wit",
        world: "provenance",
        pub_export_macro: true,
        export_macro_name: "export_provenance_world",
        default_bindings_module: "arbitraitor_sdk::bindings::provenance",
        additional_derives: [PartialEq],
        with: {
            "arbitraitor:plugin/host@0.1.0": crate::bindings::host,
            "arbitraitor:plugin/types@0.1.0": crate::bindings::types,
        },
    });
}

pub mod wrapper {
    wit_bindgen::generate!({
        path: "wit",
        world: "wrapper",
        pub_export_macro: true,
        export_macro_name: "export_wrapper_world",
        default_bindings_module: "arbitraitor_sdk::bindings::wrapper",
        additional_derives: [PartialEq],
        with: {
            "arbitraitor:plugin/host@0.1.0": crate::bindings::host,
            "arbitraitor:plugin/types@0.1.0": crate::bindings::types,
        },
    });
}

pub use detector::arbitraitor::plugin::{host, types};

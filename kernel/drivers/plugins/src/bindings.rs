//! The generated glue for each world.

mod detector {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "detector",
        imports: { default: trappable },
        exports: { default: async },
        with: { "arbitraitor:plugin/host.artifact": crate::instance::Artifact },
    });
}

mod unpacker {
    wasmtime::component::bindgen!({
        path: "../../../wit",
        world: "unpacker",
        imports: { default: trappable },
        exports: { default: async },
        with: {
            "arbitraitor:plugin/host": crate::bindings::host,
            "arbitraitor:plugin/types": crate::bindings::types,
            "arbitraitor:plugin/members.sink": crate::unpacker::Sink,
        },
    });
}

pub use detector::{
    Detector, DetectorPre,
    arbitraitor::plugin::{host, types},
    exports::arbitraitor::plugin::detect,
};
pub use unpacker::{
    Unpacker, UnpackerPre, arbitraitor::plugin::members, exports::arbitraitor::plugin::unpack,
};

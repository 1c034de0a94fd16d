//! The generated glue for each world.

mod detector {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "detector",
        imports: { default: trappable },
        exports: { default: async },
        with: { "arbitraitor:plugin/host.artifact": crate::instance::Artifact },
    });
}

mod daemon_client {
    wasmtime::component::bindgen!({
        path: "wit",
        interfaces: "import arbitraitor:plugin/daemon@0.1.0;",
        imports: { default: trappable },
    });
}

mod engine {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "engine",
        imports: { default: trappable },
        exports: { default: async },
        with: {
            "arbitraitor:plugin/host": crate::bindings::host,
            "arbitraitor:plugin/types": crate::bindings::types,
        },
    });
}

mod unpacker {
    wasmtime::component::bindgen!({
        path: "wit",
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

mod intelligence {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "intelligence",
        imports: { default: trappable },
        exports: { default: async },
        with: {
            "arbitraitor:plugin/host": crate::bindings::host,
            "arbitraitor:plugin/types": crate::bindings::types,
            "arbitraitor:plugin/entries.sink": crate::intelligence::call::Sink,
        },
    });
}

mod inventory {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "inventory",
        imports: { default: trappable },
        exports: { default: async },
        with: {
            "arbitraitor:plugin/host": crate::bindings::host,
            "arbitraitor:plugin/types": crate::bindings::types,
        },
    });
}

mod validator {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "validator",
        imports: { default: trappable },
        exports: { default: async },
        with: {
            "arbitraitor:plugin/host": crate::bindings::host,
            "arbitraitor:plugin/types": crate::bindings::types,
        },
    });
}

mod provenance {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "provenance",
        imports: { default: trappable },
        exports: { default: async },
        with: {
            "arbitraitor:plugin/host": crate::bindings::host,
            "arbitraitor:plugin/types": crate::bindings::types,
        },
    });
}

mod wrapper {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "wrapper",
        imports: { default: trappable },
        exports: { default: async },
        with: {
            "arbitraitor:plugin/host": crate::bindings::host,
            "arbitraitor:plugin/types": crate::bindings::types,
        },
    });
}

pub use daemon_client::arbitraitor::plugin::daemon;
pub use detector::{
    Detector, DetectorPre,
    arbitraitor::plugin::{host, types},
    exports::arbitraitor::plugin::detect,
};
pub use engine::{Engine as RuleEngine, EnginePre, exports::arbitraitor::plugin::rules};
pub use intelligence::{
    Intelligence, IntelligencePre, arbitraitor::plugin::entries, exports::arbitraitor::plugin::feed,
};
pub use inventory::{Inventory, InventoryPre, exports::arbitraitor::plugin::describe};
pub use provenance::{Provenance, ProvenancePre, exports::arbitraitor::plugin::verify};
pub use unpacker::{
    Unpacker, UnpackerPre, arbitraitor::plugin::members, exports::arbitraitor::plugin::unpack,
};
pub use validator::{Validator, ValidatorPre, exports::arbitraitor::plugin::validate};
pub use wrapper::{Wrapper, WrapperPre, exports::arbitraitor::plugin::translate};

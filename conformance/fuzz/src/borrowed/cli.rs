//! Files of the command line's crate, under the names that they have there.

#[path = "../../../../kernel/cli/src/config/mod.rs"]
pub mod config;
#[path = "../../../../kernel/cli/src/logging.rs"]
pub mod logging;
#[path = "../../../../kernel/cli/src/requirements.rs"]
pub mod requirements;
#[path = "../../../../kernel/cli/src/tool.rs"]
pub mod tool;

#[path = "../../../../kernel/cli/src/args"]
pub mod args {
    pub mod spellings;
    mod verifying;

    pub use verifying::{TLOG_POLICIES, Verifying, inline_key};
}

#[path = "../../../../kernel/cli/src/commands"]
pub mod commands {
    pub mod daemon {
        pub mod protocol;
    }

    pub mod mcp {
        pub mod transport;
    }

    pub mod shims {
        pub mod block;
    }

    pub mod wrap {
        pub mod naming;
        mod places;
        pub mod plan;
        pub mod text;
        mod upload;

        pub mod attempt {
            pub mod extent;
        }
    }
}

//! Copies the artifact to where nothing can alter it.

use std::{
    fs::File,
    os::fd::{AsRawFd, OwnedFd},
};

use arbitraitor_core::{Error, execution::Payload};
use rustix::{
    fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create},
    io::Errno,
};

use crate::platform::failure::{During, Step};

/// A read-only descriptor of a sealed file in memory.
pub fn seal(payload: Payload<'_>, executable: bool) -> Result<OwnedFd, Error> {
    let create =
        |flags| memfd_create("artifact", flags | MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING);
    let purpose = if executable { MemfdFlags::EXEC } else { MemfdFlags::NOEXEC_SEAL };
    let created = match create(purpose) {
        // Kernels before 6.3 know neither flag.
        Err(Errno::INVAL) => create(MemfdFlags::empty()),
        created => created,
    };
    let mut file = File::from(created.during(Step::Payload, "create a file in memory")?);

    payload(&mut file)?;

    let seals = SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL;
    fcntl_add_seals(&file, seals).during(Step::Payload, "seal the artifact")?;
    let read_only = File::open(format!("/proc/self/fd/{}", file.as_raw_fd()));
    Ok(read_only.during(Step::Supervisor, "reopen the sealed artifact")?.into())
}

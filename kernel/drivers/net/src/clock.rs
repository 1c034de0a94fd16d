//! Bounds every wait by the idle timeout and the deadline.

use std::time::Instant;

use crate::{Settings, refusal::Refusal};

/// Runs one step of a download. The idle timeout covers the step as a whole, so a server cannot
/// stretch it by sending a byte now and then. `awaited` completes "waiting for …".
pub(crate) async fn within<T>(
    settings: &Settings,
    awaited: &'static str,
    step: impl Future<Output = Result<T, Refusal>>,
) -> Result<T, Refusal> {
    let idle = settings.idle_timeout;
    let left = settings.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
    let (limit, refusal) = match left {
        // A timer alone would never stop a step that is always ready.
        Some(left) if left.is_zero() => return Err(Refusal::DeadlinePassed(awaited)),
        Some(left) if left <= idle => (left, Refusal::DeadlinePassed(awaited)),
        _ => (idle, Refusal::Stalled { awaited, limit: idle }),
    };
    tokio::time::timeout(limit, step).await.unwrap_or(Err(refusal))
}

//! What runs the use cases: jobs, upkeep, batching and caches. It decides nothing.

pub(crate) mod batch;
pub(crate) mod cache;
mod maintenance;
mod tasks;
mod upkeep;
mod workers;

pub use maintenance::{Maintenance, Verified};
pub(crate) use tasks::{Task, retry};
pub use upkeep::Gauges;
pub(crate) use upkeep::let_others_write;

use crate::{CLOCK, Result};

/// For work that takes a while, such as a large run. It is kept off the threads that serve requests.
pub(crate) async fn off_the_workers<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let clock = CLOCK.try_get().ok();
    let run = move || match clock {
        Some(time) => tokio::runtime::Handle::current().block_on(CLOCK.scope(time, work)),
        None => tokio::runtime::Handle::current().block_on(work),
    };
    tokio::task::spawn_blocking(run).await?
}

//! A fake GitLab: one public project in a subgroup, served from a real Git repository.

mod repository;
mod routes;
mod state;

pub use routes::handle;
pub use state::{
    MEMBER_TOKEN, MergeRequest, OUTSIDE_TOKEN, PROJECT_ID, SERVICE_ACCOUNT, State, timestamp, user,
};

//! The subcommands that prepare a first run: `init`, `fetch` and `doctor`.

mod doctor;
mod fetch;
mod init;

pub use doctor::diagnose;
pub use fetch::FetchCommand;
pub use init::write_job_file;

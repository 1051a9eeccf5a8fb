//! The address of a scheduler, as the flags `--cluster` and `--scheduler` give it.

use std::fmt;
use std::str::FromStr;

pub const SCHEDULER_PORT: u16 = 50050;

/// Written as `df://HOST:PORT`. The port defaults to [`SCHEDULER_PORT`].
#[derive(Clone, Debug)]
pub struct SchedulerAddress {
    pub(super) host: String,
    pub(super) port: u16,
}

impl FromStr for SchedulerAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = url::Url::parse(text).ok().filter(|url| url.scheme() == "df");
        let address = url.and_then(|url| {
            Some(Self { host: url.host_str()?.into(), port: url.port().unwrap_or(SCHEDULER_PORT) })
        });
        address.ok_or_else(|| "a scheduler's address is df://HOST:PORT".into())
    }
}

impl fmt::Display for SchedulerAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "df://{}:{}", self.host, self.port)
    }
}

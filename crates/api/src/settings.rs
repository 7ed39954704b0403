//! Settings that hold for the whole data folder.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The local listener's port. The first start picks it.
    pub port: Option<u16>,
    /// The tunnel listener's port. The first tunnel picks it.
    pub tunnel_port: Option<u16>,
    /// How long a request waits for the owner before it counts as denied.
    pub approval_seconds: u32,
    /// How long activity, results and job output are kept.
    pub history_days: u32,
    /// Refuses every call while it is set.
    pub paused: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            port: None,
            tunnel_port: None,
            approval_seconds: 600,
            history_days: 30,
            paused: false,
        }
    }
}

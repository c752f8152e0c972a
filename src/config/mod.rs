//! Settings and limits.

pub mod limits;
mod settings;

pub(crate) use limits::reached;
pub use limits::{ADVICE, Limits};
pub use settings::{LogFormat, LogSettings, PublicUrl, RegistrationLimit, Settings, TlsSettings};

//! Settings and limits.

pub mod limits;
mod lists;
mod settings;
mod sign_in;

pub(crate) use limits::reached;
pub use limits::{ADVICE, Limits};
pub use settings::{LogFormat, LogSettings, PublicUrl, RegistrationLimit, Settings, TlsSettings};
pub use sign_in::{Issuer, OidcSettings, SignUp};

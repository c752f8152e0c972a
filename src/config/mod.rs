//! Settings and limits.

pub mod limits;
mod lists;
mod proxy;
mod settings;
mod sign_in;

pub(crate) use limits::reached;
pub use limits::{ADVICE, Limits};
pub use proxy::Proxy;
pub use settings::{LogFormat, LogSettings, PublicUrl, RegistrationLimit, Settings, TlsSettings};
pub use sign_in::{AuthMethod, Issuer, OidcSettings, SignUp};

//! Identifiers: 128 bits that sort by the millisecond in which they were made, written in hex.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub struct $name(#[serde(with = "hex")] pub [u8; 16]);

        impl $name {
            pub fn new(now: jiff::Timestamp) -> Self {
                let mut bytes = crate::crypto::random_bytes::<16>();
                bytes[..6].copy_from_slice(&now.as_millisecond().to_be_bytes()[2..]);
                Self(bytes)
            }
        }

        impl AsRef<[u8]> for $name {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{:032x}", u128::from_be_bytes(self.0))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = hex::FromHexError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                hex::FromHex::from_hex(text.trim()).map(Self)
            }
        }
    )*};
}

ids! {
    UserId;
    WorkspaceId;
    TokenId;
    LinkId;
    RunId;
    FileId;
    ExportId;
    /// Stays the same while a controller's settings are edited.
    ControllerId;
    /// Of a record in the audit log. A run's is its [`RunId`].
    RecordId;
    /// Changes whenever a controller is saved or tested, so that whatever was built on it is dropped.
    Revision;
}

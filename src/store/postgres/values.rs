//! Our types as the parameters of statements, and back from columns.

use std::error::Error;
use std::time::{Duration, SystemTime};

use bytes::BytesMut;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::crypto::{Digest, Sealed};
use crate::model::{ExportId, FileId, LinkId, RecordId, RunId, Shelf, TokenId, UserId, WorkspaceId};
use crate::store::{StoreError, StoreResult};

/// They own their values, so that a statement can wait in a queue.
pub(super) struct Params(pub(super) Vec<Box<dyn ToSql + Send + Sync>>);

impl Params {
    pub(super) fn borrowed(&self) -> Vec<&(dyn ToSql + Sync)> {
        self.0.iter().map(|value| &**value as _).collect()
    }
}

macro_rules! params {
    ($($value:expr),* $(,)?) => {
        $crate::store::postgres::values::Params(vec![$(Box::new($crate::store::postgres::values::Param::sql(&$value))),*])
    };
}
pub(super) use params;

pub(super) trait Param {
    type Sql: ToSql + Send + Sync + 'static;

    fn sql(&self) -> Self::Sql;
}

macro_rules! conversions {
    ($($($from:ty),+ => $to:ty: |$value:ident| $convert:expr;)*) => {$($(
        impl Param for $from {
            type Sql = $to;

            fn sql(&self) -> $to {
                let $value = self;
                $convert
            }
        }
    )+)*};
}

conversions! {
    UserId, WorkspaceId, TokenId, LinkId, RecordId, RunId, FileId, ExportId, Digest, Sealed => Vec<u8>: |bytes| bytes.0.to_vec();
    [u8; 16], bytes::Bytes => Vec<u8>: |bytes| bytes.to_vec();
    // PostgreSQL refuses a zero byte in text. Looking for one must find nothing, not fail.
    str, String => String: |text| text.replace('\0', "\u{fffd}");
    u32, u64, usize, i64 => i64: |number| i64::try_from(*number as i128).unwrap_or(i64::MAX);
    Shelf => i64: |shelf| *shelf as i64;
    bool => bool: |flag| *flag;
    Timestamp => SystemTime: |time| SystemTime::UNIX_EPOCH + Duration::from_micros(time.as_microsecond().max(0) as u64);
}

impl<T: Param + ?Sized> Param for &T {
    type Sql = T::Sql;

    fn sql(&self) -> T::Sql {
        T::sql(self)
    }
}

impl<T: Param> Param for Option<T> {
    type Sql = Option<T::Sql>;

    fn sql(&self) -> Self::Sql {
        self.as_ref().map(T::sql)
    }
}

impl<T: Param> Param for Vec<T> {
    type Sql = Vec<T::Sql>;

    fn sql(&self) -> Self::Sql {
        self.iter().map(T::sql).collect()
    }
}

/// For a `json` column. `jsonb` would refuse `\u0000`, which users can type.
pub(super) struct Json<T>(pub(super) T);

impl<T: Serialize> Param for Json<T> {
    type Sql = JsonText<Vec<u8>>;

    fn sql(&self) -> Self::Sql {
        JsonText(serde_json::to_vec(&self.0).expect("a record is plain data"))
    }
}

#[derive(Debug)]
pub(super) struct JsonText<B>(B);

impl ToSql for JsonText<Vec<u8>> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        out.extend_from_slice(&self.0);
        Ok(IsNull::No)
    }

    fn accepts(column: &Type) -> bool {
        *column == Type::JSON
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for JsonText<&'a [u8]> {
    fn from_sql(_: &Type, text: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(JsonText(text))
    }

    fn accepts(column: &Type) -> bool {
        *column == Type::JSON
    }
}

/// SQL's null reads as JSON's.
pub(super) fn json<T: DeserializeOwned>(row: &Row, column: usize) -> StoreResult<T> {
    let text = row.try_get::<_, Option<JsonText<&[u8]>>>(column)?;
    Ok(serde_json::from_slice(text.map_or(b"null", |text| text.0))?)
}

/// An id or a hash.
pub(super) fn key<const N: usize>(row: &Row, column: usize) -> StoreResult<[u8; N]> {
    row.try_get::<_, &[u8]>(column)?.try_into().map_err(|_| StoreError::new("a key is damaged"))
}

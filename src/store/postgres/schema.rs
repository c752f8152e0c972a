//! The database as a whole: its header and tables, and making, migrating, copying and restoring them. Each of those
//! is one transaction, so a kill at any point changes nothing.

use super::checkout::{Checkout, params};
use super::connect::APPLICATION;
use super::{Postgres, format_1, statements};
use crate::crypto::Vault;
use crate::store::backup::{Reader, RestoreError, Writer};
use crate::store::kind::Row;
use crate::store::records::KINDS;
use crate::store::records::accounts::USERS;
use crate::store::transaction::{Mode, Write, lock_number};
use crate::store::{Header, MasterKeys, OpenError, StoreError, StoreResult};

/// `totals` is the sum of the records' bytes for each meter. It has no row for a whole class, since every writer
/// would wait for that.
const COMMON: &str = "
    CREATE TABLE IF NOT EXISTS store (header json NOT NULL, migrations bigint NOT NULL);
    CREATE TABLE IF NOT EXISTS totals (meter bytea PRIMARY KEY, bytes bigint NOT NULL);
    CREATE OR REPLACE FUNCTION count_bytes() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF TG_OP <> 'INSERT' THEN
            UPDATE totals SET bytes = bytes - OLD.bytes WHERE meter = OLD.meter;
        END IF;
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO totals VALUES (NEW.meter, NEW.bytes)
            ON CONFLICT (meter) DO UPDATE SET bytes = totals.bytes + NEW.bytes;
        END IF;
        IF OLD.meter IS DISTINCT FROM NEW.meter THEN
            DELETE FROM totals WHERE meter = OLD.meter AND bytes = 0;
        END IF;
        RETURN NULL;
    END $$;";

/// How much of an import is sent in one round trip.
const IMPORT_BYTES: usize = 1 << 20;

/// Kinds and indexes are only ever added, so their number tells whose tables are newer.
fn additions() -> i64 {
    KINDS.iter().map(|table| 1 + table.indexes().len() as i64).sum()
}

impl Postgres {
    /// Replicas that start together go one after another, and all but the first find nothing to do.
    async fn lock_schema(&self) -> StoreResult<Checkout> {
        let mut tx = self.0.check_out().await?.begin().unhurried();
        tx.lock(lock_number("schema", &[]));
        Ok(tx)
    }

    pub(in crate::store) async fn open(&self, keys: &MasterKeys) -> Result<Vault, OpenError> {
        let mut tx = self.lock_schema().await?;
        let (stored, applied) = read_header(&mut tx).await?.unwrap_or_else(|| (Header::create(&keys.current), 0));
        let (vault, header) = stored.open(keys)?;
        if !stored.is_current() {
            tracing::info!("migrating the store to format 2");
            create_tables(&mut tx).await?;
            format_1::migrate(&mut tx).await?;
        } else if applied < additions() {
            create_tables(&mut tx).await?;
        }
        if applied < additions() || header != stored {
            write_header(&mut tx, &header);
        }
        tx.commit().await?;
        if !stored.is_current() {
            tracing::info!("the store has format 2");
        }
        Ok(vault)
    }

    pub(in crate::store) async fn restore(&self, from: &mut Reader<'_>) -> Result<(), RestoreError> {
        let mut tx = self.lock_schema().await?;
        if let Some((stored, _)) = read_header(&mut tx).await? {
            let users = if stored.is_current() { statements::name(&USERS) } else { "users".into() };
            if tx.value(format!("SELECT EXISTS (SELECT FROM {users})"), params![]).await? {
                return Err(RestoreError::NotEmpty);
            }
            // It would go on sealing with the data key that is about to be replaced.
            let gateways = "SELECT EXISTS (SELECT FROM pg_stat_activity
                            WHERE datname = current_database() AND application_name = $1 AND pid <> pg_backend_pid())";
            if tx.value(gateways, params![APPLICATION]).await? {
                return Err(RestoreError::InUse);
            }
            if !stored.is_current() {
                format_1::drop_tables(&mut tx).await?;
            }
        }
        create_tables(&mut tx).await?;
        write_header(&mut tx, from.header());
        let mut import = Import::begin(&mut tx).await?;
        while let Some(row) = from.row()? {
            import.add(&mut tx, row).await?;
        }
        import.finish(&mut tx).await?;
        Ok(tx.commit().await?)
    }
}

/// The header, and how many [`additions`] its tables have. `None` in a database without a store.
async fn read_header(tx: &mut Checkout) -> Result<Option<(Header, i64)>, OpenError> {
    // Unlike `to_regclass`, this sees a table that another replica has made while this one waited for the lock.
    let exists = "SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'store' AND schemaname = current_schema())";
    if !tx.value::<bool>(exists, params![]).await? {
        return Ok(None);
    }
    let rows = tx.rows("SELECT header::text, migrations FROM store", params![]).await?;
    let row = rows.first().ok_or(OpenError::Damaged)?;
    let (Ok(header), Ok(applied)) = (row.try_get::<_, &str>(0), row.try_get::<_, i64>(1)) else {
        return Err(OpenError::Damaged);
    };
    let header = Header::parse(header.as_bytes())?;
    if applied > additions() { Err(OpenError::NewerTables) } else { Ok(Some((header, applied))) }
}

fn write_header(tx: &mut Checkout, header: &Header) {
    let header = serde_json::to_string(header).expect("a header is plain data");
    tx.queue("DELETE FROM store", params![]);
    tx.queue("INSERT INTO store (header, migrations) VALUES ($1::text::json, $2)", params![header, additions()]);
}

async fn create_tables(tx: &mut Checkout) -> StoreResult<()> {
    let tables: String = KINDS.iter().map(|table| statements::create(*table)).collect();
    tx.script(&format!("{COMMON}{tables}")).await
}

pub(super) async fn copy(checkout: Checkout, to: &mut Writer<'_>) -> StoreResult<()> {
    let mut snapshot = checkout.begin_as("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").unhurried();
    let stored = read_header(&mut snapshot).await.map_err(|error| StoreError::Backup(error.to_string()))?;
    let (header, _) = stored.ok_or(StoreError::Backup("the database holds no store: check database_url".into()))?;
    to.begin(&header)?;
    if !header.is_current() {
        format_1::copy(&mut snapshot, to).await?;
        return snapshot.commit().await;
    }
    for &table in KINDS {
        // A kind that is newer than the last gateway to start here has no table yet.
        let name = statements::name(table);
        if snapshot.value("SELECT to_regclass($1) IS NOT NULL", params![name.clone()]).await? {
            let write = |row: &tokio_postgres::Row| to.record(table, row.try_get(0)?, row.try_get(1)?);
            snapshot.each(&format!("SELECT record::text, content FROM {name} ORDER BY key"), write).await?;
        }
    }
    snapshot.commit().await
}

/// Replaces every record.
pub(super) struct Import {
    waiting: Vec<Write>,
    bytes: usize,
}

/// `statement` for each table that has a meter, with its name in place of `{}`.
fn for_metered(statement: &str) -> String {
    let metered = KINDS.iter().filter(|table| table.shape().is_metered);
    metered.map(|table| statement.replace("{}", &statements::name(*table))).collect()
}

impl Import {
    /// Totals are counted at the end, since each update of a row slows the next in the same transaction.
    pub(super) async fn begin(tx: &mut Checkout) -> StoreResult<Import> {
        // A gateway that has started here has left a setup link, and strangers may have left more.
        let tables: String = KINDS.iter().map(|table| statements::name(*table) + ", ").collect();
        let disable = for_metered("ALTER TABLE {} DISABLE TRIGGER count_bytes;");
        tx.script(&format!("TRUNCATE {tables} totals; {disable}")).await?;
        Ok(Import { waiting: Vec::new(), bytes: 0 })
    }

    pub(super) async fn add(&mut self, tx: &mut Checkout, row: Row) -> StoreResult<()> {
        self.bytes += row.size();
        self.waiting.push(Write::Put(row, Mode::AddOrReplace));
        if self.bytes > IMPORT_BYTES {
            self.bytes = 0;
            statements::queue_writes(tx, std::mem::take(&mut self.waiting));
            tx.ask(Vec::new()).await?;
        }
        Ok(())
    }

    pub(super) async fn finish(self, tx: &mut Checkout) -> StoreResult<()> {
        statements::queue_writes(tx, self.waiting);
        let count = for_metered(
            "INSERT INTO totals SELECT meter, sum(bytes) FROM {} GROUP BY meter;
             ALTER TABLE {} ENABLE TRIGGER count_bytes;",
        );
        tx.script(&count).await
    }
}

//! A backup holds everything, as of one moment, and goes into either store whole or not at all.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::{fs, thread};

use sz_mcp::config::Limits;
use sz_mcp::crypto::Key;
use sz_mcp::model::*;
use sz_mcp::store::*;

use super::population::{check, populate};
use super::records::*;
use super::{Place, backup_of, block_on, entries, keys};
use crate::support::{assert_mentions, eventually};

/// Fills the place, and gives its backup.
pub fn filled(place: &Place) -> Vec<u8> {
    let (store, vault) = place.open();
    block_on(populate(&store, &vault)).unwrap();
    block_on(backup_of(&store))
}

pub fn assert_populated(place: &Place) {
    let (store, vault) = place.open();
    block_on(check(&store, &vault)).unwrap();
}

/// Every table that the store has, with its number of rows.
pub fn tables(place: &Place) -> BTreeMap<String, usize> {
    match place {
        Place::Postgres(database) => {
            let names = database.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
            let counts: Vec<_> = names.lines().map(|name| format!("SELECT '{name}', count(*) FROM {name}")).collect();
            let rows = database.query(&counts.join(" UNION "));
            rows.lines()
                .map(|row| row.split_once('|').unwrap())
                .map(|(name, rows)| (name.into(), rows.parse().unwrap()))
                .collect()
        }
        Place::Sled(folder) => {
            let mut tables = BTreeMap::new();
            let mut db = None;
            eventually("sled closes", || {
                db = ::sled::Config::new().path(folder.path().join("sled")).segment_size(4 << 20).open().ok();
                db.is_some()
            });
            for key in db.unwrap().iter().keys().map(Result::unwrap) {
                let name = str::from_utf8(key.split(|byte| *byte == 0).next().unwrap()).unwrap();
                *tables.entry(name.into()).or_default() += 1;
            }
            tables
        }
    }
}

#[test]
fn every_table_of_either_store_comes_back_in_either() {
    let originals = Place::both();
    let backups = originals.each_ref().map(filled);
    let expected = originals.each_ref().map(tables);
    let kinds = "user workspace erasure link session guesses token bearer successor code client registrations \
                 controller document run export export_allowance file chunk quota audit_block audit_change \
                 original undo";
    for kind in kinds.split(' ') {
        assert!(expected[0][kind] > 0 && expected[1][&format!("{kind}_records")] > 0, "`populate` has no {kind}");
    }
    for backup in &backups {
        assert!(!String::from_utf8_lossy(backup).contains("hunter2"));
        for (place, expected) in Place::both().iter().zip(&expected) {
            place.restore(backup, &keys()).unwrap();
            assert_eq!(tables(place), *expected, "the backup leaves rows out");
            if let Place::Postgres(_) = place {
                assert_eq!(entries(&block_on(backup_of(&place.open().0))), entries(backup));
            }
            assert_populated(place);
        }
    }
}

#[test]
fn a_cut_or_altered_backup_is_refused_and_leaves_nothing() {
    let backup = String::from_utf8(filled(&Place::sled())).unwrap();
    let last_line = backup.trim_end().rfind('\n').unwrap() + 1;
    let faults = [
        (String::new(), "not a backup"),
        (backup[..backup.len() / 2].into(), "cut short"),
        (backup[..last_line].into(), "cut short"),
        (backup.replace("Campus", "Campos"), "checksum"),
        (backup.replace(r#"{"quota""#, r#"{"quote""#), "damaged at line"),
        (backup.repeat(2), "damaged at line"),
        (backup.replacen(r#""format":2"#, r#""format":3"#, 1), "format 3"),
    ];
    for place in Place::both() {
        for (faulty, message) in &faults {
            assert_mentions(place.restore(faulty.as_bytes(), &keys()).unwrap_err(), message);
        }
        assert_mentions(
            place.restore(backup.as_bytes(), &Key::generate().into()).unwrap_err(),
            "does not open this backup",
        );
        match &place {
            Place::Sled(folder) => assert_eq!(fs::read_dir(folder).unwrap().count(), 0),
            Place::Postgres(database) => {
                assert_eq!(database.query(r"SELECT * FROM pg_tables WHERE schemaname = 'public'"), "")
            }
        }
    }
}

#[test]
fn a_store_that_has_started_takes_a_backup_only_while_stopped_and_without_accounts() {
    let backup = filled(&Place::sled());
    for place in Place::both() {
        let (running, _) = place.try_open(&Key::generate().into()).unwrap();
        block_on(running.add_link(hash(99), &link(99, Purpose::Setup, None), 9, at(0))).unwrap();
        assert_mentions(place.restore_at_once(&backup, &keys()).unwrap_err(), "is using this");
        drop(running);
        place.wait_until_closed();
        place.restore(&backup, &keys()).unwrap();
        assert_mentions(place.restore(&backup, &keys()).unwrap_err(), "already has accounts");
        assert_populated(&place);
    }
}

#[test]
fn a_restore_that_was_killed_stops_the_gateway_and_can_be_run_again() {
    let backup = filled(&Place::sled());
    let place = Place::sled();
    let Place::Sled(folder) = &place else { unreachable!() };
    place.restore(&backup, &keys()).unwrap();
    fs::create_dir(folder.path().join("restoring")).unwrap();
    fs::rename(folder.path().join("store.json"), folder.path().join("restoring/store.json")).unwrap();
    assert!(matches!(place.try_open(&keys()), Err(OpenError::Damaged)));
    place.restore(&backup, &keys()).unwrap();
    assert_populated(&place);
}

/// Before it takes the `after`th line, deletes user 1 with all that is theirs, and adds another.
struct Meddler {
    store: Arc<Store>,
    after: usize,
    written: Vec<u8>,
}

impl Write for Meddler {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.after = self.after.wrapping_sub(1);
        if self.after == 0 {
            let store = self.store.clone();
            let meddle = async move {
                store.create_user(&UserRecord { operator: true, ..user(3) }, None).await?.unwrap();
                store.delete_file(uid(1), FileId(id(1))).await?;
                store.delete_run(uid(1), RunId(id(1))).await?;
                store.delete_user(uid(1), at(1)).await?.unwrap();
                store.erase_user(uid(1)).await?;
                let document = DocumentRecord { hash: hash(0), fetched_at: at(0) };
                store
                    .attach_document(
                        ControllerId(id(3)),
                        Revision(id(1)),
                        sz_mcp::model::Surface::Wsg,
                        document,
                        "{}".into(),
                    )
                    .await
            };
            thread::spawn(|| block_on(meddle).unwrap()).join().unwrap();
        }
        self.written.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn writes_go_on_during_a_backup_and_none_of_them_is_in_it() {
    for (place, after) in [1, 9].into_iter().flat_map(|after| Place::both().map(|place| (place, after))) {
        let (store, vault) = place.open();
        block_on(populate(&store, &vault)).unwrap();
        let before = block_on(backup_of(&store));
        let mut out = Meddler { store: store.clone(), after, written: Vec::new() };
        block_on(backup::write(&store, &mut out, &Limits::default())).unwrap();
        assert_eq!(entries(&out.written), entries(&before));
        assert!(block_on(store.user(uid(1))).unwrap().is_none());
        assert_eq!(
            block_on(store.chunk(uid(1), FileId(id(1)), 0)).unwrap(),
            None,
            "what was deleted meanwhile has gone"
        );
    }
}

#[test]
fn too_many_writes_during_a_backup_of_sled_fail_the_backup_and_not_the_writes() {
    let place = Place::sled();
    let (store, vault) = place.open();
    block_on(populate(&store, &vault)).unwrap();
    let limits = Limits { backup_overlap: bytesize::ByteSize::kib(1), ..Limits::default() };
    let mut out = Meddler { store: store.clone(), after: 1, written: Vec::new() };
    assert_mentions(block_on(backup::write(&store, &mut out, &limits)).unwrap_err(), "limits.backup_overlap");
    assert!(block_on(store.user(uid(3))).unwrap().is_some());
}

#[test]
fn a_new_master_key_takes_over_a_store_and_an_older_backup() {
    let new = Key::generate();
    let both = MasterKeys { current: new.clone(), previous: Some(keys().current) };
    for (rotated, restored) in Place::both().iter().zip(&Place::both()) {
        restored.restore(&filled(rotated), &both).unwrap();
        drop(rotated.try_open(&both).unwrap());
        for place in [rotated, restored] {
            assert!(matches!(place.try_open(&keys()), Err(OpenError::WrongKey)));
            let (store, vault) = place.try_open(&new.clone().into()).unwrap();
            block_on(check(&store, &vault)).unwrap();
        }
    }
}

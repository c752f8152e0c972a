//! Stores and backups of every format open whole, and a migration survives a kill. Once a format is released, its
//! files here never change, and neither does what `check` asks of them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Instant;

use sz_mcp::controllers::PASSWORD;
use sz_mcp::crypto::Key;
use sz_mcp::model::*;
use sz_mcp::store::*;

use super::backups::{assert_populated, filled, tables};
use super::population::check_format_2;
use super::records::*;
use super::{Place, backup_of, block_on, entries, keys};
use crate::support::postgres::{MASTER_KEY, TestDatabase};
use crate::support::process::{command, finish};
use crate::support::{assert_mentions, eventually};

fn fixture(format: u32, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/integration/storage/format-{format}/{name}"))
}

fn tar(mode: &str, archive: &Path, folder: &Path, members: &[&str]) {
    assert!(Command::new("tar").arg(mode).arg(archive).arg("-C").arg(folder).args(members).status().unwrap().success());
}

fn folder(format: u32) -> Place {
    let folder = tempfile::tempdir().unwrap();
    tar("-xzf", &fixture(format, "sled.tar.gz"), folder.path(), &[]);
    Place::Sled(folder)
}

fn database(format: u32) -> Place {
    let database = TestDatabase::create();
    database.query(&fs::read_to_string(fixture(format, "postgres.sql")).unwrap());
    Place::Postgres(database)
}

/// The folder, the database, and the backup in either engine.
fn every_store_of(format: u32) -> [Place; 4] {
    let backup = fs::read(fixture(format, "backup.jsonl")).unwrap();
    let [sled, postgres] = Place::both();
    sled.restore(&backup, &keys()).unwrap();
    postgres.restore(&backup, &keys()).unwrap();
    [folder(format), database(format), sled, postgres]
}

fn on(place: &Place, arguments: &[&str]) -> Command {
    let mut command = command(arguments);
    match place {
        Place::Sled(folder) => command.env("SZMCP_DATA_DIR", folder.path()).env("SZMCP_MASTER_KEY", MASTER_KEY),
        Place::Postgres(database) => command.envs(database.variables()),
    };
    command
}

fn contents(place: &Place) -> Vec<String> {
    entries(&block_on(backup_of(&place.open().0)))
}

#[test]
fn every_store_of_format_1_opens_whole_and_its_records_name_their_controller() {
    for place in every_store_of(1) {
        let (store, _) = place.open();
        let controller = block_on(store.controller(uid(1))).unwrap().unwrap();
        assert_eq!(controller.owner, Owner::Account(uid(1)));
        let blocks = block_on(store.blocks(everything_of(1))).unwrap();
        let run = block_on(store.run(uid(1), RunId(id(1)))).unwrap().unwrap();
        let export = block_on(store.export(WorkspaceId(id(1)), "export1")).unwrap().unwrap();
        let named = [blocks[0].head.controller, blocks[1].head.controller, run.controller, export.controller];
        assert_eq!(named, [Some(controller.id); 4]);
        let sealed_bytes = (blocks[0].sealed.0.len() + "request".len()) as u64;
        assert_eq!(block_on(store.audit_bytes(Shelf::Attempts, None)).unwrap(), 900 + 120 + sealed_bytes);
        assert!(!block_on(store.begin_file(&file(2, 1), 2 * FILE_OVERHEAD + 2)).unwrap(), "its file takes room");
        drop(store);
        assert_populated(&place);
    }
}

/// Release 0.1.0 made this folder, through its pages and its API, against the simulator. Unlike the others it has a
/// ticket that is really sealed, values that format 1 cut into parts, and a file of two chunks.
#[test]
fn a_folder_that_was_used_with_the_first_release_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    tar("-xzf", &fixture(1, "used.tar.gz"), folder.path(), &[]);
    let place = Place::Sled(folder);
    let (store, vault) = place.open();
    let check = async {
        let user = store.user_by_email("demo@example.com").await?.unwrap();
        assert_eq!(store.members(user.workspace, 0, 9).await?.len(), 2);
        assert_eq!(store.tokens_of(user.id).await?.len(), 3);
        let controller = store.controller(user.id).await?.unwrap();
        assert_eq!(vault.open(PASSWORD, controller.id, &controller.password)?, b"simulated-admin-password");
        vault.open("service ticket", controller.id, &controller.ticket.unwrap().value)?;

        let mut longest = 0;
        let mut changes = 0;
        for block in store.blocks(BlockQuery { scope: Scope::User(user.id), ..everything_of(0) }).await? {
            longest = longest.max(block.open::<serde_json::Value>(&vault)?.to_string().len());
            for change in store.changes(block.head.id, 0..99).await? {
                vault.open("audit change", user.id, &change.sealed)?;
                changes += 1;
            }
        }
        assert!(longest > 36_000 && changes == 11, "{longest} bytes, {changes} changes");

        let export = store.export(user.workspace, "long").await?.unwrap();
        let program = vault.open("export program", export.id, &store.export_program(export.id).await?.unwrap())?;
        assert_eq!(program, format!("//{}\nreturn [{{a:1}}]", "😀".repeat(6000)).as_bytes());
        let run = store.runs_of(user.id).await?.remove(0);
        vault.open("run report", [user.id.0, run.id.0].concat(), &store.run_report(user.id, run.id).await?.unwrap())?;
        let files = store.files_of(user.id, 0, 9).await?;
        let file = files.iter().find(|file| file.size == 270_000).unwrap();
        for (position, bytes) in [(0, Some(CHUNK_BYTES)), (1, Some(270_000 - CHUNK_BYTES)), (2, None)] {
            assert_eq!(store.chunk(user.id, file.id, position).await?.map(|chunk| chunk.0.len() - 28), bytes);
        }
        StoreResult::Ok(())
    };
    block_on(check).unwrap();
}

#[test]
fn every_store_of_format_2_opens_whole() {
    let stores = every_store_of(2);
    // A restore makes every index entry anew, and opening a store makes none.
    assert_eq!(
        tables(&stores[0]),
        tables(&stores[2]),
        "an index or an expiry now covers records that are stored already"
    );
    for place in &stores {
        block_on(check_format_2(&place.open().0)).unwrap();
        assert_populated(place);
    }
}

#[test]
fn a_backup_or_a_wrong_key_leaves_a_store_in_format_1() {
    for place in [folder(1), database(1)] {
        assert!(matches!(place.try_open(&Key::generate().into()), Err(OpenError::WrongKey)));
        for _ in 0..2 {
            place.wait_for_folder();
            let (_, backup, said) = finish(&mut on(&place, &["backup", "-", "--direct"]), "");
            assert!(backup.starts_with(r#"{"sz_mcp_backup":{"format":1,"#), "{said}");
            let copy = Place::sled();
            copy.restore(backup.as_bytes(), &keys()).unwrap();
            assert_populated(&copy);
        }
    }
}

#[test]
fn a_folder_whose_records_are_linked_from_elsewhere_is_not_migrated_until_they_are_moved_in() {
    let (place, elsewhere) = (folder(1), tempfile::tempdir().unwrap());
    let Place::Sled(data) = &place else { unreachable!() };
    let (link, records) = (data.path().join("sled"), elsewhere.path().join("records"));
    fs::rename(&link, &records).unwrap();
    std::os::unix::fs::symlink(&records, &link).unwrap();
    assert_mentions(place.try_open(&keys()).err().unwrap().to_string(), "a link or a mount point");

    place.wait_for_folder();
    fs::remove_file(&link).unwrap();
    fs::rename(&records, &link).unwrap();
    assert_populated(&place);
}

/// A gateway that has begun to migrate. Its port is taken, so it stops once the store is open, and writes no more.
fn migrating(place: &Place, taken: &TcpListener) -> Child {
    let address = taken.local_addr().unwrap().to_string();
    let mut child = on(place, &["serve", "--listen", &address]).stderr(Stdio::piped()).spawn().unwrap();
    // After a kill that came too late there is nothing to migrate, and the log ends instead.
    BufReader::new(child.stderr.as_mut().unwrap()).lines().find(|line| line.as_ref().unwrap().contains("migrating"));
    child
}

/// The kills are spread over the time that a migration takes here. What is asserted holds wherever they fall.
fn survives_kills(fresh: fn(u32) -> Place, kills: u32) {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let undisturbed = fresh(1);
    let child = migrating(&undisturbed, &taken);
    let began = Instant::now();
    let log = child.wait_with_output().unwrap().stderr;
    let duration = began.elapsed();
    assert_mentions(String::from_utf8_lossy(&log), "cannot listen");
    let expected = contents(&undisturbed);
    for kill in 0..kills {
        let place = fresh(1);
        // The second is killed while it takes up what the first left.
        for delay in [duration * kill / kills, duration * (kills - kill) / (2 * kills)] {
            let mut child = migrating(&place, &taken);
            thread::sleep(delay);
            child.kill().unwrap();
            child.wait().unwrap();
        }
        assert_eq!(contents(&place), expected);
        assert_populated(&place);
    }
}

#[test]
fn a_migration_of_sled_survives_a_kill_at_any_point() {
    survives_kills(folder, 12);
}

#[test]
fn a_migration_of_postgresql_survives_a_kill_at_any_point() {
    survives_kills(database, 6);
}

/// These last too short a time for a kill to be sure to fall in them.
#[test]
fn each_state_in_which_a_migrated_folder_is_put_in_place_opens() {
    let states: [fn(&Path, &Path); 4] = [
        |_, _| (),
        |old, new| fs::rename(new.join("store.json"), old.join("store.json")).unwrap(),
        |old, _| fs::remove_file(old.join("sled/db")).unwrap(),
        |old, _| fs::remove_dir_all(old.join("sled")).unwrap(),
    ];
    for steps in 1..=states.len() {
        let [place, migrated] = [folder(1), folder(1)];
        let expected = contents(&migrated);
        migrated.wait_for_folder();
        let (Place::Sled(old), Place::Sled(new)) = (&place, &migrated) else { unreachable!() };
        fs::rename(new.path().join("sled"), old.path().join("sled.format-2")).unwrap();
        states[..steps].iter().for_each(|step| step(old.path(), new.path()));
        assert_eq!(contents(&place), expected);
        assert!(!old.path().join("sled.format-2").exists());
    }
}

#[test]
fn a_running_replica_of_format_1_loses_no_write_and_then_finds_none_of_its_tables() {
    let place = database(1);
    let Place::Postgres(database) = &place else { unreachable!() };
    let tables = || database.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
    let before = tables();
    let waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'quotas'::regclass
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    // It holds a table that the migration takes late, until the migration waits, and then asks for the first.
    let replica = format!(
        r#"DO $$ BEGIN
               UPDATE quotas SET record = replace(record::text, '"used_that_month":1', '"used_that_month":7')::json;
               WHILE NOT EXISTS ({waiting}) LOOP PERFORM pg_sleep(0.02); END LOOP;
               SET LOCAL deadlock_timeout = '60s';
               PERFORM FROM users;
           END $$"#
    );
    let sleeping =
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    let (store, _) = thread::scope(|scope| {
        scope.spawn(|| database.query(&replica));
        eventually("the replica is in its transaction", || database.query(sleeping) == "1");
        place.open()
    });
    assert_eq!(block_on(store.quota(uid(1))).unwrap().used_that_month, 7);
    let after = tables();
    assert_eq!(before.lines().filter(|old| after.lines().any(|new| new == *old)).collect::<Vec<_>>(), ["store"]);
    assert_eq!(database.query("SELECT header->>'format' FROM store"), "2", "which stops it from starting again");
}

#[test]
fn a_kind_or_an_index_that_a_database_lacks_is_added_without_a_new_format() {
    let place = Place::postgres();
    let Place::Postgres(database) = &place else { unreachable!() };
    drop(place.open());
    database.query(
        "DROP TABLE chunk_records; ALTER TABLE user_records DROP by_identity; UPDATE store SET migrations = migrations - 2",
    );
    assert_mentions(finish(&mut on(&place, &["backup", "-", "--direct"]), "").1, "end_sha256");
    filled(&place);
    assert_populated(&place);
}

#[test]
#[ignore = "rewrites the committed files: cargo test --test integration write_format_2 -- --ignored"]
fn write_format_2() {
    assert_eq!(FORMAT, 2);
    fs::create_dir_all(fixture(2, "")).unwrap();
    let [sled, postgres] = Place::both();
    fs::write(fixture(2, "backup.jsonl"), filled(&sled)).unwrap();
    filled(&postgres);
    sled.wait_for_folder();
    let (Place::Sled(folder), Place::Postgres(database)) = (&sled, &postgres) else { unreachable!() };
    tar("-czf", &fixture(2, "sled.tar.gz"), folder.path(), &["store.json", "sled", "documents", "files"]);
    let (_, dump, said) = finish(Command::new("pg_dump").args(["--column-inserts", "--no-owner", &database.url()]), "");
    // Comments and psql's own commands cannot be sent as one statement.
    let lines: Vec<_> = dump.lines().filter(|line| !line.is_empty() && !line.starts_with(['-', '\\'])).collect();
    assert!(!lines.is_empty(), "{said}");
    fs::write(fixture(2, "postgres.sql"), lines.join("\n") + "\n").unwrap();
}

//! Data folders that hold less than a store, or more.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::assert_mentions;
use crate::support::postgres::MASTER_KEY;
use crate::support::process::{Server, command, finish};

const BACKUP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/storage/format-1/backup.jsonl");
const SERVE: &[&str] = &["serve", "--listen", "127.0.0.1:0"];
const RESTORE: &[&str] = &["restore", BACKUP];

fn on(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = command(arguments);
    command.arg("--data-dir").arg(folder).env("SZMCP_MASTER_KEY", MASTER_KEY);
    command
}

fn put(folder: &Path, name: &str) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), "mine").unwrap();
}

#[track_caller]
fn assert_refuses(folder: &Path, command: &mut Command, cause: &str) {
    let listing = || finish(Command::new("find").arg(folder), "").1;
    let before = listing();
    let (succeeded, _, error) = finish(command, "");
    assert!(!succeeded && error.contains(cause) && error.contains("Nothing was changed"), "{error}");
    assert_eq!(listing(), before);
}

#[test]
fn a_store_that_has_lost_its_records_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let sled = folder.join("sled");
    assert_mentions(finish(&mut on(folder, RESTORE), "").2, "Restored");
    let losses: [&dyn Fn() -> std::io::Result<()>; 3] =
        [&|| fs::write(sled.join("db"), ""), &|| fs::remove_dir_all(&sled), &|| fs::create_dir(&sled)];
    for lose in losses {
        lose().unwrap();
        for arguments in [SERVE, &["backup", "-"], RESTORE] {
            assert_refuses(folder, &mut on(folder, arguments), "records in sled/ are missing");
        }
    }
}

#[test]
fn a_first_start_that_was_killed_is_done_again() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let new_header = folder.join("store.json.new");
    drop(Server::start(&mut on(folder, &["serve"])));
    for has_records in [true, false] {
        fs::rename(folder.join("store.json"), &new_header).unwrap();
        if !has_records {
            fs::remove_dir_all(folder.join("sled")).unwrap();
        }
        assert_mentions(Server::start(&mut on(folder, &["serve"])).fact("setup_url"), "/join/");
        assert!(!new_header.exists());
    }
}

#[test]
fn other_peoples_files_are_never_deleted() {
    let like_ours = format!("files/{}", "a".repeat(32));
    for name in ["files/notes.txt", "files/photos/one.jpg", "documents/cv.pdf", &like_ours, "restoring/chair.jpg"] {
        let folder = tempfile::tempdir().unwrap();
        put(folder.path(), name);
        assert_refuses(folder.path(), &mut on(folder.path(), RESTORE), "is no part of a store");
        assert_refuses(folder.path(), on(folder.path(), SERVE).env_remove("SZMCP_MASTER_KEY"), "cannot open");
    }

    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let names = ["files/notes.txt", "files/photos/one.jpg", &like_ours];
    drop(Server::start(&mut on(folder, &["serve"])));
    names.iter().for_each(|name| put(folder, name));
    drop(Server::start(&mut on(folder, &["serve"])));
    assert_eq!(names.map(|name| folder.join(name).exists()), [true, true, false]);
    assert_refuses(folder, &mut on(folder, RESTORE), "is no part of a store");
}

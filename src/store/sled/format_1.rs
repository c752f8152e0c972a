//! A data folder of format 1, read as the entries of a backup. Its keys are a table's name, a zero byte and the
//! record's own key, and its values are JSON.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, from_value, json};

use super::Sled;
use super::files::if_present;
use super::tree::head_key;
use crate::crypto::{Digest, Sealed};
use crate::model::{FileRecord, RecordId, RunRecord};
use crate::store::StoreResult;
use crate::store::kind::{Table, key};
use crate::store::records::controllers::DOCUMENTS;
use crate::store::records::files::{CHUNKS, STRIDE};
use crate::store::records::runs::RUNS;

/// In place of a change's number, for the block's own content.
const CONTENT: u32 = u32::MAX;

/// Without `with_files`, content that is in a file is given as null.
pub(super) fn read(old: &Sled, with_files: bool, take: &mut dyn FnMut(Value) -> StoreResult<()>) -> StoreResult<()> {
    let scan = |table: &str, prefix: &[u8]| {
        let name_length = table.len() + 1;
        old.db().scan_prefix(head_key(table, prefix)).map(move |entry| {
            let (key, value) = entry?;
            StoreResult::Ok((key[name_length..].to_vec(), serde_json::from_slice::<Value>(&value)?))
        })
    };
    let get = |table, key: &[u8]| StoreResult::Ok(scan(table, key).next().transpose()?.map(|(_, value)| value));
    let joined = |table, prefix: &[u8]| {
        let parts = scan(table, prefix).map(|part| Ok(from_value::<Sealed>(part?.1)?.0));
        StoreResult::Ok(Sealed(parts.collect::<StoreResult<Vec<_>>>()?.concat()))
    };
    let in_file = |table: &dyn Table, key: &[u8]| {
        StoreResult::Ok(if with_files { old.read_file(table, key)?.map(Sealed) } else { None })
    };

    for table in ["user", "erasure", "link", "guesses", "client", "registrations"] {
        scan(table, &[]).try_for_each(|entry| take(json!({ table: entry?.1 })))?;
    }
    let mut documents = BTreeSet::new();
    for table in ["workspace", "session", "quota", "code", "controller", "export-allowance"] {
        for entry in scan(table, &[]) {
            let (key, record) = entry?;
            for document in record["documents"].as_object().into_iter().flat_map(|documents| documents.values()) {
                documents.insert(from_value::<Digest>(document["hash"].clone())?);
            }
            take(json!({ table.replace('-', "_"): [hex::encode(key), record] }))?;
        }
    }
    for hash in documents.into_iter().filter(|hash| old.0.folder.join(format!("documents/{hash}")).exists()) {
        take(json!({ "document": [hash, in_file(&DOCUMENTS, &hash.0)?] }))?;
    }
    for entry in scan("token", &[]) {
        let (key, token) = entry?;
        take(json!({ "token": [token, get("refresh", &key)?] }))?;
        for hash in from_value::<Vec<Digest>>(get("token-bearers", &key)?.unwrap_or(json!([])))? {
            get("bearer", &hash.0)?.map_or(Ok(()), |bearer| take(json!({ "bearer": [hash, bearer] })))?;
        }
        for entry in scan("successor", &key) {
            let (_, successor) = entry?;
            take(json!({ "successor": [token["user"], token["id"], successor[0], successor[1]] }))?;
        }
    }
    for entry in scan("audit", &[]) {
        let head = entry?.1["head"].take();
        let id: RecordId = from_value(head["id"].clone())?;
        let sealed = |number: u32| joined("audit-part", &key![id, number.to_be_bytes()]);
        take(json!({ "block": { "head": head, "sealed": sealed(CONTENT)?, "changes": [] } }))?;
        for entry in scan("audit-change", &id.0) {
            let (number, fate): (u32, Value) = from_value(entry?.1)?;
            take(json!({ "change": [id, { "number": number, "fate": fate, "sealed": sealed(number)? }] }))?;
        }
    }
    for entry in scan("run", &[]) {
        let run: RunRecord = from_value(entry?.1)?;
        take(json!({ "run": [run, in_file(&RUNS, &run.id.0)?] }))?;
    }
    for entry in scan("file", &[]) {
        let file: FileRecord = from_value(entry?.1)?;
        // One that was still being written is left out.
        if file.sha256.is_some() {
            take(json!({ "file": file }))?;
            let content = if_present(fs::metadata(old.0.folder.join(format!("files/{}", file.id))))?;
            for position in 0..content.map_or(0, |content| content.len().div_ceil(STRIDE)) as u32 {
                take(
                    json!({ "chunk": [file.id, position, in_file(&CHUNKS, &key![file.id, position.to_be_bytes()])?] }),
                )?;
            }
        }
    }
    for entry in scan("export", &[]) {
        let (id, export) = entry?;
        take(json!({ "export": [export, joined("export-program", &id)?] }))?;
    }
    Ok(())
}

//! The import graph, held to the table of rooms in the architecture page.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const ARCHITECTURE: &str = include_str!("../../docs/development/architecture.md");

/// Each room's row, counted from the top.
fn rows() -> BTreeMap<&'static str, usize> {
    let table = ARCHITECTURE.lines().skip_while(|line| !line.starts_with("| Rooms |"));
    let first_cells = table.take_while(|line| line.starts_with('|')).map(|line| line.split('|').nth(1).unwrap());
    let rooms = |(row, cell): (usize, &'static str)| cell.split('`').skip(1).step_by(2).map(move |room| (room, row));
    first_cells.enumerate().flat_map(rooms).collect()
}

/// A Rust file or a template under `src/`.
struct Source {
    /// From `src/`, without the extension.
    path: String,
    is_rust: bool,
    text: String,
}

impl Source {
    fn all() -> Vec<Source> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let is_code = |file: &PathBuf| file.extension().is_some_and(|kind| kind == "rs" || kind == "html");
        let read = |file: PathBuf| Source {
            path: file.strip_prefix(&root).unwrap().with_extension("").display().to_string(),
            is_rust: file.extension().is_some_and(|kind| kind == "rs"),
            text: fs::read_to_string(&file).unwrap(),
        };
        let sources = files_under(&root).into_iter().filter(is_code).map(read);
        sources.filter(|source| source.path != "lib" && source.path != "main").collect()
    }

    fn room(&self) -> &str {
        self.path.split('/').next().unwrap()
    }

    /// The paths that it names from the crate's root or through `super`, as in `doors/kit/Rooms`.
    fn imports(&self) -> Vec<String> {
        let mut imports = Vec::new();
        let mut module: Vec<_> = self.path.split('/').filter(|name| *name != "mod").collect();
        for line in self.text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            if line.starts_with("mod ") && line.ends_with('{') {
                module.push("inline");
            }
            assert!(!line.contains("crate::{"), "{} hides rooms in a group: {line}", self.path);
            for path in line.split(|character: char| !character.is_alphanumeric() && !"_:".contains(character)) {
                let names: Vec<_> = path.split("::").filter(|name| !name.is_empty()).collect();
                let ups = names.iter().take_while(|name| **name == "super").count();
                match names.as_slice() {
                    ["crate", rest @ ..] => imports.push(rest.join("/")),
                    _ if ups > 0 => imports.push([&module[..module.len() - ups], &names[ups..]].concat().join("/")),
                    _ => {}
                }
            }
        }
        imports.retain(|import| !import.is_empty());
        imports
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
fn the_table_lists_every_room() {
    let sources = Source::all();
    assert_eq!(sources.iter().map(Source::room).collect::<BTreeSet<_>>(), rows().into_keys().collect());
}

#[test]
fn a_room_uses_only_rooms_in_rows_below_its_own() {
    let rows = rows();
    let mut breaches = BTreeSet::new();
    for source in Source::all() {
        for import in source.imports() {
            let used = import.split('/').next().unwrap();
            if used != source.room() && rows[used] <= rows[source.room()] {
                breaches.insert(format!("{} uses {import}", source.path));
            }
        }
    }
    assert!(breaches.is_empty(), "{breaches:#?}");
}

/// The sources of each door, and of the kit.
fn doors() -> impl Iterator<Item = (String, Source)> {
    let in_doors = Source::all().into_iter().filter(|source| source.room() == "doors" && source.path != "doors/mod");
    in_doors.map(|source| (source.path.split('/').nth(1).unwrap().to_owned(), source))
}

#[test]
fn a_door_uses_the_kit_and_no_other_door() {
    for (door, source) in doors() {
        for import in source.imports() {
            if let Some(used) = import.strip_prefix("doors").map(|rest| rest.split('/').nth(1).unwrap_or_default()) {
                assert!(used == door || used == "kit", "{} uses {import}", source.path);
            }
        }
    }
}

#[test]
fn a_door_knows_only_the_errors_of_the_store() {
    for (_, source) in doors() {
        for line in source.text.lines().map(str::trim).filter(|line| !line.starts_with("//")) {
            // Every other piece is inside a string.
            let code: String = line.split('"').step_by(2).collect();
            let names: Vec<_> =
                code.split(|character: char| !character.is_alphanumeric() && character != '_').collect();
            let allowed = ["", "use", "crate", "store", "StoreError", "StoreResult"];
            let touches = source.is_rust && names.contains(&"store");
            assert!(!touches || names.iter().all(|name| allowed.contains(name)), "{}: {line}", source.path);
        }
    }
}

/// So renaming a field of a page cannot change what `/api/v1` takes.
#[test]
fn a_page_reads_its_fields_into_a_type_of_its_own_door() {
    let sources: Vec<_> = doors().collect();
    for (door, source) in sources.iter().filter(|(door, _)| door == "web" || door == "oauth") {
        for extractor in ["Form<", "Query<"] {
            for name in source.text.split(extractor).skip(1).map(|rest| rest.split('>').next().unwrap()) {
                let declaration = format!("struct {name} {{");
                let is_own = sources.iter().any(|(other, source)| other == door && source.text.contains(&declaration));
                assert!(is_own || ["Nothing", "Paging"].contains(&name), "{} reads {extractor}{name}>", source.path);
            }
        }
    }
}

//! The TypeScript that gives programs their globals, and the natives that it needs beyond the engine's.

mod natives;

pub(crate) use natives::add_natives;

macro_rules! modules {
    ($($folder:literal: [$($name:literal),*],)*) => {
        &[$($(($name, include_str!(concat!($folder, "/", $name))),)*)*]
    };
}

/// Each module by its file name, which is unique whatever its folder. `prelude.ts` and what it imports are in every
/// world; the others cost nothing until `load` names them.
pub const MODULES: &[(&str, &str)] = modules! {
    ".": ["host.ts", "prelude.ts", "call.ts", "caller.ts", "globals.ts", "locale.ts", "intl.ts", "save.ts", "sort.ts", "update.ts", "zones.ts"],
    "discovery": ["help.ts", "topics.ts", "lookups.ts"],
    "paginate": ["paginate.ts", "pages.ts", "walk.ts", "patience.ts", "fields.ts", "repeats.ts", "retry.ts"],
    "values": ["json.ts", "encode.ts", "inspect.ts", "console.ts", "describe.ts", "stack.ts"],
    "web": ["url.ts", "text.ts", "clone.ts", "crypto.ts", "timers.ts"],
};

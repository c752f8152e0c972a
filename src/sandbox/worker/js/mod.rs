//! The TypeScript that gives programs their globals, and the natives that it needs beyond the engine's.

use rquickjs::{Ctx, Object, Result};

/// Each module by its file name, which is unique whatever its folder. `prelude.ts` and what it imports are in every
/// world; the others cost nothing until `load` names them.
pub const MODULES: &[(&str, &str)] =
    &[("host.ts", include_str!("host.ts")), ("prelude.ts", include_str!("prelude.ts"))];

/// Adds members to `host`, once, before the snapshot: `host.set("name", Function::new(ctx.clone(), function)?)`.
///
/// When called, a native must not keep a JavaScript value, nor make one that owns Rust memory (`Function::new`,
/// `Class`, `TypedArray::new`; use `new_copy`): a world is overwritten after its run, and no finaliser runs.
pub fn add_natives<'js>(_ctx: &Ctx<'js>, _host: &Object<'js>) -> Result<()> {
    Ok(())
}

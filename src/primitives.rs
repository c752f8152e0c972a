//! The one table of primitives. The engine makes a program's globals from it, the rewriter learns from it which names
//! are whose, and the gateway answers its questions. `docs/development/architecture.md` says how to add one.

use self::Global::{Direct, Hidden, Module, Prelude};

/// What a worker can ask the gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    Call,
    Update,
    SearchEndpoints,
    ListTags,
    ListEndpointsByTag,
    GetEndpointDetails,
    Quota,
    Activity,
    /// The worker could not parse the successful reply to this call.
    MalformedReply,
    /// The run is partial for a reason that only the worker sees, such as an incomplete list.
    Shortfall,
    /// How many characters the tool's reply has left for a long result.
    ResultRoom,
    File(FileStep),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileStep {
    Open,
    Rows,
    Text,
    Close,
}

/// How a program comes by a primitive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Global {
    /// It does not: only the engine's own modules use it.
    Hidden,
    /// Its argument goes to the gateway as it is.
    Direct,
    /// This module exports it, and is loaded when a program first names it.
    Module(&'static str),
    /// The prelude defines it, because nearly every run uses it.
    Prelude,
}

pub struct Primitive {
    pub name: &'static str,
    /// Without one, it is written in TypeScript on top of others.
    pub ask: Option<Ask>,
    pub global: Global,
    /// It changes nothing, so the rewriter may let `const zones = await zones()` reach it.
    pub is_lookup: bool,
    /// A parameter of this name gets the primitive. Not so for a name such as `save`, which may as well be a flag that
    /// `input` left out, where a function would count as true.
    pub fills_parameter: bool,
}

pub const PRIMITIVES: &[Primitive] = &[
    Primitive::new("call", Prelude).asking(Ask::Call).filling(),
    Primitive::new("update", Module("update.ts")).asking(Ask::Update),
    Primitive::new("diff", Module("update.ts")).lookup(),
    Primitive::new("paginate", Module("paginate.ts")).lookup().filling(),
    Primitive::new("zones", Module("zones.ts")).lookup(),
    Primitive::new("help", Module("help.ts")).lookup(),
    Primitive::new("search_endpoints", Module("lookups.ts")).asking(Ask::SearchEndpoints).lookup().filling(),
    Primitive::new("list_tags", Direct).asking(Ask::ListTags).lookup().filling(),
    Primitive::new("list_endpoints_by_tag", Direct).asking(Ask::ListEndpointsByTag).lookup().filling(),
    Primitive::new("get_endpoint_details", Module("lookups.ts")).asking(Ask::GetEndpointDetails).lookup().filling(),
    Primitive::new("quota", Direct).asking(Ask::Quota).lookup().filling(),
    Primitive::new("activity", Direct).asking(Ask::Activity).lookup().filling(),
    Primitive::new("save", Module("save.ts")),
    Primitive::new("emit", Module("save.ts")),
    Primitive::new("malformed_reply", Hidden).asking(Ask::MalformedReply),
    Primitive::new("shortfall", Hidden).asking(Ask::Shortfall),
    Primitive::new("room", Hidden).asking(Ask::ResultRoom),
    Primitive::new("file.open", Hidden).asking(Ask::File(FileStep::Open)),
    Primitive::new("file.rows", Hidden).asking(Ask::File(FileStep::Rows)),
    Primitive::new("file.text", Hidden).asking(Ask::File(FileStep::Text)),
    Primitive::new("file.close", Hidden).asking(Ask::File(FileStep::Close)),
];

impl Primitive {
    const fn new(name: &'static str, global: Global) -> Primitive {
        Primitive { name, ask: None, global, is_lookup: false, fills_parameter: false }
    }

    const fn asking(self, ask: Ask) -> Primitive {
        Primitive { ask: Some(ask), ..self }
    }

    const fn lookup(self) -> Primitive {
        Primitive { is_lookup: true, ..self }
    }

    const fn filling(self) -> Primitive {
        Primitive { fills_parameter: true, ..self }
    }

    pub fn named(name: &str) -> Option<&'static Primitive> {
        PRIMITIVES.iter().find(|primitive| primitive.name == name)
    }

    /// Those that programs can use.
    pub fn globals() -> impl Iterator<Item = &'static Primitive> {
        PRIMITIVES.iter().filter(|primitive| primitive.global != Hidden)
    }
}

impl Ask {
    pub fn named(name: &[u8]) -> Option<Ask> {
        Primitive::named(str::from_utf8(name).ok()?)?.ask
    }

    pub fn name(self) -> &'static str {
        PRIMITIVES.iter().find(|primitive| primitive.ask == Some(self)).expect("the table has every question").name
    }
}

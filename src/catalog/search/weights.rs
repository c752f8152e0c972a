//! The ranking's numbers, set by hand and adjusted on `tests/search/tuning.jsonl` alone.

/// What a match is worth in each `Part`.
pub(super) const PART_WORTH: [f32; 8] = [1.0, 0.95, 0.85, 0.8, 0.78, 0.6, 0.5, 0.25];
/// How much a hundred fields dilute a match in a schema.
pub(super) const DILUTION: f32 = 0.15;
/// A match through the vocabulary, against one of the query's own word.
pub(super) const SYNONYM: f32 = 0.85;
/// The same for a generic word such as "network", and what a bare number is worth.
pub(super) const VAGUE: f32 = 0.55;
/// A wording of several terms is divided by their number to this power.
pub(super) const LONG_WORDING: f32 = 0.4;
/// A match of a generic word or a common verb.
pub(super) const WEAK_WORD: f32 = 0.3;
/// An idea after a preposition, which tends to say where rather than what.
pub(super) const CIRCUMSTANCE: f32 = 0.9;
/// Two neighbours of the query that are neighbours in the operation too.
pub(super) const PAIR: f32 = 0.7;
/// What any match is worth, however common its term.
pub(super) const BASE_RARITY: f32 = 1.5;
/// How much a tag that has a term only in its schemas makes that term common.
pub(super) const FIELD_COMMONNESS: f32 = 0.3;

/// The cost of a term of the path's subject that the query lacks.
pub(super) const UNASKED: f32 = 1.0;
/// The same for a term earlier in the path, for one that only scopes it (`/rkszones/{id}`), and for a weak one.
pub(super) const ANCESTOR_SHARE: f32 = 0.8;
pub(super) const SCOPE_SHARE: f32 = 0.3;
pub(super) const WEAK_SHARE: f32 = 0.2;

/// Main operations have wide schemas: the reward per logarithm of the number of fields.
pub(super) const WIDTH: f32 = 0.2;
/// Main resources have many operations: the reward per logarithm of the number under the tag.
pub(super) const FAMILY: f32 = 0.15;
/// PATCH goes before the PUT beside it, which replaces everything.
pub(super) const PATCHES: f32 = 0.3;
/// The cost of being only for old firmware.
pub(super) const LEGACY: f32 = 0.7;
/// What a switch operation gains when the query says "switch", and loses when it does not.
pub(super) const SWITCH_NAMED: f32 = 3.6;
pub(super) const SWITCH_UNNAMED: f32 = 0.8;
/// A match of the word "switch" itself, which half of those operations have by chance.
pub(super) const SWITCH_WORD: f32 = 0.4;
/// The cost of each better result with the same tag and effect.
pub(super) const REPETITION: f32 = 0.3;

/// A row for each `Intent`, a column for each `Effect`.
pub(super) const AGREEMENT: [[f32; 7]; 9] = [
    // Lists, ReadsOne, Creates, Updates, Resets, Deletes, Acts
    [1.5, 0.8, 0.5, 0.3, -1.5, -1.0, 0.5],    // Unstated
    [2.5, 1.6, -1.0, -1.0, -2.5, -2.0, -0.5], // Question
    [2.5, 2.0, -1.0, -1.0, -2.5, -2.0, -0.5], // Read
    [3.0, 1.0, -1.0, -1.0, -2.5, -2.0, -0.5], // List
    [-0.5, -1.0, 2.5, 0.5, -2.0, -2.0, 1.2],  // Create
    [0.0, -0.5, 1.0, 2.5, -1.5, -1.5, 1.0],   // Update
    [-1.0, -1.0, -1.0, 2.0, 1.8, 0.8, 1.2],   // Disable
    [-1.0, -1.0, -1.0, 0.0, 1.2, 3.0, 0.5],   // Delete
    [0.0, -0.3, 1.0, 1.0, -1.5, -1.0, 2.0],   // Act
];

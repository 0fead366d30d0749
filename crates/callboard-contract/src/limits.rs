//! What a contract may cost. Past a limit, the finding is `too-large`.

/// The bytes in a contract's files, all together.
pub const MAX_BYTES: usize = 32 << 20;

/// How deep lists and maps nest in one file, and how many `$ref`s lead straight to another.
pub const MAX_DEPTH: usize = 128;

/// The values that a file's YAML aliases add to it. Text counts once more for every 32 bytes.
pub const MAX_ALIASED: usize = 1_000_000;

/// The tokens in a subject.
pub const MAX_TOKENS: usize = 64;

/// The schemas that apply to one value, counting each way to them.
pub const MAX_APPLIED: usize = 200_000;

/// What each field and item of an invalid value adds to that, in the search for its fault.
pub const MAX_APPLIED_PER_PART: usize = 100;

/// The levels of a value, times the longest chain of `allOf`, `oneOf` and the like in its schema.
pub const MAX_NESTED_SCHEMAS: usize = 1024;

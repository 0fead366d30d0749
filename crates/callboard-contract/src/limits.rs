//! What a contract may cost. Past a limit, the finding is `too-large`.

/// The bytes in a contract's files, all together.
pub const MAX_BYTES: usize = 32 << 20;

/// How deep lists and maps nest in one file, and how many `$ref`s lead straight to another.
pub const MAX_DEPTH: usize = 128;

/// The values that a file's YAML aliases add to it. Text counts once more for every 32 bytes.
pub const MAX_ALIASED: usize = 1_000_000;

/// The tokens in a subject.
pub const MAX_TOKENS: usize = 64;

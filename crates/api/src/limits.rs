//! The limits that the manual states.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Text in one reply.
pub const REPLY_BYTES: usize = 48 * KIB;
/// What a tool may fill with content. Codex drops the middle of a reply of over 36,000 bytes or so,
/// and the cursor would then skip that.
pub const PAGE_BYTES: usize = 34 * KIB;
/// Of files, in one read. OpenCode keeps 2,000 lines of a reply.
pub const PAGE_LINES: usize = 1900;
pub const REQUEST_BYTES: usize = 16 * MIB;
/// The largest file that is held in memory whole, and so the largest that can be edited.
pub const EDIT_BYTES: usize = 64 * MIB;
pub const IMPORT_BYTES: usize = 100 * MIB;
/// The largest file of which the history keeps a version.
pub const KEPT_BYTES: usize = 128 * MIB;
/// Linux refuses a single argument of 128 KiB.
pub const COMMAND_BYTES: usize = 120 * KIB;
pub const JOB_OUTPUT_BYTES: usize = 64 * MIB;
pub const PENDING_PER_CLIENT: usize = 200;
/// The stored plans of one client's pending requests, together.
pub const PENDING_BYTES_PER_CLIENT: usize = 256 * MIB;
pub const JOBS_PER_CLIENT: usize = 64;
pub const DEFAULT_WAIT_SECONDS: u64 = 25;
/// Clients give up on a call after about a minute.
pub const MAX_WAIT_SECONDS: u64 = 45;

//! What the tools that change files share.

use deskgate_api::{Result, bail};
use deskgate_platform::sha256_hex;

const SHORTEST_HASH: usize = 12;

/// Checks the hash that the client read the file at. Its first 12 digits are enough.
pub(super) fn check_hash(
    expected: Option<&str>,
    content: Option<&[u8]>,
    shown: &str,
) -> Result<()> {
    let Some(expected) = expected.map(str::to_ascii_lowercase) else { return Ok(()) };
    if expected.len() < SHORTEST_HASH || !expected.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        bail!(
            InvalidArgument,
            "expected_sha256 is not a hash. Copy it from the heading that file_read gave."
        );
    }
    if !content.is_some_and(|content| sha256_hex(content).starts_with(&expected)) {
        bail!(
            Stale,
            "{shown} has changed since it had that hash. Read it again, then repeat the change."
        );
    }
    Ok(())
}

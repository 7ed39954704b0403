//! Random ids and tokens, and the hash that stands for a token or a file.

use data_encoding::{BASE32_NOPAD, BASE64URL_NOPAD, HEXLOWER};
use ring::digest::{SHA256, digest};

/// `prefix`, an underscore and 60 random bits. Short, because a model has to copy it.
pub fn random_id(prefix: &str) -> String {
    format!("{prefix}_{}", BASE32_NOPAD.encode(&random::<8>())[..12].to_ascii_lowercase())
}

/// `prefix`, an underscore and 256 random bits, safe in a URL.
pub fn random_token(prefix: &str) -> String {
    format!("{prefix}_{}", BASE64URL_NOPAD.encode(&random::<32>()))
}

/// On a processor with no SHA instructions, `ring` is twice as fast as `sha2`.
pub fn sha256(bytes: impl AsRef<[u8]>) -> impl AsRef<[u8]> {
    digest(&SHA256, bytes.as_ref())
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    HEXLOWER.encode(sha256(bytes).as_ref())
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system provides random numbers");
    bytes
}

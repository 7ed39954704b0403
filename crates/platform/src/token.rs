//! Random ids and tokens, and the hash that stands for a token or a file.

use data_encoding::{BASE32_NOPAD, BASE64URL_NOPAD, HEXLOWER};
use sha2::{Digest, Sha256};

/// `prefix`, an underscore and 60 random bits. Short, because a model has to copy it.
pub fn random_id(prefix: &str) -> String {
    format!("{prefix}_{}", BASE32_NOPAD.encode(&random::<8>())[..12].to_ascii_lowercase())
}

/// `prefix`, an underscore and 256 random bits, safe in a URL.
pub fn random_token(prefix: &str) -> String {
    format!("{prefix}_{}", BASE64URL_NOPAD.encode(&random::<32>()))
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    HEXLOWER.encode(&Sha256::digest(bytes))
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system provides random numbers");
    bytes
}

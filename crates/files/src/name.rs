//! Checks on a path's text, made before any call to the file system.

use std::sync::LazyLock;

use deskgate_api::{Result, bail, shorten};

const LONGEST_PATH: usize = 4096;

/// WSL passes names on to NTFS, so it gets Windows' rules for names too.
static UNDER_WSL: LazyLock<bool> = LazyLock::new(|| std::env::var_os("WSL_DISTRO_NAME").is_some());

pub(crate) fn check(path: &str) -> Result<()> {
    if path.len() > LONGEST_PATH || path.chars().any(|c| c.is_ascii_control()) {
        bail!(
            InvalidPath,
            "{:?} is too long or holds a control character. Copy the path from directory_list.",
            shorten(path, 80)
        );
    }
    if (cfg!(windows) || *UNDER_WSL)
        && let Some(fault) = windows_fault(path)
    {
        bail!(InvalidPath, "{path} {fault}, which is not safe on Windows. Use a plain name.");
    }
    Ok(())
}

fn windows_fault(path: &str) -> Option<&'static str> {
    let rest = match path.as_bytes() {
        // Merely looking at such a path sends the owner's credentials to the host that it names.
        [b'/' | b'\\', b'/' | b'\\' | b'?', ..] => return Some("is a network or device path"),
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => &path[3..],
        _ => path,
    };
    rest.split(['/', '\\']).filter(|name| !matches!(*name, "" | "." | "..")).find_map(|name| {
        if name.contains([':', '<', '>', '"', '|', '?', '*']) {
            Some("holds a colon or another reserved character")
        } else if name.ends_with(['.', ' ']) {
            Some("has a name that ends in a dot or a space")
        } else if is_device(name) {
            Some("names a device")
        } else {
            is_short_alias(name).then_some("has a short 8.3 name")
        }
    })
}

fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
    let port = stem.strip_prefix("com").or_else(|| stem.strip_prefix("lpt"));
    let digit = |port: &str| port.chars().count() == 1 && "0123456789¹²³".contains(port);
    matches!(&*stem, "con" | "prn" | "aux" | "nul" | "conin$" | "conout$")
        || port.is_some_and(digit)
}

fn is_short_alias(name: &str) -> bool {
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    let numbered = stem.rsplit_once('~').is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    numbered && stem.len() <= 8 && extension.len() <= 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_rules_refuse_aliases_streams_and_devices() {
        let refused = [
            r"\\host\share\a",
            "//host/share",
            r"\\?\C:\a",
            r"\??\C:\a",
            "a.txt:stream",
            "C:a",
            ".git./config",
            ".env ",
            "GIT~1/config",
            "nul",
            "src/CON.txt",
            "com¹",
            "aux .c",
        ];
        for path in refused {
            assert!(windows_fault(path).is_some(), "{path}");
        }
    }

    #[test]
    fn windows_rules_allow_ordinary_names() {
        for path in
            [r"D:\Side Work\p\a.txt", "../a", "console.txt", "com10", "a~b", "notes-v2~1.md"]
        {
            assert_eq!(windows_fault(path), None, "{path}");
        }
    }
}

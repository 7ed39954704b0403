//! Which paths hold secrets, and which are executed by other programs.
//!
//! Only the path decides, so code that merely looks like a secret is never hidden. Names are
//! compared as the most lenient file system would compare them.

use std::borrow::Cow;

const SECRET_FOLDERS: &[&str] = &[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store"];
const SECRET_NAMES: &[&str] = &[
    ".netrc",
    "_netrc",
    ".pgpass",
    ".pypirc",
    ".npmrc",
    ".htpasswd",
    ".git-credentials",
    ".dev.vars",
    ".vault-token",
    ".credentials.json",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "application_default_credentials.json",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    "service-account.json",
    "service_account.json",
    "serviceaccountkey.json",
    "kubeconfig",
    ".terraformrc",
    ".s3cfg",
    ".my.cnf",
    ".secrets",
    ".bash_history",
    ".zsh_history",
];
const SECRET_EXTENSIONS: &[&str] =
    &["pem", "key", "p8", "p12", "pfx", "jks", "keystore", "ppk", "kdbx", "tfstate", "tfvars"];
/// Of files with data.
const SECRET_STARTS: &[&str] = &["secrets.", "credentials (", "client_secret"];
const PRIVATE_KEYS: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
/// A repository's configuration is here because a remote's address can hold a token.
const SECRET_ENDINGS: &[&str] =
    &[".git/config", ".docker/config.json", ".config/gh/hosts.yml", ".codex/auth.json"];
const BACKUP_ENDINGS: &[&str] = &[".bak", ".backup", ".old", ".orig", ".save", ".swp"];
const EXAMPLE_MARKS: &[&str] = &["example", "sample", "template", "dist", "defaults", "schema"];

/// Files and folders that git, a shell, an editor or an agent runs or takes commands from.
pub const PROTECTED_NAMES: &[&str] = &[
    ".git",
    ".githooks",
    ".husky",
    ".gitconfig",
    ".gitmodules",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".lefthook.yml",
    ".envrc",
    ".mise.toml",
    "mise.toml",
    ".bashrc",
    ".bash_profile",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".vscode",
    ".idea",
    ".zed",
    ".helix",
    ".nvim.lua",
    ".exrc",
    ".dir-locals.el",
    ".devcontainer",
    ".mcp.json",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".windsurf",
    ".opencode",
    "opencode.json",
];

/// `path` is a file's, with `/` between its names.
pub fn is_secret(path: &str) -> bool {
    let folded = fold(path);
    let path = original(&folded);
    let name = names(path).next_back().unwrap_or_default().trim_matches('#');
    if names(path).any(|folder| SECRET_FOLDERS.contains(&folder)) {
        return true;
    }
    let (stem, extension) = name.rsplit_once(['.']).unwrap_or((name, ""));
    let is_environment = extension == "env"
        || name.strip_prefix(".env").is_some_and(|rest| rest.starts_with(['.', '-', '_', ' ']))
        // `.envrc` itself is mostly committed, and loads its secrets from these.
        || name.starts_with(".envrc.");
    let is_example = || {
        extension != "local"
            && name.split(['.', '-', '_']).any(|part| EXAMPLE_MARKS.contains(&part))
    };
    let is_key = |key: &&str| name.starts_with(key) && extension.is_empty();
    let is_store = || {
        SECRET_STARTS.iter().any(|start| stem.starts_with(start))
            || stem.contains("firebase-adminsdk")
    };
    if is_environment {
        return !is_example();
    }
    SECRET_NAMES.contains(&name)
        || SECRET_EXTENSIONS.contains(&extension)
        || PRIVATE_KEYS.iter().any(is_key)
        || SECRET_ENDINGS.iter().any(|ending| ends_with(path, ending))
        || matches!(extension, "json" | "yaml" | "yml" | "toml") && is_store() && !is_example()
}

/// Without the ending and the number that a backup gets.
fn original(path: &str) -> &str {
    let path = BACKUP_ENDINGS.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let bare = path.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('.');
    bare.filter(|bare| !bare.is_empty() && !bare.ends_with('/')).unwrap_or(path)
}

pub fn is_protected(path: &str) -> bool {
    let path = fold(path);
    names(&path).any(|name| PROTECTED_NAMES.contains(&name))
        || [".cargo/config.toml", ".cargo/config"].iter().any(|ending| ends_with(&path, ending))
        || path.ends_with(".code-workspace")
}

/// Whether `path` is `folder` or lies below it, in any spelling.
pub fn is_within(path: &str, folder: &str) -> bool {
    std::path::Path::new(&*fold(path)).starts_with(&*fold(folder))
}

/// A list of characters is searched for in place, which for short names beats one character's `memchr`.
fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split(['/'])
}

fn ends_with(path: &str, ending: &str) -> bool {
    path.strip_suffix(ending).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// Lowers the case, and drops what NTFS and HFS+ ignore in a name and an editor's backup mark.
fn fold(path: &str) -> Cow<'_, str> {
    let plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'/' | b'.' | b'_' | b'-');
    if path.bytes().all(plain) && !path.ends_with('.') && !path.contains("./") {
        let has_capital = path.bytes().any(|byte| byte.is_ascii_uppercase());
        return if has_capital { path.to_ascii_lowercase().into() } else { path.into() };
    }
    let ignored = |c: char| matches!(c, '\u{200C}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{206A}'..='\u{206F}' | '\u{FEFF}');
    // Going through upper case also folds letters such as the long s.
    let folded = path.replace(ignored, "").to_lowercase().to_uppercase().to_lowercase();
    let names = folded.split(['/', '\\']).map(|name| name.trim_end_matches(['.', ' ', '~']));
    names.collect::<Vec<_>>().join("/").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_in_any_spelling() {
        let secrets = [
            ".env",
            "a/.ENV",
            ".ẞh/config",
            ".env.local",
            ".env~",
            "prod.env",
            "tls/server.key",
            "ID_RSA",
            ".ssh/config",
            ".ſsh/config",
            ".env.",
            "sub/.git/config",
            "example.com.key",
            "terraform.tfstate.backup",
            "id_rsa.old",
            ".env_local",
            ".envrc.private",
            ".env copy",
            "#.env#",
            ".env.dist.local",
            "dev-env-sample.key",
            "terraform.tfstate.1700000000.backup",
            "server.key.1",
            "prod.tfvars",
            "secrets.prod.yaml",
            "credentials (1).json",
            "serviceAccountKey.json",
            "app-firebase-adminsdk-x.json",
            "client_secret_1.json",
        ];
        for path in secrets {
            assert!(is_secret(path), "{path}");
        }
    }

    #[test]
    fn look_alikes_are_not_secret() {
        let ordinary = [
            ".env.example",
            ".env.local.sample",
            "env.rs",
            ".envrc.example",
            "src/secrets.py",
            "id_rsa.pub",
            "key.rs",
            "credentials/mod.rs",
            ".env/bin/python",
            "my.git/config",
            "example.env",
            "secrets.example.yaml",
            "secrets.test.ts",
            "man/git.1",
        ];
        for path in ordinary {
            assert!(!is_secret(path), "{path}");
        }
    }

    #[test]
    fn protected_names_are_known_in_any_spelling() {
        for path in
            [".git/hooks/x", "a/.GIT", ".g\u{200C}it/config", ".git./x", ".VSCode/tasks.json"]
        {
            assert!(is_protected(path), "{path}");
        }
        for path in [".gitignore", ".github/ci.yml", "git/config", "..notes"] {
            assert!(!is_protected(path), "{path}");
        }
    }
}

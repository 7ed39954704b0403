//! What a command gets of the owner's home folder: toolchains, package caches and settings.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use deskgate_platform::home_dir;

/// Programs, and the libraries that they come with.
const TOOLCHAINS: &[&str] = &[
    ".asdf",
    ".bun/bin",
    ".deno/bin",
    ".dotnet",
    ".fnm",
    ".ghcup",
    ".goenv",
    ".local/bin",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".nix-profile",
    ".nodenv",
    ".nvm",
    ".opam",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".sdkman",
    ".virtualenvs",
    ".volta",
    ".cache/ms-playwright",
    ".cache/pypoetry/virtualenvs",
    "anaconda3",
    "miniconda3",
    "miniforge3",
    "sdk",
];
/// Each names a toolchain that may be anywhere.
const TOOLCHAIN_VARIABLES: &[&str] = &[
    "RUSTUP_HOME",
    "GOROOT",
    "JAVA_HOME",
    "DOTNET_ROOT",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYENV_ROOT",
    "NVM_DIR",
    "ANDROID_HOME",
];
/// Each names a file of certificate authorities.
const AUTHORITY_VARIABLES: &[&str] = &[
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "NODE_EXTRA_CA_CERTS",
];
const PNPM_STORE: &str = ".local/share/pnpm/store";
const CACHES: &[&str] = &[
    ".cargo/registry",
    ".cargo/git",
    ".npm/_cacache",
    ".cache/pip",
    ".cache/uv",
    ".cache/yarn",
    ".cache/pnpm",
    ".cache/node",
    ".cache/deno",
    ".cache/pre-commit",
    PNPM_STORE,
    ".bun/install/cache",
    "go/pkg/mod",
    ".nuget/packages",
    ".m2/repository",
    ".gradle/caches",
    ".gradle/wrapper",
];
/// They say which mirror or version to use. A copy goes in, without credentials.
const SETTINGS: &[&str] = &[
    ".cargo/config.toml",
    ".npmrc",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".config/go/env",
    ".tool-versions",
    ".config/mise/config.toml",
];

pub(crate) struct Home {
    pub path: PathBuf,
    pub cargo: PathBuf,
}

impl Home {
    pub fn locate() -> Self {
        let path = home_dir()
            .filter(|home| home.parent().is_some())
            .unwrap_or_else(|| "/home/user".into());
        let cargo = env::var_os("CARGO_HOME").and_then(|cargo| fs::canonicalize(cargo).ok());
        Self { cargo: cargo.unwrap_or_else(|| path.join(".cargo")), path }
    }

    fn place(&self, name: &str) -> PathBuf {
        name.strip_prefix(".cargo/")
            .map_or_else(|| self.path.join(name), |rest| self.cargo.join(rest))
    }

    /// The folders and certificates to read that exist, by the names that the environment of `command` has for them.
    pub fn toolchains(&self, command: &Command) -> Vec<PathBuf> {
        let variable = |wanted: &str| crate::variable(command, wanted);
        let on_path =
            env::split_paths(variable("PATH").unwrap_or_default()).map(|bin| self.around(bin));
        let named = TOOLCHAIN_VARIABLES.iter().filter_map(|name| variable(name)).map(PathBuf::from);
        let mut all: Vec<_> =
            TOOLCHAINS.iter().map(|name| self.place(name)).chain(named).chain(on_path).collect();
        // Whatever holds the home folder or Cargo's credentials is more than a toolchain.
        all.retain(|folder| {
            let is_too_wide =
                |real: PathBuf| self.path.starts_with(&real) || self.cargo.starts_with(&real);
            folder.is_absolute()
                && folder.is_dir()
                && !fs::canonicalize(folder).is_ok_and(is_too_wide)
        });
        let mut authorities: Vec<_> = AUTHORITY_VARIABLES
            .iter()
            .filter_map(|name| variable(name))
            .map(PathBuf::from)
            .collect();
        authorities.retain(|file| file.is_absolute() && has_only_certificates(file));
        all.append(&mut authorities);
        all.sort();
        all.dedup_by(|inner, outer| {
            inner.starts_with(&outer)
                && inner.starts_with(&self.cargo) == outer.starts_with(&self.cargo)
        });
        all
    }

    /// The installation that a `bin` folder belongs to, unless that is a repository or a general place.
    fn around(&self, bin: PathBuf) -> PathBuf {
        let is_installation = |top: &&Path| {
            let has_libraries = bin.ends_with("bin")
                && ["lib", "conda-meta"].iter().any(|name| top.join(name).is_dir())
                && !top.join(".git").exists();
            (has_libraries || bin.ends_with("shims"))
                && !top.ends_with(".local")
                && !self.path.starts_with(top)
                && !self.cargo.starts_with(top)
        };
        bin.parent().filter(is_installation).map_or_else(|| bin.clone(), Path::to_owned)
    }

    /// Where tools look for each cache, and where the project keeps its own in `store`.
    pub fn caches(&self, store: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        CACHES
            .iter()
            .map(move |name| (self.place(name), store.join("caches").join(name.replace('/', "-"))))
    }

    /// The owner's settings, and the caller's `files`, each with its place.
    pub fn files(&self, files: &[(&str, String)]) -> Vec<(PathBuf, String)> {
        let copy = |name: &&str| {
            let path = self.place(name);
            fs::read_to_string(&path).ok().map(|text| (path, without_credentials(&text)))
        };
        let given = files.iter().map(|(name, text)| (self.place(name), text.clone()));
        // pnpm would move its store, which is on another mount, and then refuse the owner's installs.
        let store = |key: &str| match cfg!(target_os = "linux") {
            true => format!("{key}{}\n", self.place(PNPM_STORE).display()),
            false => String::new(),
        };
        let mirrors = [
            (".config/pnpm/rc", store("store-dir=")),
            (".config/pnpm/config.yaml", store("storeDir: ")),
            (".yarnrc", String::new()),
            (".yarnrc.yml", String::new()),
        ];
        let mirrors = mirrors.into_iter().filter_map(|(name, own)| {
            let text = own + &mirror_in(&fs::read_to_string(self.place(name)).unwrap_or_default());
            (!text.is_empty()).then(|| (self.place(name), text))
        });
        SETTINGS.iter().filter_map(copy).chain(given).chain(mirrors).collect()
    }
}

fn has_only_certificates(file: &Path) -> bool {
    let is_public =
        |text: String| text.contains("BEGIN CERTIFICATE") && !text.contains("PRIVATE KEY");
    // The system's own are in sight, and long.
    !file.starts_with("/etc") && file.is_file() && fs::read_to_string(file).is_ok_and(is_public)
}

/// The lines that name a registry, from a format whose credentials cannot be told apart.
fn mirror_in(settings: &str) -> String {
    let mut is_in_scopes = false;
    let names_one = |line: &&str| {
        let (is_indented, own) = (line.starts_with([' ', '\t']), line.trim());
        if !is_indented && !own.is_empty() && !own.starts_with('#') {
            is_in_scopes = own == "npmScopes:";
        }
        let name = own.split([' ', '=']).next().unwrap_or_default().trim_matches(['"', '\'', ':']);
        let is_registry = matches!(name, "registry" | "npmRegistryServer")
            || name.starts_with('@') && name.ends_with(":registry");
        is_registry && (!is_indented || is_in_scopes) || is_in_scopes && own.ends_with(':')
    };
    without_credentials(&String::from_iter(settings.split_inclusive('\n').filter(names_one)))
}

/// Drops each setting that is named like a credential, and the user part of each address.
pub(crate) fn without_credentials(settings: &str) -> String {
    const WORDS: &[&str] =
        &["auth", "token", "pass", "secret", "extraheader", "_key", "-key", "apikey"];
    let is_credential = |line: &&str| {
        let name = line.split_once('=').map(|(name, _)| name.to_ascii_lowercase());
        // A scope can have any name, and without its mirror it would come from the public registry.
        let name = name.filter(|name| !name.trim_end().ends_with(":registry"));
        name.is_some_and(|name| WORDS.iter().any(|word| name.contains(word)))
    };
    let mut clean = String::new();
    for line in settings.split_inclusive('\n').filter(|line| !is_credential(line)) {
        for (index, part) in line.split("://").enumerate() {
            let authority = part.split(['/', ' ', '"']).next().filter(|_| index > 0);
            let user = authority
                .and_then(|authority| authority.rfind('@'))
                .filter(|end| &part[..*end] != "git");
            clean.extend([
                if index > 0 { "://" } else { "" },
                &part[user.map_or_default(|end| end + 1)..],
            ]);
        }
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_the_rest_stays() {
        let plain =
            "[remote \"o\"]\n\turl = ssh://git@host.example/a@b\n\temail = me@host.example\n";
        assert_eq!(without_credentials(plain), plain);
        let scoped = "@compass:registry=https://mirror.example/\n";
        assert_eq!(without_credentials(scoped), scoped);
        let yarn = "npmAuthToken: abc\nnpmRegistryServer: https://me:pw@mirror.example\n";
        assert_eq!(mirror_in(yarn), "npmRegistryServer: https://mirror.example\n");
        let private = "//host.example/:_authToken=abc\nurl = https://me:p@ss@host.example/a\n\textraheader = x\n";
        assert_eq!(without_credentials(private), "url = https://host.example/a\n");
    }

    #[test]
    fn a_scope_keeps_its_mirror_and_loses_its_token() {
        for (kept, dropped) in [
            ("\"@acme:registry\" \"https://a.example\"\n", "\"//a.example/:_authToken\" x\n"),
            ("@acme:registry=https://a.example\n", "_auth=x\n"),
            (
                "npmScopes:\n  acme:\n    npmRegistryServer: https://a.example\n",
                "    npmAuthToken: x\nnpmRegistries:\n  //a.example:\n    npmAuthToken: x\n",
            ),
        ] {
            assert_eq!(mirror_in(&[kept, dropped].concat()), kept);
        }
    }
}

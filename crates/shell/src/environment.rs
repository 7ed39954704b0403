//! The environment that a job gets: the owner's, less credentials and anything interactive.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

const FIXED: &[(&str, &str)] = &[
    ("NO_COLOR", "1"),
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
];

pub(crate) static PATH: LazyLock<OsString> = LazyLock::new(crate::login::path);

pub(crate) static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| {
    let inherited = env::vars_os().filter(|(name, _)| !is_withheld(&name.to_string_lossy()));
    // On a pipe, Python there would write in the ANSI code page.
    let python = cfg!(windows).then_some(&("PYTHONIOENCODING", "utf-8"));
    let fixed = FIXED.iter().chain(python).map(|(name, value)| (name.into(), value.into()));
    // With a junk HOME, tools put their caches in the project.
    let is_junk =
        cfg!(unix) && env::var_os("HOME").is_none_or(|home| !Path::new(&home).is_absolute());
    let home = is_junk
        .then(deskgate_platform::home_dir)
        .flatten()
        .map(|home| ("HOME".into(), home.into()));
    inherited.chain(fixed).chain(home).chain([("PATH".into(), PATH.clone())]).collect()
});

/// Asks the owner's shell for its `PATH` now, so that the first command need not wait for that.
pub fn prepare() {
    LazyLock::force(&ENVIRONMENT);
}

pub fn owner_path() -> &'static OsString {
    &PATH
}

/// A program on the owner's `PATH` with a job's environment. Neither it nor anything on its own
/// `PATH` is in `project`.
pub fn installed(program: &str, project: &Path) -> Option<Command> {
    let is_outside =
        |path: &PathBuf| dunce::canonicalize(path).is_ok_and(|real| !real.starts_with(project));
    let mut folders: Vec<_> = env::split_paths(&*PATH).filter(is_outside).collect();
    let found =
        which::which_in(program, env::join_paths(&folders).ok(), "/").ok().filter(is_outside)?;
    // The sandbox shows what is on the `PATH`, and a Node program needs its packages.
    let real = dunce::canonicalize(&found).ok()?;
    folders.extend(
        real.ancestors()
            .filter(|folder| folder.ends_with("node_modules"))
            .last()
            .map(Path::to_owned),
    );
    let mut command = Command::new(found);
    command
        .env_clear()
        .envs(ENVIRONMENT.iter().map(|(name, value)| (name, value)))
        .env("PATH", env::join_paths(folders).ok()?);
    Some(command)
}

fn is_withheld(name: &str) -> bool {
    const WORDS: &[&str] = &["KEY", "PASS", "PASSPHRASE", "CREDENTIAL", "PAT"];
    const ENDINGS: &[&str] = &[
        "TOKEN",
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "APIKEY",
        "ACCESSKEY",
        "PRIVATEKEY",
        "SECRETKEY",
    ];
    let is_credential = |word: &str| {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        // Several tokens are a model's.
        let one = word.strip_suffix('S').filter(|one| *one != "TOKEN").unwrap_or(word);
        [word, one]
            .iter()
            .any(|own| WORDS.contains(own) || ENDINGS.iter().any(|end| own.ends_with(end)))
    };
    let name = name.to_ascii_uppercase();
    // These make a shell run something other than the command that was approved.
    let changes_the_shell =
        matches!(&*name, "BASH_ENV" | "ENV" | "CDPATH") || name.starts_with("BASH_FUNC_");
    // Git refuses to start when one of its numbered settings is missing, and they can hold tokens.
    let git_setting =
        name.starts_with("GIT_CONFIG_") && !matches!(&name[11..], "GLOBAL" | "SYSTEM" | "NOSYSTEM");
    git_setting
        || name.ends_with("_AUTH")
        || name.ends_with("_PWD")
        || changes_the_shell
        || name.starts_with("DESKGATE_")
        || name.split('_').any(is_credential)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_withheld_and_the_rest_is_not() {
        for name in [
            "GITHUB_TOKEN",
            "OPENAI_API_KEY",
            "aws_secret_access_key",
            "BASH_ENV",
            "DESKGATE_HOME",
            "PGPASSWORD",
            "CLIENTSECRET",
            "API_KEYS",
            "GH_TOKEN2",
            "DB_PASS",
            "npm_config__auth",
            "GOOGLE_APPLICATION_CREDENTIALS",
            "GIT_CONFIG_COUNT",
        ] {
            assert!(is_withheld(name), "{name}");
        }
        for name in
            ["PATH", "HOME", "TOKENIZERS_PARALLELISM", "MAX_TOKENS", "KEYMAP", "SSH_AUTH_SOCK"]
        {
            assert!(!is_withheld(name), "{name}");
        }
    }
}

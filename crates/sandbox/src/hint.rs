//! Says which argument to ask for, when a failure looks like the sandbox's doing.

use deskgate_api::visible_line;

use crate::Refusals;

const NO_NETWORK: &str =
    "It has no network. Ask with network: true for package registries, or a list of hosts.";
/// What tools print, in lower case, and the advice for it. The first that fits is given.
const SIGNS: &[(&[&str], &str)] = &[
    (
        &[
            "publickey",
            "could not read username",
            "docker.sock",
            "docker daemon",
            "gh auth login",
            "no new privileges",
            "ssh: ",
            "gpg failed",
        ],
        "It has none of the owner's keys, logins or sockets. If it needs them, ask with unconfined: true.",
    ),
    (
        &[
            "could not resolve",
            "couldn't resolve",
            "name resolution",
            "eai_again",
            " enotfound",
            "network is unreachable",
            "enetunreach",
            "dns error",
            "dial tcp",
            "nu1301",
            "unknownhost",
            "name or service not known",
        ],
        NO_NETWORK,
    ),
    (
        &[
            "connection refused",
            "econnrefused",
            "failed to connect to localhost",
            "failed to connect to 127.0.0.1",
        ],
        "Its localhost has only this project's jobs, and none listens there. The owner can open a port of theirs with `deskgate project set NAME --ports PORT`.",
    ),
    (
        &[
            "read-only file system",
            "erofs",
            "resource busy",
            "operation not permitted",
            "can only add regular files",
            "unsupported file type",
        ],
        "It cannot write outside the project, or create, change or remove git, editor or agent configuration. Ask for a path with outside_paths.",
    ),
    (
        &["interrupted system call", "eintr"],
        "A signal can interrupt the opening of a file there. Run it again.",
    ),
    (
        &["not a git repository"],
        "A repository around the project is out of its sight. Ask for that folder with outside_paths.",
    ),
];
const MISSING: &[&str] = &["no such file", "enoent", "not found"];
const DENIED: &[&str] = &["permission denied", "eacces", "resource busy"];
/// Git says these and goes on, with exit code 0.
const HALF_DONE: &[&str] =
    &["unable to unlink", "unable to create file", "cannot create directory at"];
const NO_SETTINGS: &[&str] = &["could not write config file", "could not lock config file"];

/// A command that has ended.
pub struct Ran<'a> {
    pub output: &'a str,
    pub failed: bool,
    pub refused: &'a Refusals,
    pub project: &'a str,
    pub is_secret: fn(&str) -> bool,
    /// Whether the project has a file at this path.
    pub exists: &'a dyn Fn(&str) -> bool,
    /// Whether the owner has a program of this name.
    pub is_installed: &'a dyn Fn(&str) -> bool,
}

/// What the proxy has seen go wrong, which is known while the command still runs.
pub fn network_hint(refused: &Refusals) -> Option<String> {
    let advice = match (refused.hosts.join(", "), refused.unreachable.join(", ")) {
        (hosts, _) if !hosts.is_empty() => format!("It was refused {hosts}. Add that to network."),
        (_, hosts) if !hosts.is_empty() => format!("This computer could not connect to {hosts}."),
        _ => return None,
    };
    Some(framed(&advice))
}

fn framed(advice: &str) -> String {
    format!("[This ran in the sandbox. {advice}]")
}

pub fn hint(ran: Ran<'_>) -> Option<String> {
    let lower = ran.output.to_lowercase();
    let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    if let Some(hint) = network_hint(ran.refused).filter(|_| !says(HALF_DONE)) {
        return Some(hint);
    }
    let says_of = |signs: &[&str], is_meant: &dyn Fn(&str) -> bool| {
        let mut lines = ran
            .output
            .lines()
            .filter(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)));
        lines.any(|line| line.split([' ', ':', '\'', '"', '`']).skip(1).any(is_meant))
    };
    // By its name alone, since a look at the disk would tell the client what exists outside.
    let is_unseen = |word: &str| {
        let is_shown = ran.project.starts_with(word)
            || [ran.project, "/usr/", "/bin/"].iter().any(|top| word.starts_with(top));
        word.starts_with("../") || word.starts_with('/') && !is_shown
    };
    let mut unfound = ran
        .output
        .lines()
        .filter_map(|line| line.trim_end().strip_suffix(": command not found")?.rsplit(' ').next())
        .take(3);
    let in_project = |name| {
        [".venv/bin", "venv/bin", "node_modules/.bin"].map(|folder| format!("{folder}/{name}"))
    };
    let inside =
        ran.refused.paths.iter().filter_map(|path| path.strip_prefix(ran.project).ok()?.to_str());
    let paths = visible_line(&inside.collect::<Vec<_>>().join(", "));
    let subject = if paths.is_empty() { "a protected file" } else { &paths };
    let advice = if says(HALF_DONE) {
        &format!(
            "Git could not write {subject}, so its work is only half done. Take back the checkpoint below, if there is one, with changes_undo. Redo it with that path, or a clone's folder, in outside_paths."
        )
    } else if says(NO_SETTINGS) {
        "Git could not save its settings, such as a branch's upstream or the path of hooks. If they matter, ask for .git/config with outside_paths."
    } else if !paths.is_empty() {
        &format!(
            "It could not write {paths}, which other programs would run. Ask for that with outside_paths."
        )
    } else if !ran.failed {
        return None;
    } else if says_of(DENIED, &ran.is_secret)
        || says_of(MISSING, &|word| (ran.is_secret)(word) && (ran.exists)(word))
    {
        "It cannot read or remove secret files. Ask for one with outside_paths."
    } else if let Some(path) = unfound.clone().flat_map(in_project).find(|path| (ran.exists)(path))
    {
        return Some(format!("[That is not on the PATH. The project has {}]", visible_line(&path)));
    } else if unfound.any(ran.is_installed) {
        "That program is on the owner's PATH. If it is a link to a folder out of sight, ask for that folder with outside_paths."
    } else if let Some((_, advice)) = SIGNS.iter().find(|(signs, _)| says(signs)) {
        match *advice == NO_NETWORK && ran.refused.has_proxy {
            true => {
                "Its only way out is the proxy in $HTTPS_PROXY, which this tool ignores. Put its address and login in the tool's own settings, or ask with unconfined: true."
            }
            false => advice,
        }
    } else if says_of(MISSING, &is_unseen) {
        "It sees only the project and the system. Ask for a path with outside_paths."
    } else {
        return None;
    };
    Some(framed(advice))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(output: &str, failed: bool) -> String {
        hint(Ran {
            output,
            failed,
            refused: &Refusals::default(),
            project: "/p",
            is_secret: |path| path.ends_with(".env"),
            exists: &|path| [".env", ".venv/bin/pytest"].contains(&path),
            is_installed: &|name| name == "linked",
        })
        .unwrap_or_default()
    }

    #[test]
    fn only_the_sandboxs_doing_gets_advice() {
        assert!(advice("getaddrinfo ENOTFOUND a.example", true).contains("network"));
        assert!(advice("cat: .env: Permission denied", true).contains("secret"));
        assert!(advice("error: unable to unlink old '.vscode/a'", false).contains("half done"));
        assert!(advice("node: .env: not found", true).contains("secret"));
        assert!(advice("bash: line 1: linked: command not found", true).contains("link"));
        assert!(advice("bash: pytest: command not found", true).contains(".venv/bin/pytest"));
        let settings = advice("error: could not lock config file .git/config", false);
        assert!(settings.contains(".git/config") && !settings.contains("undo"));
        for output in [
            "node: other.env: not found",
            "bash: line 1: other: command not found",
            "ModuleNotFoundError: a",
            "bash: ./a.sh: Permission denied",
            "cat: /p/a: No such file or directory",
        ] {
            assert_eq!(advice(output, true), "");
        }
    }
}

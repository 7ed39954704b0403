//! Says which argument to ask for, when a failure looks like the sandbox's doing.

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
            "enotfound",
            "network is unreachable",
            "enetunreach",
            "dns error",
            "dial tcp",
            "nu1301",
            "unknownhost",
            "name or service not known",
        ],
        "It has no network. Ask with network: true for package registries, or a list of hosts.",
    ),
    (
        &[
            "connection refused",
            "econnrefused",
            "failed to connect to localhost",
            "failed to connect to 127.0.0.1",
        ],
        "Its localhost has only this project's jobs. The owner can open a port of theirs with `deskgate project set NAME --ports PORT`.",
    ),
    (
        &[
            "read-only file system",
            "erofs",
            "resource busy",
            "permission denied",
            "eacces",
            "operation not permitted",
            "can only add regular files",
            "unsupported file type",
        ],
        "It cannot write outside the project, read secret files, or change git, editor or agent configuration. Ask for a path with outside_paths.",
    ),
    (
        &["not a git repository"],
        "A repository around the project is out of its sight. Ask for that folder with outside_paths.",
    ),
];
const MISSING: &[&str] = &["no such file", "enoent", "not found"];

/// For a command that failed with this output, and was refused these hosts.
pub fn hint(output: &str, refused: &[String], is_visible: impl Fn(&str) -> bool) -> Option<String> {
    let lower = output.to_lowercase();
    let is_unseen = |word: &str| word.starts_with('/') && !is_visible(word);
    let misses_a_path = |line: &str| {
        MISSING.iter().any(|sign| line.to_lowercase().contains(sign))
            && line.split([' ', ':', '\'', '"', '`']).any(is_unseen)
    };
    let advice = match SIGNS.iter().find(|(signs, _)| signs.iter().any(|sign| lower.contains(sign)))
    {
        _ if !refused.is_empty() => {
            format!("It was refused {}. Add that to network.", refused.join(", "))
        }
        Some((_, advice)) => (*advice).to_owned(),
        None if output.lines().any(misses_a_path) => {
            "It sees only the project and the system. Ask for a path with outside_paths.".to_owned()
        }
        None => return None,
    };
    Some(format!("[This ran in the sandbox. {advice}]"))
}

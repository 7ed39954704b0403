//! Ignore rules, with ripgrep's order of precedence. A plain folder's .gitignore counts too.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path},
};

/// The names whose change alters the rules for their folder.
pub(crate) const RULE_NAMES: [&str; 4] = [".gitignore", ".ignore", ".rgignore", ".git"];
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct Rules {
    parent: Option<Arc<Rules>>,
    plain: Option<Gitignore>,
    git: Option<Gitignore>,
    /// A repository does not inherit git's rules from the folders above it.
    is_repository: bool,
}

impl Rules {
    /// The rules inside `folder`, where `has` tells which names are in it.
    pub fn within(self: &Arc<Self>, folder: &Path, has: impl Fn(&str) -> bool) -> Arc<Self> {
        let own = |names: &[&str]| {
            names.iter().filter(|name| has(name)).map(|name| folder.join(name)).collect::<Vec<_>>()
        };
        let (plain, is_repository) = (own(&[".ignore", ".rgignore"]), has(".git"));
        let git = [
            if is_repository { repository_files(folder) } else { Vec::new() },
            own(&[".gitignore"]),
        ]
        .concat();
        if plain.is_empty() && git.is_empty() {
            return self.clone();
        }
        Arc::new(Self {
            parent: Some(self.clone()),
            plain: compile(folder, &plain),
            git: compile(folder, &git),
            is_repository,
        })
    }

    /// The rules that reach `start` from above, and the files that they come from. Rules that
    /// exclude `start` itself are dropped, since it was asked for by name.
    pub fn above(top: &Path, start: &Path) -> (Arc<Self>, Vec<PathBuf>) {
        let top = top.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(top);
        let folders: Vec<_> =
            start.ancestors().take_while(|folder| folder.starts_with(top)).collect();
        let (mut rules, mut files) = (Arc::<Self>::default(), repository_files(top));
        for pair in folders.windows(2).rev() {
            rules = rules.within(pair[1], |name| pair[1].join(name).exists());
            files.extend(RULE_NAMES[..3].iter().map(|name| pair[1].join(name)));
            if rules.ignores(pair[0], true) {
                rules = Arc::default();
            }
        }
        (rules, files)
    }

    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let chain = || std::iter::successors(Some(self), |rules| rules.parent.as_deref());
        let own_repository =
            chain().position(|rules| rules.is_repository).map_or(usize::MAX, |depth| depth + 1);
        let sets = chain()
            .flat_map(|rules| &rules.plain)
            .chain(chain().take(own_repository).flat_map(|rules| &rules.git));
        sets.map(|set| set.matched(path, is_folder))
            .find(|found| !found.is_none())
            .as_ref()
            .is_some_and(Match::is_ignore)
    }
}

/// The user's and the repository's own exclusions, weakest first.
pub(crate) fn repository_files(top: &Path) -> Vec<PathBuf> {
    // A worktree's `.git` names its own git folder, which names the shared one.
    let linked = text_of(&top.join(".git"));
    let own = top.join(linked.strip_prefix("gitdir:").map_or(".git", str::trim));
    let shared = own.join(text_of(&own.join("commondir")).trim());
    gitconfig_excludes_path().into_iter().chain([shared.join("info/exclude")]).collect()
}

/// Only an ordinary file is read: a pipe would never end.
fn text_of(file: &Path) -> String {
    let is_ordinary =
        fs::metadata(file).is_ok_and(|found| found.is_file() && found.len() <= LARGEST_FILE);
    let bytes = is_ordinary.then(|| fs::read(file).ok()).flatten().unwrap_or_default();
    deskgate_files::text::decode(&bytes).map_or_default(|text| text.lines().into_owned())
}

/// Later files win over earlier ones.
fn compile(folder: &Path, files: &[PathBuf]) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    for file in files {
        text_of(file).lines().for_each(|line| _ = builder.add_line(None, line));
    }
    builder.build().ok().filter(|set| !set.is_empty())
}

//! Keeps new environments and caches out of a diff.

use std::{collections::BTreeMap, path::Path};

use deskgate_api::{count, visible_line};
use deskgate_index::within;

const MOST_FOLDED: usize = 20;

/// Takes out the new files of each environment or cache below `start`, which would bury the rest.
/// It gives a line with their number for each folder.
pub(crate) fn fold_generated<T>(
    files: &mut Vec<(String, T)>,
    start: &str,
    is_new: impl Fn(&T) -> bool,
) -> String {
    let marked = files.iter().flat_map(|(path, _)| match path.rsplit_once('/') {
        // People also keep their own code beside an environment.
        Some((top, "pyvenv.cfg")) => {
            ["bin", "lib", "Lib", "Scripts"].map(|name| format!("{top}/{name}")).to_vec()
        }
        Some((top, "CACHEDIR.TAG")) => vec![top.to_owned()],
        _ => {
            let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            let packages = folders.find(|folder| Path::new(folder).ends_with("node_modules"));
            Vec::from_iter(packages.map(str::to_owned))
        }
    });
    let mut folded = BTreeMap::new();
    for folder in marked.filter(|folder| folder.len() > start.len()) {
        if folded.len() < MOST_FOLDED {
            folded.insert(folder, 0);
        }
    }
    files.retain(|(path, file)| {
        let mut folders = folded.iter_mut().filter(|_| is_new(file));
        let own = folders.find(|(folder, _)| within(path, folder).is_some());
        own.map(|(_, count)| *count += 1).is_none()
    });
    let line = |(folder, files): (String, usize)| {
        let (folder, files) = (visible_line(&folder), count(files, "new file"));
        format!("\n[and {files} in {folder}, which looks generated: set path to see them]")
    };
    folded.into_iter().filter(|(_, files)| *files > 0).map(line).collect()
}

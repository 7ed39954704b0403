//! Parses a folder's source files on every core and does nothing else: the floor for the index.

use std::path::Path;

use deskgate_code::Language;
use deskgate_files::Root;
use deskgate_index::{Reader, walk};
use rayon::prelude::*;

fn main() -> deskgate_api::Result<()> {
    let root = Root::open(&std::env::current_dir().unwrap_or_default(), Path::new("/none"))?;
    let parse = |(reader, parser): &mut (Reader<'_>, tree_sitter::Parser), path: &str| {
        parser.set_language(&(Language::of(path)?.grammar)()).ok()?;
        parser.parse(&*reader.text(path, 2 << 20)?, None).map(drop)
    };
    let start = || (Reader::new(&root), tree_sitter::Parser::new());
    println!(
        "{}",
        walk(&root, "", None)
            .par_iter()
            .map_init(start, |own, entry| parse(own, &entry.path))
            .flatten()
            .count()
    );
    Ok(())
}

//! Unified diffs, with git's extra headers.

use deskgate_api::{Result, bail};

use super::{FilePatch, Hunk};

/// The numbers in `@@ -start,old +_,new @@`.
pub(super) struct Numbers {
    start: usize,
    old: usize,
    new: usize,
}

pub(super) fn parse<'a>(lines: &[&'a str]) -> Result<Vec<FilePatch<'a>>> {
    let mut files: Vec<FilePatch<'a>> = Vec::new();
    // After `diff --git`, and until the first hunk, lines describe the same file.
    let (mut index, mut in_header, mut is_renamed) = (0, false, false);
    let is_fenced = lines.iter().take_while(|line| !line.starts_with("@@")).any(is_fence);
    while let Some(line) = lines.get(index) {
        index += 1;
        if let Some(names) = line.strip_prefix("diff --git ") {
            let name = repeated_name(names);
            files.push(FilePatch { from: name.clone(), to: name, ..FilePatch::default() });
            (in_header, is_renamed) = (true, false);
        } else if names_files(&lines[index - 1..]) {
            if !std::mem::take(&mut in_header) {
                files.push(FilePatch::default());
                is_renamed = false;
            }
            if let Some(file) = files.last_mut().filter(|_| !is_renamed) {
                (file.from, file.to) = without_prefixes(name(&line[4..]), name(&lines[index][4..]));
            }
            index += 1;
        } else if line.starts_with("@@") {
            let Some(file) = files.last_mut() else {
                bail!(
                    InvalidArgument,
                    "A hunk comes before any file's name. Put --- a/PATH and +++ b/PATH lines above it."
                );
            };
            let (hunk, length) = hunk(line, &lines[index..], is_fenced);
            file.hunks.push(hunk);
            (index, in_header) = (index + length, false);
        } else if line.starts_with("GIT binary patch") || line.starts_with("Binary files ") {
            bail!(
                InvalidArgument,
                "The patch changes a binary file, which it cannot carry. Leave that file out."
            );
        } else if let Some(file) = files.last_mut().filter(|_| in_header) {
            is_renamed |= describe(file, line)?;
        }
    }
    if files.iter().any(|file| file.from.is_none() && file.to.is_none()) {
        bail!(
            InvalidArgument,
            "A file's name cannot be read from the patch. Give it in --- and +++ lines."
        );
    }
    Ok(files)
}

/// Takes in one of git's header lines, and tells whether it gave the file's names.
fn describe(file: &mut FilePatch<'_>, line: &str) -> Result<bool> {
    let after = |prefixes: [&str; 2]| prefixes.iter().find_map(|prefix| line.strip_prefix(prefix));
    if line.contains("mode ") && (line.ends_with(" 120000") || line.ends_with(" 160000"))
        || line.starts_with("index ") && line.ends_with(" 120000")
    {
        bail!(
            InvalidArgument,
            "The patch changes a link or a submodule. Do that with execute_shell."
        );
    }
    // The ids of an empty file, by SHA-1 and by SHA-256.
    file.was_empty |= after(["index e69de29", "index 473a0f4"]).is_some();
    if let Some(mode) = after(["new mode ", "new file mode "]) {
        file.executable = Some(mode == "100755");
    }
    if line.starts_with("new file mode ") {
        file.from = None;
    } else if line.starts_with("deleted file mode ") {
        file.to = None;
    } else if let Some(from) = after(["rename from ", "copy from "]) {
        (file.from, file.copies) = (name(from), line.starts_with("copy"));
    } else if let Some(to) = after(["rename to ", "copy to "]) {
        file.to = name(to);
        return Ok(true);
    }
    Ok(false)
}

/// A hunk, and how many lines its body has.
fn hunk<'a>(head: &'a str, rest: &[&'a str], is_fenced: bool) -> (Hunk<'a>, usize) {
    let numbers = header(head);
    let mut hunk = Hunk { hint: numbers.as_ref().map(Numbers::hint), ..Hunk::default() };
    if numbers.is_none() {
        hunk.anchors
            .extend(Some(head.trim_matches(['@', ' ', '.'])).filter(|anchor| !anchor.is_empty()));
    } else {
        hunk.section = head.splitn(3, "@@").nth(2).unwrap_or_default().trim();
    }
    let is_boundary = |index: usize| {
        let line = rest[index];
        let signature = line == "-- "
            && rest
                .get(index + 1)
                .is_some_and(|next| next.starts_with(|c: char| c.is_ascii_digit()));
        ["@@", "diff ", "Index: ", "Only in ", "Binary files "]
            .iter()
            .any(|start| line.starts_with(start))
            || signature
            || names_files(&rest[index..])
    };
    let next_boundary = |from: usize| {
        let end = (from..rest.len()).find(|index| is_boundary(*index)).unwrap_or(rest.len());
        // Any fence but the one that closes the patch is a line of the file that lost its space.
        let reopens = end < rest.len() && end > from && is_fence(&rest[end - 1]);
        let closes = is_fenced && (reopens || end == rest.len());
        let closing =
            (from..end - usize::from(reopens)).rfind(|index| closes && is_fence(&rest[*index]));
        closing.unwrap_or(end)
    };
    // Right counts settle what is otherwise ambiguous, such as a removed line that starts with "-- ".
    let counted = numbers.and_then(|numbers| numbers.length_of(rest));
    match counted.filter(|length| {
        !rest[*length..next_boundary(*length)].iter().any(|line| line.starts_with([' ', '+', '-']))
    }) {
        Some(length) => {
            hunk.read(&rest[..length]);
            (hunk, length)
        }
        None => {
            hunk.read_loosely(&rest[..next_boundary(0)]);
            (hunk, next_boundary(0))
        }
    }
}

pub(super) fn header(line: &str) -> Option<Numbers> {
    let mut ranges = line.strip_prefix("@@ -")?.split(' ');
    let range = |text: &str| {
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        Some((start.parse::<usize>().ok()?, count.parse::<usize>().ok()?))
    };
    let ((start, old), (_, new)) =
        (range(ranges.next()?)?, range(ranges.next()?.strip_prefix('+')?)?);
    Some(Numbers { start, old, new })
}

impl Numbers {
    /// An empty range names the line before it.
    pub(super) fn hint(&self) -> usize {
        self.start.saturating_sub(usize::from(self.old > 0))
    }

    fn length_of(&self, body: &[&str]) -> Option<usize> {
        let (mut old, mut new, mut length) = (self.old, self.new, 0);
        while old > 0 || new > 0 || body.get(length).is_some_and(|line| line.starts_with('\\')) {
            let tag =
                body.get(length)?.as_bytes().first().filter(|tag| **tag != b'\r').unwrap_or(&b' ');
            let next_file = names_files(&body[length..])
                && body.get(length + 2).is_some_and(|line| line.starts_with("@@"));
            b" -+\\".contains(tag).then_some(()).filter(|()| !next_file)?;
            old = old.checked_sub(usize::from(b" -".contains(tag)))?;
            new = new.checked_sub(usize::from(b" +".contains(tag)))?;
            length += 1;
        }
        Some(length)
    }
}

fn is_fence(line: &&str) -> bool {
    line.starts_with("```")
}

fn names_files(lines: &[&str]) -> bool {
    matches!(lines, [old, new, ..] if old.starts_with("--- ") && new.starts_with("+++ "))
}

/// The name in `a/NAME b/NAME`, which may hold spaces.
fn repeated_name(names: &str) -> Option<String> {
    let (from, to) = names.split_at_checked(names.len() / 2)?;
    without_prefixes(name(from), name(to.strip_prefix(' ')?)).0
}

fn without_prefixes(from: Option<String>, to: Option<String>) -> (Option<String>, Option<String>) {
    let rest = |name: &Option<String>| Some(name.as_ref()?.split_once('/')?.1.to_owned());
    let has =
        |name: &Option<String>, prefix| name.as_ref().is_none_or(|name| name.starts_with(prefix));
    let are_named = from.is_some() && to.is_some();
    let pairs = [("old/", "new/"), ("i/", "w/"), ("c/", "w/"), ("c/", "i/")];
    let is_pair =
        |(old, new): &(&'static str, &'static str)| are_named && has(&from, *old) && has(&to, *new);
    if has(&from, "a/") && has(&to, "b/") || pairs.iter().any(is_pair) {
        return (rest(&from), rest(&to));
    }
    // `diff file.orig file` compares two versions of one file.
    let is_backup = from.as_ref().zip(to.as_ref()).is_some_and(|(from, to)| {
        from.strip_prefix(to).is_some_and(|end| [".orig", ".bak", "~"].contains(&end))
    });
    if is_backup {
        (to.clone(), to)
    } else if to
        .as_ref()
        .and_then(|to| to.strip_suffix(".new"))
        .is_some_and(|to| from.as_deref() == Some(to))
    {
        (from.clone(), from)
    } else {
        (from, to)
    }
}

/// A name without the time after it, and with git's quoting undone. `None` stands for no file.
fn name(text: &str) -> Option<String> {
    let text = text.split('\t').next().unwrap_or_default().trim();
    let Some(quoted) = text.strip_circumfix('"', '"') else {
        return (text != "/dev/null" && !text.is_empty()).then(|| text.to_owned());
    };
    let (mut bytes, mut rest) = (Vec::new(), quoted);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let octal = escaped.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(plain.bytes().chain([
            octal.or_else(|| escaped.bytes().next().filter(|byte| b"\"\\".contains(byte)))?,
        ]));
        rest = &escaped[if octal.is_some() { 3 } else { 1 }..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes).ok()
}

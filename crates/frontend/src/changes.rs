//! How a page's list of elements differs from the one that the client saw.

use std::collections::{HashMap, HashSet};

/// More changed lines than this say less than a new snapshot does.
const MOST_CHANGES: usize = 80;
/// Past this many, elements that are gone or were only made again are counted and not listed.
const MOST_NAMED: usize = 20;

/// `seen` has the earlier heading and lines.
pub(crate) fn changes(
    seen: &(String, Vec<String>),
    heading: &str,
    lines: &[String],
    looks_the_same: Option<bool>,
) -> String {
    let [earlier, now] =
        [&seen.1[..], lines].map(|all| all.iter().map(|line| split(line)).collect::<Vec<_>>());
    let [old_ids, ids] =
        [&earlier, &now].map(|all| all.iter().map(|(id, _)| *id).collect::<HashSet<_>>());
    let old: HashSet<_> = earlier
        .iter()
        .flat_map(|&(id, text)| [(id, text), (id, text.trim_end_matches(" focused"))])
        .collect();
    let mut new: Vec<_> = lines.iter().filter(|line| !old.contains(&split(line))).collect();
    let mut gone: Vec<_> = earlier.iter().filter(|(id, _)| !ids.contains(id)).collect();
    let order = now.iter().map(|(id, _)| *id).filter(|id| old_ids.contains(id));
    let old_order = earlier.iter().map(|(id, _)| *id).filter(|id| ids.contains(id));
    let moved = order.zip(old_order).filter(|(now, before)| now != before).map(|(now, _)| now);
    let moved: Vec<_> = moved.take(MOST_CHANGES).collect();

    let mut by_text = HashMap::<_, Vec<_>>::new();
    gone.iter().for_each(|(id, text)| by_text.entry(*text).or_default().push(*id));
    let replaced = new.iter().map(|line| split(line)).filter(|(id, _)| !old_ids.contains(id));
    let (remade, replaced): (HashSet<_>, HashSet<_>) =
        replaced.filter_map(|(id, text)| Some((id, by_text.get_mut(text)?.pop()?))).unzip();

    let mut parts = Vec::new();
    if remade.len() > MOST_NAMED {
        new.retain(|line| !remade.contains(split(line).0));
        gone.retain(|(id, _)| !replaced.contains(id));
        parts.push(format!(
            "{} elements were made again with the same text. A full snapshot has their ids and order.",
            remade.len()
        ));
    }
    if !new.is_empty() {
        parts.push("New or changed:".to_owned());
        parts.extend(nested(lines, &new[..new.len().min(MOST_CHANGES)]));
        let more = new.len().saturating_sub(MOST_CHANGES);
        parts.extend((more > 0).then(|| format!("[and {more} more: frontend_snapshot]")));
    }
    let gone: Vec<_> = gone.iter().map(|(id, _)| *id).collect();
    parts.extend(match gone.len() {
        0 => None,
        1..=MOST_NAMED => Some(format!("Gone: {}", gone.join(" "))),
        many => Some(format!("Gone: {many} elements")),
    });
    parts.extend((!moved.is_empty()).then(|| format!("In a new order: {}", moved.join(" "))));
    let look = match looks_the_same {
        Some(true) => " The part in view looks as in the last picture.",
        Some(false) => " The part in view differs from the last picture.",
        None => "",
    };
    if parts.is_empty() || looks_the_same == Some(true) {
        let elements = if parts.is_empty() { "No element changed its text or state." } else { "" };
        parts.push(format!("{elements}{look}").trim_start().to_owned());
    }
    Vec::from_iter((seen.0 != heading).then(|| heading.to_owned()).into_iter().chain(parts))
        .join("\n")
}

/// The `chosen` lines, indented only below those of them that hold them.
fn nested(lines: &[String], chosen: &[&String]) -> Vec<String> {
    let (mut holders, mut shown) = (Vec::new(), Vec::new());
    for line in lines {
        let bare = line.trim_start();
        let depth = line.len() - bare.len();
        holders.retain(|outer| *outer < depth);
        if chosen.contains(&line) {
            shown.push(" ".repeat(holders.len()) + bare);
            holders.push(depth);
        }
    }
    shown
}

/// A line's id and its text.
fn split(line: &str) -> (&str, &str) {
    line.trim_start().split_once(' ').unwrap_or((line, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_element_stands_only_below_one_that_holds_it() {
        let page = |lines: &str| lines.split('|').map(str::to_owned).collect();
        let seen = (String::new(), page("e1 span 0|e2 main"));
        let now: Vec<_> = page("e1 span 1|e2 main| e3 list|  e4 item");
        assert_eq!(changes(&seen, "", &now, None), "New or changed:\ne1 span 1\ne3 list\n e4 item");
    }

    #[test]
    fn many_elements_that_are_only_made_again_do_not_hide_a_new_one() {
        let page = |first: usize, rows: usize, last: &str| -> Vec<_> {
            let rows = (0..rows).map(|row| format!(" e{} row {row}", first + row));
            rows.chain([last.to_owned()]).collect()
        };
        let after = |rows| {
            let seen = (String::new(), page(100, rows, "e1 dialog"));
            changes(&seen, "", &page(200, rows, "e2 alert"), None)
        };
        assert_eq!(after(1), "New or changed:\ne200 row 0\ne2 alert\nGone: e100 e1");
        let many = after(30);
        assert!(many.starts_with("30 elements were made again"), "{many}");
        assert!(many.ends_with(".\nNew or changed:\ne2 alert\nGone: e1"), "{many}");
    }
}

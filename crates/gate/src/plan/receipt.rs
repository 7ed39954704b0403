//! A plan's receipt: the SHA-256 of a line that the activity log keeps.

use deskgate_api::{ActivityFilter, Result, bail, error};
use deskgate_platform::sha256_hex;

use crate::{action::Action, core::Core, execution::Execution};

const EVENT: &str = "receipt";

/// `results` is the reply up to the receipt's line.
pub(crate) fn issue(run: &Execution<'_>, inputs: &str, results: &str) -> Result<String> {
    let (project, scopes) =
        (run.project()?, run.caller.client().scopes.iter().map(ToString::to_string));
    let leave = if run.permit.by_owner() {
        "owner"
    } else if run.permit.by_grant() {
        "grant"
    } else {
        "mode"
    };
    let policy = format!(
        "{}/{}/{}/{leave}",
        project.mode,
        project.commands,
        scopes.collect::<Vec<_>>().join("+")
    );
    let line = format!(
        "{} inputs {inputs} policy {policy} results {}",
        run.action.id,
        sha256_hex(results)
    );
    let receipt = sha256_hex(&line);
    let entry = Action::new(String::new(), &run.action.client_id, Some(&project.id), EVENT);
    run.core.log(&entry.describing(format!("{receipt} {line}"), String::new(), None), None, "ok");
    Ok(receipt)
}

/// Says what the receipt stands for. With a reply, that has to be the one that it was issued for.
pub(crate) fn verify(core: &Core, receipt: &str, reply: Option<&str>) -> Result<String> {
    let entries = core.store.activity(
        1000,
        None,
        &ActivityFilter { text: receipt.to_owned(), ..ActivityFilter::default() },
    )?;
    let found = entries
        .iter()
        .filter(|entry| entry.event == EVENT)
        .find_map(|entry| Some((entry, entry.summary.strip_prefix(receipt)?.strip_prefix(' ')?)));
    let (entry, line) = found.ok_or_else(|| {
        error!(NotFound, "The activity log has no such receipt. Give all 64 digits.")
    })?;
    let results = reply.map(|reply| {
        sha256_hex(reply.rsplit_once("\n[receipt ").map_or(reply, |(results, _)| results))
    });
    if sha256_hex(line) != receipt || results.is_some_and(|results| !line.ends_with(&results)) {
        bail!(Conflict, "That does not match the receipt. The log or the reply has been altered.");
    }
    Ok(format!(
        "Valid, for {} in {}: {line}",
        entry.actor,
        entry.project.as_deref().unwrap_or_default()
    ))
}

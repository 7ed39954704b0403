//! `file_import`

use std::time::Duration;

use deskgate_api::{Error, error, limits::IMPORT_BYTES, shorten, size};
use deskgate_files::{ChangeSet, Located, State};
use url::Url;

use super::{
    editing::{check_overwrite, commit, written},
    prelude::*,
};

const MOST_REDIRECTS: usize = 5;
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Save a file that the user attached to the chat into the project, up to 100 MiB.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileImport {
    file: Attached,
    /// Where to save it, with the name.
    path: String,
    #[serde(default)]
    overwrite: bool,
    /// Save it only if its content has this hash.
    sha256: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "ChatGPT requires all four in the schema")]
struct Attached {
    download_url: String,
    file_id: String,
    mime_type: Option<String>,
    file_name: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    url: String,
    source: String,
    at: Located,
    before: Option<State>,
    sha256: Option<String>,
}

impl Tool for FileImport {
    const SPEC: Spec = Spec {
        name: "file_import",
        title: "Import an attachment",
        nature: Nature::Edits,
        set: ToolSet::Standard,
    };
    const FILE_ARGUMENTS: &[&str] = &["file"];
    const IS_SLOW: bool = true;
    type Work = Work;

    fn summary(&self) -> String {
        self.path.clone()
    }

    /// Nothing is fetched yet: even a request to an allowed host waits for the decision.
    fn plan(self, planner: &mut Planner<'_>) -> Result<Work> {
        let url =
            allowed(Url::parse(&self.file.download_url).ok(), &planner.settings().import_hosts)?;
        let at = planner.changing(&self.path)?;
        let found = planner.file(&at)?;
        check_overwrite(self.overwrite, found.as_ref(), &at.shown)?;
        let name = shorten(self.file.file_name.as_deref().unwrap_or("a file"), 100).into_owned();
        let source = format!("{name} from {}", url.host_str().unwrap_or_default());
        Ok(Work {
            url: url.into(),
            source,
            at,
            before: found.map(|(state, _)| state),
            sha256: self.sha256,
        })
    }

    fn show(work: &Work, card: &mut Showing<'_>) {
        let effect =
            if work.before.is_some() { "replaces the file" } else { "is saved as a new file" };
        card.notes.push(format!(
            "It downloads {}, which {effect}. Its content is not known yet.",
            work.source
        ));
    }

    fn execute(work: Work, run: &Execution<'_>) -> Result<Outcome> {
        let Work { url, at, before, sha256, .. } = work;
        let bytes = download(&url, &run.caller.config.settings.import_hosts)?;
        let (length, mut set) = (size(bytes.len() as u64), ChangeSet::default());
        set.put(at, None, Some(bytes), None);
        set.changes[0].before = before;
        let (shown, hash) = written(&set);
        if sha256.is_some_and(|expected| !expected.eq_ignore_ascii_case(&hash)) {
            bail!(
                Stale,
                "The download has the hash {hash}, and not the one given. Nothing was saved."
            );
        }
        Ok(format!("Saved {shown} ({length}, sha256 {hash}, {})", commit(run, set)?).into())
    }
}

fn download(start: &str, hosts: &[String]) -> Result<Vec<u8>> {
    let failed = |error: Error| Error {
        message: format!("The file was not downloaded. {}", error.message),
        ..error
    };
    let mut next = Url::parse(start).ok();
    for _ in 0..=MOST_REDIRECTS {
        let url = allowed(next, hosts)?;
        let fetched = deskgate_web::get_public(&url, TIME_LIMIT).map_err(failed)?;
        next = match (fetched.location(), fetched.status()) {
            (Some(location), _) => url.join(location).ok(),
            (None, 200) => return fetched.bytes(IMPORT_BYTES).map_err(failed),
            (None, status @ 500..) => {
                bail!(Unavailable, "The download answered {status}. Try again.")
            }
            (None, status) => bail!(
                Unavailable,
                "The download answered {status}. Its link may have expired: ask the user to attach the file again."
            ),
        };
    }
    bail!(Unavailable, "The download was redirected more than {MOST_REDIRECTS} times.")
}

fn allowed(url: Option<Url>, hosts: &[String]) -> Result<Url> {
    let url = url.filter(|url| url.scheme() == "https").ok_or_else(|| {
        error!(
            InvalidArgument,
            "download_url, and each redirect from it, has to be an https address."
        )
    })?;
    let host = url.host_str().unwrap_or_default();
    let covers = |entry: &String| {
        entry
            .strip_prefix('*')
            .map_or(entry == host, |domain| domain.starts_with('.') && host.ends_with(domain))
    };
    if !hosts.iter().any(covers) {
        bail!(
            Refused,
            "Files are not imported from {}. The owner can add it to the setting import_hosts.",
            shorten(host, 100)
        );
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_hosts_pass() {
        let hosts = deskgate_api::Settings::default().import_hosts;
        let passes =
            |host: &str| allowed(Url::parse(&format!("https://{host}/f")).ok(), &hosts).is_ok();
        assert!(
            passes("files.oaiusercontent.com")
                && passes("oaisdmntprpolandcentral.blob.core.windows.net")
        );
        for host in [
            "other.blob.core.windows.net",
            "oaisdmntprmine.blob.core.windows.net",
            "notoaiusercontent.com",
            "files.oaiusercontent.com.example",
        ] {
            assert!(!passes(host), "{host}");
        }
    }
}

//! `resources/read`, for a link that `file_read` gave. It is a tool so that it passes the same gate,
//! but it is not listed.

use deskgate_files::Located;

use super::prelude::*;
use crate::{Attachment, Reply};

pub(super) const MOST_BYTES: u64 = 10 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResourceRead {
    path: String,
}

impl Tool for ResourceRead {
    const SPEC: Spec = Spec {
        name: "resource_read",
        title: "Fetch a file",
        nature: Nature::Reads,
        set: ToolSet::Minimal,
    };
    type Work = Located;

    fn summary(&self) -> String {
        self.path.clone()
    }

    fn plan(self, planner: &mut Planner<'_>) -> Result<Located> {
        planner.reading(&self.path)
    }

    fn execute(at: Located, run: &Execution<'_>) -> Result<Outcome> {
        let root = run.root()?;
        check_size(&at, root.open_file(&at)?.1.len())?;
        let bytes = root.read(&at)?;
        let fallback =
            if str::from_utf8(&bytes).is_ok() { "text/plain" } else { "application/octet-stream" };
        let media_type = deskgate_documents::media_type(&bytes).unwrap_or(fallback);
        Ok(Outcome::Reply(Reply {
            attachments: vec![Attachment::File { media_type, bytes: bytes.into() }],
            ..at.shown.into()
        }))
    }
}

pub(super) fn check_size(at: &Located, bytes: u64) -> Result<()> {
    if bytes > MOST_BYTES {
        bail!(
            TooLarge,
            "{} is larger than 10 MiB, the most that can be handed over. Ask the owner for it.",
            at.shown
        );
    }
    Ok(())
}

//! `deskgate screenshots`

use std::{fs::File, io::Write};

use deskgate_api::{EncodedPicture, IoContext, OwnerRequest, Result, Screenshot};
use deskgate_platform::DataDir;

use crate::{
    args::ScreenshotsCommand,
    commands::ask,
    show::{self, Output},
};

pub fn run(data: &DataDir, command: Option<ScreenshotsCommand>, out: Output) -> Result<()> {
    match command {
        None => out.list(
            ask(data, OwnerRequest::Screenshots)?,
            "No picture of your screen has been sent.",
            line,
        ),
        Some(ScreenshotsCommand::Save { id, file }) => {
            let picture: EncodedPicture = ask(data, OwnerRequest::Picture { id })?;
            let bytes = data_encoding::BASE64.decode(picture.base64.as_bytes()).unwrap_or_default();
            File::create_new(&file)
                .and_then(|mut new| new.write_all(&bytes))
                .about(file.display())?;
            out.done(&format!("Saved as {}.", picture.media_type()));
        }
        Some(ScreenshotsCommand::Delete { id }) => {
            ask::<()>(data, OwnerRequest::DeleteScreenshot { id })?;
            out.done("Deleted.");
        }
    }
    Ok(())
}

fn line(shot: &Screenshot) -> String {
    let Screenshot { id, at, client, project, what, purpose } = shot;
    let why =
        purpose.as_ref().map(|purpose| format!(" In its own words: {purpose}")).unwrap_or_default();
    format!("{id}  {}  to {client} in {project}. {what}{why}", show::time(*at, "%F %T"))
}

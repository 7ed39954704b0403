//! Pictures, PDF and Office files, in a form that a model can read.

mod office;
mod pdf;
mod picture;
mod sheets;

use std::{
    io::{self, Read, Write},
    process::{Command, ExitCode, Stdio},
    thread,
    time::Duration,
};

use deskgate_api::{IoContext, Result, bail, limits::EDIT_BYTES};
pub use picture::{Picture, picture, whole_picture};

/// The argument that makes one of Deskgate's programs extract text, and do nothing else.
const FLAG: &str = "--extract-text";
const TIME_LIMIT: Duration = Duration::from_secs(20);
const MEMORY_LIMIT: u64 = 2 << 30;

/// The media type that the content suggests.
pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    infer::get(bytes).map(|kind| kind.mime_type())
}

/// The text of a PDF or Office file, or `None` for any other. A damaged file can make a parser
/// loop or exhaust memory, so this happens in a child process with limits.
pub fn text(name: &str, bytes: &[u8]) -> Option<Result<String>> {
    let extension = name
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_ascii_lowercase())
        .unwrap_or_default();
    let kind = match &*extension {
        _ if bytes.starts_with(b"%PDF-") => "pdf",
        "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => "sheets",
        "docx" | "docm" | "pptx" | "odt" | "odp" => "pages",
        _ => return None,
    };
    Some(extract_in_child(kind, bytes))
}

/// Each program calls this first. It gives an exit code if this process is such a child.
pub fn extract_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let kind = arguments
        .next()
        .filter(|flag| flag == FLAG)
        .and_then(|_| arguments.next()?.into_string().ok())?;
    deskgate_platform::limit_memory(MEMORY_LIMIT);
    thread::spawn(|| {
        thread::sleep(TIME_LIMIT);
        std::process::exit(1)
    });
    // Standard error carries the text.
    std::panic::set_hook(Box::new(|_| {}));
    let extract = || {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        let text = match &*kind {
            "pdf" => pdf::pages(&bytes)?,
            "sheets" => sheets::text(&bytes)?,
            _ => office::pages(&bytes)?,
        };
        // The parsers print warnings of their own on standard output.
        anyhow::Ok(
            io::stderr().write_all(&text.as_bytes()[..text.floor_char_boundary(EDIT_BYTES)])?,
        )
    };
    Some(if extract().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn extract_in_child(kind: &str, bytes: &[u8]) -> Result<String> {
    let run = || {
        let mut command = Command::new(deskgate_platform::own_program()?);
        deskgate_platform::hide_console(
            command
                .args([FLAG, kind])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::piped()),
        );
        let mut child = command.spawn()?;
        child.stdin.take().map(|mut input| input.write_all(bytes)).transpose()?;
        child.wait_with_output()
    };
    let output = run().about("Extracting the text")?;
    if !output.status.success() {
        bail!(
            Encoding,
            "Its text cannot be extracted: it is damaged, locked with a password or too large."
        );
    }
    Ok(String::from_utf8_lossy_owned(output.stderr))
}

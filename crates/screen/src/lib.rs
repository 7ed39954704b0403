//! Pictures of displays and windows.
//!
//! Capturing needs the desktop's libraries, which the console program must start without. So only the
//! desktop program links this crate, and the server runs that for each picture.

mod lock;

use std::{io::Cursor, process::ExitCode};

use deskgate_api::{
    EncodedPicture, Error, Result, SCREEN_FLAG, ScreenAnswer, ScreenRequest, Seeing, bail, error,
    shorten, visible_line,
};
use xcap::{
    Monitor, Window, XCapError,
    image::{DynamicImage, ImageFormat, Rgba, RgbaImage, imageops},
};

const MOST_WINDOWS: usize = 100;

/// A program calls this first, and exits with the code if there is one.
pub fn answer_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|flag| flag == SCREEN_FLAG)?;
    let request = serde_json::from_str(arguments.next()?.to_str()?).ok()?;
    let written = serde_json::to_writer(std::io::stdout().lock(), &answer(&request));
    Some(written.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn answer(request: &ScreenRequest) -> Result<ScreenAnswer> {
    let displays = Monitor::all().map_err(failure)?;
    let lines = displays.iter().map(describe).collect::<Result<Vec<_>, _>>().map_err(failure)?;
    let layout = lines.join("\n");
    if !matches!(request, ScreenRequest::Displays) {
        lock::check()?;
    }
    let (target, seen) = match request {
        ScreenRequest::Displays => {
            (String::new(), Ok(Seeing { text: layout.clone(), picture: None }))
        }
        ScreenRequest::Windows => ("the titles of all windows".to_owned(), list_windows()),
        ScreenRequest::Display { name, region } => {
            let is_meant = |display: &&Monitor| match name.as_deref() {
                None | Some("primary") => display.is_primary().unwrap_or(false),
                Some(name) => name_of(display).is_ok_and(|own| own.eq_ignore_ascii_case(name)),
            };
            let is_primary = name.as_deref().is_none_or(|name| name == "primary");
            let found = displays.iter().find(is_meant).or(displays.first().filter(|_| is_primary));
            let display = found.ok_or_else(|| {
                error!(NotFound, "There is no such display. screen_list gives their names.")
            })?;
            let target = format!("the display {}", name_of(display).map_err(failure)?);
            (target.clone(), Ok(capture_display(display, *region, &target)?))
        }
        ScreenRequest::Window(wanted) => match find_window(wanted) {
            Ok(window) => {
                let target = format!("the windows of {}", window.app_name().unwrap_or_default());
                (target, capture_window(&window))
            }
            Err(error) => ("the titles of all windows".to_owned(), Err(error)),
        },
    };
    // It may have been locked while the picture was taken.
    if seen.as_ref().is_ok_and(|seen| seen.picture.is_some()) {
        lock::check()?;
    }
    Ok(ScreenAnswer { layout, target, seen })
}

/// macOS names a display by its model, which two can share.
fn name_of(display: &Monitor) -> Result<String, XCapError> {
    if cfg!(target_os = "macos") { display.id().map(|id| id.to_string()) } else { display.name() }
}

fn describe(display: &Monitor) -> Result<String, XCapError> {
    let primary = if display.is_primary()? { ", primary" } else { "" };
    Ok(format!(
        "Display {} is {}x{} at {},{}{primary}",
        name_of(display)?,
        display.width()?,
        display.height()?,
        display.x()?,
        display.y()?
    ))
}

/// A region is cut from the whole picture, since Wayland's own regions ignore where a display is.
fn capture_display(display: &Monitor, region: Option<[u32; 4]>, what: &str) -> Result<Seeing> {
    let image = display.capture_image().map_err(failure)?;
    let Some([x, y, width, height]) = region else { return encode(image, what) };
    let (across, down) = (display.width().map_err(failure)?, display.height().map_err(failure)?);
    if width == 0
        || height == 0
        || x.saturating_add(width) > across
        || y.saturating_add(height) > down
    {
        bail!(InvalidArgument, "region has to be x, y, width and height within {across}x{down}.");
    }
    let [left, top, wide, high] = [x, y, width, height]
        .map(|length| (u64::from(length) * u64::from(image.width()) / u64::from(across)) as u32);
    encode(
        imageops::crop_imm(&image, left, top, wide.max(1), high.max(1)).to_image(),
        &format!("{width}x{height} at {x},{y} of {what}"),
    )
}

fn capture_window(window: &Window) -> Result<Seeing> {
    let image = window.capture_image().map_err(|cause| {
        error!(
            Unavailable,
            "That window cannot be captured ({cause}). It may be partly off the screen or on another workspace. Capture its display, or ask the owner to move it."
        )
    })?;
    // X11 keeps no picture of what is covered, unless a compositor runs.
    let is_black = |pixel: &&Rgba<u8>| pixel.0[..3] == [0; 3];
    let has_gap = cfg!(target_os = "linux")
        && image.pixels().filter(is_black).count() * 20 > image.pixels().len();
    let note = if has_gap { ", in which any covered part is black" } else { "" };
    encode(image, &format!("the window {}{note}", title(window)))
}

fn windows() -> Result<Vec<Window>> {
    let mut all = Window::all().map_err(failure)?;
    all.retain(|window| {
        !window.is_minimized().unwrap_or(true) && window.width().is_ok_and(|width| width > 1)
    });
    Ok(all)
}

fn list_windows() -> Result<Seeing> {
    let line = |window: &Window| {
        format!("Window {} is {}", window.id().unwrap_or_default(), title(window))
    };
    let lines: Vec<_> = windows()?.iter().take(MOST_WINDOWS).map(line).collect();
    let text = if lines.is_empty() {
        "No window can be seen. Wayland shows only those of X11 programs.".to_owned()
    } else {
        lines.join("\n")
    };
    Ok(Seeing { text, picture: None })
}

/// The topmost that fits.
fn find_window(wanted: &str) -> Result<Window> {
    let (all, part) = (windows()?, wanted.to_lowercase());
    let by_id = all.iter().find(|window| window.id().is_ok_and(|id| id.to_string() == wanted));
    let found =
        by_id.or_else(|| all.iter().find(|window| title(window).to_lowercase().contains(&part)));
    found.cloned().ok_or_else(|| {
        error!(NotFound, "No such window is open. Find it with screen_list and windows: true.")
    })
}

fn title(window: &Window) -> String {
    let title = format!(
        "{} ({})",
        shorten(&window.title().unwrap_or_default(), 120),
        window.app_name().unwrap_or_default()
    );
    visible_line(&title)
}

fn encode(image: RgbaImage, what: &str) -> Result<Seeing> {
    let mut png = Vec::new();
    let written = DynamicImage::from(image)
        .into_rgb8()
        .write_to(&mut Cursor::new(&mut png), ImageFormat::Png);
    let picture = written.ok().and_then(|()| deskgate_documents::picture(&png));
    let picture = picture
        .ok_or_else(|| error!(TooLarge, "The picture cannot be encoded. Ask for a region."))?;
    let [original, shown] =
        [picture.original, picture.shown].map(|(width, height)| format!("{width}x{height}"));
    let scaled = if original == shown { String::new() } else { format!(", shown at {shown}") };
    let encoded = EncodedPicture {
        is_png: picture.media_type == "image/png",
        base64: data_encoding::BASE64.encode(&picture.bytes),
    };
    Ok(Seeing {
        text: format!("A picture of {what}, {original} pixels{scaled}."),
        picture: Some(encoded),
    })
}

fn failure(cause: XCapError) -> Error {
    let advice = match std::env::var_os("WAYLAND_DISPLAY") {
        Some(_) => {
            "On Wayland, the owner has to allow screenshots in the desktop's own prompt or settings."
        }
        None => "Deskgate has to run in the owner's desktop session.",
    };
    error!(Unavailable, "The screen cannot be seen ({cause}). {advice}")
}

//! The tray icon: the state at a glance, and the pause switch.

use std::thread;

use deskgate_api::{OwnerRequest, count};
use tauri::{
    AppHandle, Manager, Wry,
    image::Image,
    menu::{CheckMenuItem, MenuBuilder, MenuItem},
    tray::{TrayIcon, TrayIconBuilder},
};

use crate::{
    commands::Backend,
    window::{self, Wish},
};

const WAITING: [u8; 4] = [245, 158, 11, 255];

pub struct Tray {
    icon: TrayIcon,
    state: MenuItem<Wry>,
    pause: CheckMenuItem<Wry>,
}

impl Tray {
    pub fn new(app: &AppHandle) -> tauri::Result<Self> {
        let state = MenuItem::with_id(app, "review", "Starting…", true, None::<&str>)?;
        let pause =
            CheckMenuItem::with_id(app, "pause", "Pause all access", true, false, None::<&str>)?;
        let menu = MenuBuilder::new(app)
            .item(&state)
            .text("open", "Open Deskgate")
            .separator()
            .item(&pause)
            .separator()
            .text("quit", "Quit")
            .build()?;
        let switch = pause.clone();
        let icon = TrayIconBuilder::new().menu(&menu).on_menu_event(move |app, event| {
            let (app, paused) = (app.clone(), switch.is_checked().unwrap_or(true));
            thread::spawn(move || match event.id().as_ref() {
                "quit" => window::stop(&app),
                "pause" => {
                    _ = app.state::<Backend>().ask(OwnerRequest::SetSetting {
                        name: "paused".into(),
                        value: paused.to_string(),
                    })
                }
                "review" => _ = window::show(&app, Wish::Review),
                _ => _ = window::show(&app, Wish::Focus),
            });
        });
        Ok(Self { icon: icon.build(app)?, state, pause })
    }

    pub fn update(&self, app: &AppHandle, waiting: usize, paused: bool) -> tauri::Result<()> {
        let state = match waiting {
            _ if paused => "All access is paused".to_owned(),
            0 => "Nothing is waiting".to_owned(),
            _ => format!("Review {}", count(waiting, "request")),
        };
        self.pause.set_checked(paused)?;
        if self.state.text()? == state {
            return Ok(());
        }
        self.state.set_text(&state)?;
        self.icon.set_tooltip(Some(format!("Deskgate: {state}")))?;
        self.icon.set_title(Some(if waiting > 0 { waiting.to_string() } else { String::new() }))?;
        self.icon.set_icon(app.default_window_icon().map(|icon| marked(icon, waiting > 0, paused)))
    }
}

/// Grey while paused, and with a dot while something waits.
fn marked(icon: &Image<'_>, is_waiting: bool, is_paused: bool) -> Image<'static> {
    let (mut pixels, width) = (icon.rgba().to_vec(), icon.width());
    for (index, pixel) in (0..).zip(pixels.as_chunks_mut::<4>().0) {
        let (across, down) =
            ((index % width).abs_diff(width * 3 / 4), (index / width).abs_diff(width / 4));
        if is_paused {
            let green = pixel[1];
            pixel[..3].fill(green);
        } else if is_waiting && across * across + down * down < width * width / 16 {
            *pixel = WAITING;
        }
    }
    Image::new_owned(pixels, width, icon.height())
}

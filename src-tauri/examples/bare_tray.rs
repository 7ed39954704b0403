//! A Tauri program with a tray icon and nothing else: the bench's baseline for idle memory.

fn main() -> tauri::Result<()> {
    let app = tauri::Builder::default().setup(|app| {
        let icon = app.default_window_icon().ok_or("no icon")?.clone();
        tauri::tray::TrayIconBuilder::new()
            .icon(icon)
            .menu(&tauri::menu::Menu::new(app)?)
            .build(app)?;
        Ok(())
    });
    app.run(tauri::generate_context!())
}

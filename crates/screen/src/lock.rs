//! Refuses a screen that is locked, that may be, or that the system keeps from Deskgate.

use deskgate_api::{Result, bail};

pub(crate) fn check() -> Result<()> {
    #[cfg(target_os = "macos")]
    if !objc2_core_graphics::CGPreflightScreenCaptureAccess() {
        objc2_core_graphics::CGRequestScreenCaptureAccess();
        bail!(
            Unavailable,
            "macOS keeps the screen from Deskgate. The owner can allow it in System Settings, under Privacy & Security and Screen Recording."
        );
    }
    match is_locked() {
        Some(false) => Ok(()),
        Some(true) => bail!(
            Refused,
            "The screen is locked, and is never captured then. Ask the owner to unlock it."
        ),
        None => bail!(
            Refused,
            "This desktop does not say whether its screen is locked, so it is never captured."
        ),
    }
}

#[cfg(windows)]
use deskgate_platform::is_session_locked as is_locked;

#[cfg(target_os = "macos")]
fn is_locked() -> Option<bool> {
    let output =
        std::process::Command::new("/usr/sbin/ioreg").args(["-n", "Root", "-d1"]).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let (_, rest) = text.split_once("\"IOConsoleLocked\" = ")?;
    Some(!rest.starts_with("No") || text.contains("\"CGSSessionScreenIsLocked\"=Yes"))
}

/// Any source that says locked decides.
#[cfg(target_os = "linux")]
fn is_locked() -> Option<bool> {
    use zbus::{Connection, Proxy, block_on, connection::Builder};

    const SAVERS: &[&str] = &[
        "org.freedesktop.ScreenSaver",
        "org.gnome.ScreenSaver",
        "org.cinnamon.ScreenSaver",
        "org.mate.ScreenSaver",
        "org.xfce.ScreenSaver",
    ];
    /// These run only while they lock, and tell nobody.
    const LOCKERS: &[&str] = &[
        "i3lock",
        "swaylock",
        "hyprlock",
        "gtklock",
        "waylock",
        "slock",
        "xlock",
        "xsecurelock",
        "physlock",
        "xtrlock",
    ];

    let connect = async |builder: Builder<'_>| {
        builder.method_timeout(std::time::Duration::from_secs(2)).build().await.ok()
    };
    let ask_saver = async |bus: &Connection, name: &'static str| {
        const BUS: &str = "org.freedesktop.DBus";
        // Calling a name that nobody has would start its program.
        let names = Proxy::new(bus, BUS, "/org/freedesktop/DBus", BUS).await.ok()?;
        names.call::<_, _, bool>("NameHasOwner", &name).await.ok().filter(|is_there| *is_there)?;
        let saver = Proxy::new(bus, name, format!("/{}", name.replace('.', "/")), name).await;
        saver.ok()?.call::<_, _, bool>("GetActive", &()).await.ok()
    };
    let ask_logind = async {
        let bus = connect(Builder::system()).await?;
        let session = Proxy::new(
            &bus,
            "org.freedesktop.login1",
            "/org/freedesktop/login1/session/auto",
            "org.freedesktop.login1.Session",
        );
        let session = session.await.ok()?;
        let kind = session.get_property::<String>("Type").await;
        kind.ok().filter(|kind| kind == "x11" || kind == "wayland")?;
        // Some lock screens are another session, which leaves this one inactive.
        Some(
            session.get_property::<bool>("LockedHint").await.ok()?
                || !session.get_property::<bool>("Active").await.ok()?,
        )
    };
    let said = block_on(async {
        let mut said = ask_logind.await;
        if let Some(bus) = connect(Builder::session()).await {
            for name in SAVERS {
                said = said.max(ask_saver(&bus, name).await);
            }
        }
        said.max(deskgate_platform::is_any_running(LOCKERS).then_some(true))
    });
    // XScreenSaver always runs, and tells only its own program.
    let said = said
        .filter(|is_locked| *is_locked || !deskgate_platform::is_any_running(&["xscreensaver"]));
    let is_desktop = ["XDG_CURRENT_DESKTOP", "DESKTOP_SESSION", "WAYLAND_DISPLAY"]
        .iter()
        .any(|name| std::env::var_os(name).is_some());
    said.or((!is_desktop && !deskgate_platform::is_any_running(&["xscreensaver"])).then_some(false))
}

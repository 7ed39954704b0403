//! The window's files, built into the program. Nothing is loaded from anywhere else.

use std::borrow::Cow;

use tauri::{
    Runtime,
    utils::assets::{AssetKey, AssetsIter, CspHash},
};

const FILES: &[(&str, &[u8])] = &[
    ("/index.html", include_bytes!("../../ui/assets/index.html")),
    ("/style.css", include_bytes!("../../ui/assets/style.css")),
    ("/icon.svg", include_bytes!("../../icons/icon.svg")),
    ("/start.js", b"import start from './ui.js'; start();"),
    ("/ui.js", include_bytes!(concat!(env!("OUT_DIR"), "/ui.js"))),
    ("/ui_bg.wasm", include_bytes!(concat!(env!("OUT_DIR"), "/ui_bg.wasm"))),
];

pub struct Assets;

impl<R: Runtime> tauri::Assets<R> for Assets {
    fn get(&self, key: &AssetKey) -> Option<Cow<'_, [u8]>> {
        FILES.iter().find(|(name, _)| *name == key.as_ref()).map(|(_, bytes)| Cow::from(*bytes))
    }

    fn iter(&self) -> Box<AssetsIter<'_>> {
        Box::new(FILES.iter().map(|(name, bytes)| (Cow::from(*name), Cow::from(*bytes))))
    }

    fn csp_hashes(&self, _: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
        Box::new(std::iter::empty())
    }
}

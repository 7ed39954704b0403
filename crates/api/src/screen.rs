//! Pictures of the screen: what the desktop program is asked to take, and what was sent.

use serde::{Deserialize, Serialize};

use crate::{Millis, Result};

/// Has the desktop program answer the [`ScreenRequest`] that follows, and do nothing else.
pub const SCREEN_FLAG: &str = "--screen";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ScreenRequest {
    Displays,
    Windows,
    /// With no name, the primary one. A region is x, y, width and height within it.
    Display {
        name: Option<String>,
        region: Option<[u32; 4]>,
    },
    /// By its id, or a part of its title or of its program's name.
    Window(String),
}

#[derive(Serialize, Deserialize)]
pub struct ScreenAnswer {
    /// Differs whenever a display is added, removed, moved or resized.
    pub layout: String,
    /// What a grant would be for: a display, a program's windows or their list.
    pub target: String,
    /// An error here can tell what is on the screen.
    pub seen: Result<Seeing>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Seeing {
    pub text: String,
    pub picture: Option<EncodedPicture>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EncodedPicture {
    pub is_png: bool,
    pub base64: String,
}

/// An entry of the gallery.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Screenshot {
    pub id: String,
    pub at: Millis,
    pub client: String,
    pub project: String,
    pub what: String,
    /// The client's own words.
    pub purpose: Option<String>,
}

impl EncodedPicture {
    pub fn media_type(&self) -> &'static str {
        if self.is_png { "image/png" } else { "image/jpeg" }
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type(), self.base64)
    }
}

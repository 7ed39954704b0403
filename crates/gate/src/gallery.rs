//! The screenshots that were sent, each as a picture and a JSON file about it.

use std::{fs, path::PathBuf};

use data_encoding::BASE64;
use deskgate_api::{EncodedPicture, IoContext, Millis, Preview, Result, Screenshot, error};
use deskgate_platform::create_private_dir;

use crate::{core::Core, queue};

const ENDINGS: [&str; 3] = ["png", "jpg", "json"];

impl Core {
    pub fn keep_screenshot(&self, about: &Screenshot, bytes: &[u8], is_png: bool) -> Result<()> {
        let write = || {
            create_private_dir(&self.data.join("screenshots"))?;
            fs::write(self.screenshot_file(&about.id, "json"), serde_json::to_vec(about)?)?;
            fs::write(self.screenshot_file(&about.id, if is_png { "png" } else { "jpg" }), bytes)
        };
        write().about("The gallery")?;
        self.prune_screenshots(Millis::MIN);
        Ok(())
    }

    /// Newest first.
    pub fn screenshots(&self) -> Vec<Screenshot> {
        let files = fs::read_dir(self.data.join("screenshots"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|file| file.path());
        let notes = files.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let mut all: Vec<Screenshot> =
            notes.filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok()).collect();
        all.sort_by_key(|shot| -shot.at);
        all
    }

    pub fn picture(&self, id: &str) -> Result<EncodedPicture> {
        let read = |is_png, ending| {
            Some(EncodedPicture {
                is_png,
                base64: BASE64.encode(&fs::read(self.screenshot_file(id, ending)).ok()?),
            })
        };
        let waiting = || match queue::waiting(self)
            .into_iter()
            .find(|(action, _)| action.id == id)?
            .1
            .card
            .previews
            .first()?
        {
            Preview::Picture(picture) => Some(picture.clone()),
            _ => None,
        };
        let found = read(true, "png").or_else(|| read(false, "jpg")).or_else(waiting);
        found.ok_or_else(|| {
            error!(NotFound, "There is no such picture. `deskgate screenshots` lists them.")
        })
    }

    pub fn delete_screenshot(&self, id: &str) -> Result<()> {
        ENDINGS[..2]
            .iter()
            .for_each(|ending| _ = fs::remove_file(self.screenshot_file(id, ending)));
        fs::remove_file(self.screenshot_file(id, ENDINGS[2])).about("That screenshot")
    }

    pub fn prune_screenshots(&self, oldest: Millis) {
        let settings = &self.config().settings;
        for (index, shot) in (0..).zip(self.screenshots()) {
            if index >= settings.screenshots_kept || shot.at < oldest {
                _ = self.delete_screenshot(&shot.id);
            }
        }
    }

    fn screenshot_file(&self, id: &str, ending: &str) -> PathBuf {
        self.data
            .join("screenshots")
            .join(format!("{}.{ending}", id.replace(['/', '\\', '.', ':'], "")))
    }
}

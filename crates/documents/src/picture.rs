//! Pictures at a size that models take in.

use std::io::Cursor;

use image::{
    DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbaImage, codecs::jpeg::JpegEncoder,
    imageops,
};

/// Models scale anything larger down themselves.
const LONGEST_SIDE: u32 = 1568;
const MOST_BYTES: usize = 1 << 20;

pub struct Picture {
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
    pub original: (u32, u32),
    pub shown: (u32, u32),
}

/// As [`picture`], for a JPEG that is known to be whole and upright, so that a small one need not be decoded.
pub fn whole_picture(bytes: Vec<u8>) -> Option<Picture> {
    let size =
        ImageReader::with_format(Cursor::new(&bytes), ImageFormat::Jpeg).into_dimensions().ok()?;
    match bytes.len() <= MOST_BYTES && size.0.max(size.1) <= LONGEST_SIDE {
        true => Some(Picture { media_type: "image/jpeg", bytes, original: size, shown: size }),
        false => picture(&bytes),
    }
}

/// `None` for what is not a picture, or is damaged or too large to decode.
pub fn picture(bytes: &[u8]) -> Option<Picture> {
    let reader = || ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok();
    let format = reader()?.format()?;
    let orientation = reader()?.into_decoder().ok()?.orientation().ok()?;
    let mut image = reader()?.decode().ok()?;
    image.apply_orientation(orientation);
    let original = (image.width(), image.height());
    let fits = original.0.max(original.1) <= LONGEST_SIDE;
    if fits
        && bytes.len() <= MOST_BYTES
        && matches!(format, ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP)
    {
        return Some(Picture {
            media_type: format.to_mime_type(),
            bytes: bytes.to_vec(),
            original,
            shown: original,
        });
    }
    if !fits {
        image = image.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
    }
    let (format, bytes) = encode(&image, format)?;
    Some(Picture {
        media_type: format.to_mime_type(),
        bytes,
        original,
        shown: (image.width(), image.height()),
    })
}

/// Screenshots and drawings stay sharp as PNG, unless that is too large.
fn encode(image: &DynamicImage, source: ImageFormat) -> Option<(ImageFormat, Vec<u8>)> {
    let mut bytes = Vec::new();
    if source != ImageFormat::Jpeg
        && image.write_to(Cursor::new(&mut bytes), ImageFormat::Png).is_ok()
        && bytes.len() <= MOST_BYTES
    {
        return Some((ImageFormat::Png, bytes));
    }
    bytes.clear();
    // JPEG has no transparency, and what is transparent is mostly black underneath.
    let mut flat = RgbaImage::from_pixel(image.width(), image.height(), [u8::MAX; 4].into());
    imageops::overlay(&mut flat, image, 0, 0);
    DynamicImage::from(flat)
        .to_rgb8()
        .write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 80))
        .ok()?;
    Some((ImageFormat::Jpeg, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_transparent_becomes_white() {
        let half = RgbaImage::from_fn(32, 8, |x, _| [0, 0, 0, if x < 16 { 0 } else { 255 }].into());
        let (_, bytes) = encode(&half.into(), ImageFormat::Jpeg).unwrap();
        let shown = image::load_from_memory(&bytes).unwrap().to_luma8();
        assert!(shown[(0, 0)][0] > 240 && shown[(31, 0)][0] < 15);
    }
}

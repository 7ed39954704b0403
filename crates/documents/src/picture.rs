//! Pictures at a size that models take in.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, codecs::jpeg::JpegEncoder};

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
    image.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 80)).ok()?;
    Some((ImageFormat::Jpeg, bytes))
}

//! SVG as pixels.

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg;

use super::undrawn;
use crate::error::Result;

/// One font for all text, so that pictures are the same on every machine.
struct BuiltInFont;

impl usvg::FontResolver for BuiltInFont {
    fn select_font(&self, _: &usvg::Font) -> Option<usvg::FontKey> {
        Some(usvg::FontKey(0))
    }

    fn select_fallback(&self, _: char, _: &usvg::Font, _: &[usvg::FontKey]) -> Option<usvg::FontKey> {
        None
    }

    fn load(&self, _: usvg::FontKey) -> Option<usvg::FontData> {
        Some(usvg::FontData::new(dejavu::sans::regular(), 0))
    }
}

pub(crate) fn pixels(svg: &str, zoom: f32) -> Result<Pixmap> {
    let resolvers = usvg::Resolvers { font: &BuiltInFont, ..Default::default() };
    let tree = usvg::Tree::from_str(svg, &Default::default(), &resolvers).map_err(undrawn)?;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (zoom * side) as u32);
    let mut pixmap = Pixmap::new(width, height).ok_or_else(|| undrawn("it has no size"))?;
    resvg::render(&tree, Transform::from_scale(zoom, zoom), &mut pixmap.as_mut());
    Ok(pixmap)
}

//! An animation as a GIF that loops.

mod raster;
mod renderer;

use color_quant::NeuQuant;
use rustc_hash::FxHashMap;

use super::figure::pixels;
use super::recording::{Animation, Recording, Rgb};
use crate::error::{Error, Result};
use crate::text;
use renderer::{BACKGROUND, Renderer};

const SIZE: [usize; 2] = [480, 360];
/// In hundredths of a second.
const DELAY: u16 = 4;
/// The index for a pixel that is as in the picture before.
const UNCHANGED: u8 = 255;

pub(super) fn gif(recording: &Recording) -> Result<Vec<u8>> {
    recording.warn_of_thinning("a GIF");
    let animation = Animation::of(recording);
    let (start, length) =
        (animation.times[0], animation.times[animation.times.len() - 1] - animation.times[0]);
    let last = (length / crate::export::playing_speed(length) * 100.0 / f64::from(DELAY)).round() as usize;
    let mut renderer = Renderer::new(&animation, SIZE);
    let mut picture = |index: usize| {
        let time = start + length * index as f64 / last.max(1) as f64;
        let mut picture = renderer.draw(animation.moment(time));
        let caption = if recording.has_bodies() {
            format!("t = {} s", text::to_place(time, length / 300.0))
        } else {
            "This world is empty.".into()
        };
        write_on(&mut picture, &caption).map(|()| picture)
    };

    // One palette for all, so that nothing flickers. The background would take most of it, and so comes last.
    let samples = (0..=last).step_by(1 + last / 6).map(&mut picture).collect::<Result<Vec<_>>>()?.concat();
    let colors: Vec<u8> =
        samples.chunk_by(|a, b| a == b).flat_map(|run| [run[0][0], run[0][1], run[0][2], 255]).collect();
    let quantiser = NeuQuant::new(1 + (colors.len() / 400_000).min(9) as i32, 254, &colors);
    let palette = [&quantiser.color_map_rgb()[..], &BACKGROUND, &BACKGROUND].concat();
    let mut indices = FxHashMap::from_iter([(BACKGROUND, 254)]);

    let failed = |cause| Error::invalid(format!("cannot make a GIF: {cause}"));
    let [width, height] = SIZE.map(|side| side as u16);
    let mut encoder = gif::Encoder::new(Vec::new(), width, height, &palette).map_err(failed)?;
    encoder.set_repeat(gif::Repeat::Infinite).map_err(failed)?;
    let mut shown = vec![UNCHANGED; SIZE[0] * SIZE[1]];
    for index in 0..=last {
        let change = |(rgb, shown): (Rgb, &mut u8)| {
            let index = *indices
                .entry(rgb)
                .or_insert_with(|| quantiser.index_of(&[rgb[0], rgb[1], rgb[2], 255]) as u8);
            if std::mem::replace(shown, index) == index { UNCHANGED } else { index }
        };
        let buffer = picture(index)?.into_iter().zip(&mut shown).map(change).collect();
        let transparent = (index > 0).then_some(UNCHANGED);
        let frame = gif::Frame { width, height, delay: DELAY, transparent, buffer, ..Default::default() };
        encoder.write_frame(&frame).map_err(failed)?;
    }
    encoder.into_inner().map_err(failed)
}

fn write_on(picture: &mut [Rgb], caption: &str) -> Result<()> {
    let words = format!("<text x='10' y='19' font-size='13' font-family='DejaVu Sans'>{caption}</text>");
    let svg =
        format!("<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='26'>{words}</svg>", SIZE[0]);
    let ink = pixels(&svg, 1.0)?;
    for (rgb, ink) in picture.iter_mut().zip(ink.pixels()) {
        *rgb = rgb.map(|part| (f64::from(part) * (1.0 - 0.65 * f64::from(ink.alpha()) / 255.0)) as u8);
    }
    Ok(())
}

//! The scenes in `scripts/`, built into the program.

use super::console::Console;
use super::{Failure, Outcome};
use crate::error::Result;
use crate::text;

macro_rules! scenes {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../scripts/", $name, ".rhai")))),*] };
}

const SCENES: &[(&str, &str)] = scenes![
    "projectile",
    "dampings",
    "orbit",
    "hair",
    "cloth",
    "flag",
    "fountain",
    "jelly",
    "gas",
    "spiral",
    "stiff_decay",
    "arenstorf",
    "planets",
    "stiff_cloth",
    "rocket",
    "home_made",
    "aim",
    "double_pendulum",
    "conical_pendulum",
    "gyroscope",
    "racket",
    "four_bar",
    "slider_crank",
    "cart_pole",
    "arm",
    "walker",
    "gear_train",
    "cradle",
    "slope",
    "dominoes",
    "drape",
    "pile",
    "wall",
    "arch",
    "car",
    "stairs",
    "laundry",
    "cable",
    "balloon",
    "own_material",
    "melting",
    "polymer",
    "birds",
    "dam_break",
    "coaster",
    "brachistochrone",
    "paddle",
    "nurbs_circle",
    "blending",
    "plucked_string",
    "cooling_plate",
    "soap_film",
    "fit_spring",
    "launch_angle",
    "trick_shot",
    "fit_pendulum",
    "identify",
    "swing_up"
];

pub(super) fn find(name: &str) -> Result<&'static str> {
    let found = SCENES.iter().find(|scene| scene.0.eq_ignore_ascii_case(name.trim_end_matches(".rhai")));
    Ok(found.ok_or_else(|| text::unknown("example", name, SCENES.iter().map(|scene| scene.0)))?.1)
}

pub(super) fn show(name: Option<&str>, console: &Console) -> Outcome {
    match name {
        Some(name) => {
            console.say(find(name.trim_start_matches("example:")).map_err(Failure::Usage)?.trim_end())
        }
        // Each scene's first line says what it shows.
        None => SCENES.iter().for_each(|(name, text)| {
            let summary = text.lines().next().unwrap_or_default().trim_start_matches("// ");
            console.say(format!("{name:18}{summary}"))
        }),
    }
    Ok(())
}

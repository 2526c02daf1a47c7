//! Histograms and spectra.

use super::{map, size};
use crate::numerics::samples::{count_in_bins, even_edges, spectrum};
use crate::script::api::Api;
use crate::script::convert;

pub(super) fn register(api: &mut Api) {
    api.section("Samples");
    api.function(
        "histogram(values, bins)",
        "`#{edges, counts}`, for so many equal bins from the least value to the greatest, or for an array of edges. A bin holds its lower edge, and the last its upper one too.",
        |args| {
            let (values, bins) = (convert::numbers("values", &args.take(0))?, args.take(1));
            let edges = if bins.is_array() { convert::numbers("bins", &bins)? } else { even_edges(&values, size("bins", &bins)?)? };
            let counts = count_in_bins(&values, &edges)?.into_iter().map(|count| count as i64).collect();
            Ok(map([("edges", edges.into_iter().collect()), ("counts", counts)]))
        },
    );
    api.function(
        "spectrum(samples, dt)",
        "`#{frequencies, amplitudes}` of samples that are `dt` apart, from 0 to 1 / (2 dt) in Hz. A sine of amplitude A reads A if the samples hold a whole number of its periods.",
        |args| {
            let [frequencies, amplitudes] = spectrum(convert::numbers("samples", &args.take(0))?, convert::number("dt", &args.take(1))?)?;
            Ok(map([("frequencies", frequencies.into_iter().collect()), ("amplitudes", amplitudes.into_iter().collect())]))
        },
    );
}

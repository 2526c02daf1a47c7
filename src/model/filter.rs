//! Which parts of one loaded model collide, and with what friction. Other things meet them by the usual rules.

/// That of a body or a plane from a model file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Filter {
    /// The same for all that one call has loaded.
    pub model: u64,
    /// The rigid link that it belongs to, and those that it passes through.
    pub link: u32,
    pub skips: Vec<u32>,
    /// MJCF's `contype` and `conaffinity`. Two collide if the first of either shares a bit with the other's second.
    pub masks: [u32; 2],
    /// Its own number, and those that it hits whatever the above says, each with their friction.
    pub part: u32,
    pub pairs: Vec<(u32, f64)>,
    /// In MJCF, the side with the higher priority gives the friction, or else the rougher one. In URDF there is none.
    pub priority: Option<i64>,
    /// MJCF's `condim` of 1.
    pub is_frictionless: bool,
}

/// Where a pair's friction comes from, if it is not the mean of both sides.
#[derive(Clone, Copy)]
pub(crate) enum FrictionSource {
    Side(usize),
    Value(f64),
}

impl Filter {
    fn pair_with(&self, other: &Self) -> Option<f64> {
        self.pairs.iter().find(|pair| pair.0 == other.part).map(|pair| pair.1)
    }

    /// Whether they are of one model, and either of one link or of masks that never meet.
    pub fn all_pass_through<'a>(mut all: impl Iterator<Item = Option<&'a Self>>) -> bool {
        let Some(first) = all.next().flatten().filter(|it| it.pairs.is_empty()) else { return false };
        let (mut masks, mut is_one_link) = (first.masks, true);
        all.all(|other| {
            other.filter(|it| it.model == first.model && it.pairs.is_empty()).is_some_and(|it| {
                (masks, is_one_link) =
                    ([masks[0] | it.masks[0], masks[1] | it.masks[1]], is_one_link && it.link == first.link);
                is_one_link || masks[0] & masks[1] == 0
            })
        })
    }

    #[inline]
    pub fn passes_through(&self, other: &Self) -> bool {
        let is_masked = (self.masks[0] & other.masks[1]) | (self.masks[1] & other.masks[0]) == 0;
        let is_skipped = || {
            self.link == other.link || self.skips.contains(&other.link) || other.skips.contains(&self.link)
        };
        self.model == other.model && (is_masked || is_skipped()) && self.pair_with(other).is_none()
    }

    /// `frictions` are those of the two sides.
    pub fn friction_source(sides: [&Self; 2], frictions: [Option<f64>; 2]) -> Option<FrictionSource> {
        let [a, b] = Some(sides).filter(|[a, b]| a.model == b.model)?;
        let (side, is_frictionless) = match (a.pair_with(b), a.priority?.cmp(&b.priority?)) {
            (Some(friction), _) => return Some(FrictionSource::Value(friction)),
            (_, std::cmp::Ordering::Equal) => {
                (usize::from(frictions[1] > frictions[0]), a.is_frictionless && b.is_frictionless)
            }
            (_, order) => (usize::from(order.is_lt()), sides[usize::from(order.is_lt())].is_frictionless),
        };
        Some(if is_frictionless { FrictionSource::Value(0.0) } else { FrictionSource::Side(side) })
    }
}

//! Tests of sixteen bytes at once.

use wide::i8x16;

pub const LANES: usize = 16;

/// The bytes from `at` on. Past the end of the block they are zero.
#[inline(always)]
pub fn load(data: &[u8], at: usize) -> [u8; LANES] {
    match data.get(at..).and_then(<[u8]>::first_chunk) {
        Some(bytes) => *bytes,
        None => load_last(data, at),
    }
}

#[cold]
fn load_last(data: &[u8], at: usize) -> [u8; LANES] {
    std::array::from_fn(|lane| data.get(at + lane).copied().unwrap_or(0))
}

/// For each lane, up to `N` ranges of bytes that are surely in its set.
pub struct Ranges<const N: usize>([(i8x16, i8x16); N]);

impl<const N: usize> Ranges<N> {
    /// Each lane's ranges are given by their first and last byte, the most useful first.
    pub fn new<'a>(ranges_of: impl Fn(usize) -> &'a [(u8, u8)]) -> Self {
        Ranges(std::array::from_fn(|nth| {
            // A shift takes a range to the top of the signed bytes, so one comparison tests it.
            let lanes: [(i8, i8); LANES] =
                std::array::from_fn(|lane| match ranges_of(lane).get(nth) {
                    Some(&(first, last)) => {
                        let more = (last - first).min(254);
                        (127_u8.wrapping_sub(last) as i8, 126_u8.wrapping_sub(more) as i8)
                    }
                    None => (0, i8::MAX),
                });
            (
                i8x16::from_array(lanes.map(|lane| lane.0)),
                i8x16::from_array(lanes.map(|lane| lane.1)),
            )
        }))
    }

    /// How many of the bytes, from the first on, lie in a range of their lane.
    #[inline(always)]
    pub fn leading(&self, bytes: [u8; LANES]) -> usize {
        let bytes: i8x16 = bytemuck::cast(bytes);
        let inside = self.0.iter().map(|&(shift, floor)| (bytes + shift).simd_gt(floor));
        inside.fold(i8x16::splat(0), |all, one| all | one).to_bitmask().trailing_ones() as usize
    }
}

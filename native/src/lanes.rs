//! Tests of sixteen bytes at once.

use wide::i8x16;

pub const LANES: usize = 16;

/// The eight bytes from `at` on, the first of them lowest. Past the end of the block they are zero.
#[inline(always)]
pub fn word(data: &[u8], at: usize) -> u64 {
    match data.get(at..at + 8).and_then(<[u8]>::first_chunk) {
        Some(bytes) => u64::from_le_bytes(*bytes),
        None => last_word(data, at),
    }
}

#[cold]
fn last_word(data: &[u8], at: usize) -> u64 {
    data.iter().skip(at).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Sixteen bytes in the same way.
#[inline(always)]
pub fn double_word(data: &[u8], at: usize) -> u128 {
    match data.get(at..).and_then(<[u8]>::first_chunk) {
        Some(bytes) => u128::from_le_bytes(*bytes),
        None => u128::from(word(data, at)) | u128::from(word(data, at + 8)) << 64,
    }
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

    /// How many bytes from `at` on surely lie in the set of their lane. At the block's end, none.
    #[inline(always)]
    pub fn leading(&self, data: &[u8], at: usize) -> usize {
        let Some(bytes) = data.get(at..at + LANES) else { return 0 };
        let bytes: i8x16 = bytemuck::pod_read_unaligned(bytes);
        let inside = self.0.iter().map(|&(shift, floor)| (bytes + shift).simd_gt(floor));
        inside.fold(i8x16::splat(0), |all, one| all | one).to_bitmask().trailing_ones() as usize
    }
}

/// The place of the first of the bytes from `at` on, or else `limit`. It is `memchr` for short
/// texts, whose call would cost more than their search.
#[inline(always)]
pub fn find<const N: usize>(stops: &[i8x16; N], data: &[u8], mut at: usize, limit: usize) -> usize {
    let found = |bytes: &[u8]| {
        let bytes: i8x16 = bytemuck::pod_read_unaligned(bytes);
        stops.iter().fold(i8x16::splat(0), |all, &stop| all | bytes.simd_eq(stop)).to_bitmask()
    };
    while at < limit {
        let Some(bytes) = data.get(at..at + 2 * LANES) else {
            let is_stop = |at: &usize| stops.contains(&i8x16::splat(data[*at] as i8));
            return (at..limit).find(is_stop).unwrap_or(limit);
        };
        let bits = found(&bytes[..LANES]) | found(&bytes[LANES..]) << LANES;
        if bits != 0 {
            return limit.min(at + bits.trailing_zeros() as usize);
        }
        at += 2 * LANES;
    }
    limit
}

//! Places in a block, packed so that NumPy can hold and pick them as plain numbers.

/// The first byte in the low half, and the byte after the last in the high half.
pub type Span = u64;

/// A field that its line does not have. It lies outside every block.
pub const MISSING: Span = u64::MAX;

pub fn span(start: usize, end: usize) -> Span {
    start as u64 | (end as u64) << 32
}

pub fn start(span: Span) -> usize {
    span as u32 as usize
}

pub fn text(data: &[u8], span: Span) -> Option<&[u8]> {
    data.get(start(span)..(span >> 32) as usize)
}

/// The place of each line feed, and whether the block is all ASCII.
pub fn line_feeds(data: &[u8]) -> (Vec<u64>, bool) {
    // Both searches go over a piece while it is in the nearest cache.
    const PIECE: usize = 1 << 14;
    let (mut feeds, mut bits) = (Vec::new(), 0);
    for (number, piece) in data.chunks(PIECE).enumerate() {
        bits |= piece.iter().fold(0, |bits, byte| bits | byte);
        feeds.extend(memchr::memchr_iter(b'\n', piece).map(|at| (number * PIECE + at) as u64));
    }
    (feeds, bits.is_ascii())
}

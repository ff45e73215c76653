//! Places in a block, packed so that NumPy can hold and pick them as plain numbers.

use prefetch_index::prefetch_index;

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

pub fn end(span: Span) -> usize {
    (span >> 32) as usize
}

pub fn text(data: &[u8], span: Span) -> Option<&[u8]> {
    data.get(start(span)..end(span))
}

/// The spans, each with its text if it has one.
///
/// A block is larger than the processor's cache, and a field is a small part of it. So each text is
/// sent for some rows before its turn.
pub fn texts<'a>(
    data: &'a [u8],
    spans: &'a [Span],
) -> impl ExactSizeIterator<Item = (Span, Option<&'a [u8]>)> {
    const AHEAD: usize = 24;
    spans.iter().enumerate().map(move |(row, &span)| {
        if let Some(&coming) = spans.get(row + AHEAD) {
            prefetch_index(data, start(coming));
            prefetch_index(data, start(coming).midpoint(end(coming)));
            prefetch_index(data, end(coming));
        }
        (span, text(data, span))
    })
}

/// The lines of a block that ends in a line feed.
#[derive(Default)]
pub struct Lines {
    /// Without their line ends.
    pub spans: Vec<Span>,
    pub first_bytes: Vec<u8>,
    pub is_ascii: bool,
}

pub fn lines(data: &[u8]) -> Lines {
    // Both searches go over a piece while it is in the nearest cache.
    const PIECE: usize = 1 << 14;
    let (mut lines, mut bits, mut start) = (Lines::default(), 0, 0);
    for (number, piece) in data.chunks(PIECE).enumerate() {
        bits |= piece.iter().fold(0, |bits, byte| bits | byte);
        for feed in memchr::memchr_iter(b'\n', piece).map(|at| number * PIECE + at) {
            // Copying a Windows file as text once more doubles its returns.
            let returns = data[start..feed].iter().rev().take(2).take_while(|&&b| b == b'\r');
            lines.spans.push(span(start, feed - returns.count()));
            lines.first_bytes.push(data[start]);
            start = feed + 1;
        }
    }
    Lines { is_ascii: bits.is_ascii(), ..lines }
}

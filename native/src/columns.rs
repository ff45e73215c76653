//! From spans to the buffers of Arrow arrays.

use crate::lanes::{double_word, word};
use crate::numbering::Texts;
use crate::span::{self, Span};

/// Arrow's bitmap of the values that are not null. None if all are there.
pub type Validity = Option<Vec<u8>>;

fn validity(count: usize, nulls: &[usize]) -> Validity {
    (!nulls.is_empty()).then(|| {
        let mut bits = vec![u8::MAX; count.div_ceil(8)];
        nulls.iter().for_each(|row| bits[row / 8] &= !(1 << (row % 8)));
        bits
    })
}

fn sized<T>(spans: &[Span], values: impl Iterator<Item = T>) -> Vec<T> {
    let mut all = Vec::with_capacity(spans.len());
    values.for_each(|value| all.push(value));
    all
}

/// Arrow's string views of the block: a length, then up to 12 bytes, or else four and their place.
pub fn views(data: &[u8], spans: &[Span]) -> (Vec<[u64; 2]>, Validity) {
    let mut nulls = Vec::new();
    let view = |(row, (place, text)): (usize, (Span, Option<&[u8]>))| {
        let Some(text) = text else {
            nulls.push(row);
            return [0; 2];
        };
        let start = span::start(place);
        let bytes = double_word(data, start);
        let held = match text.len() {
            length @ ..=12 => bytes & ((1 << (8 * length)) - 1),
            _ => u128::from(bytes as u32) | (start as u128) << 64,
        };
        [(held << 32) as u64 | text.len() as u64, (held >> 32) as u64]
    };
    let views = sized(spans, span::texts(data, spans).enumerate().map(view));
    (views, validity(spans.len(), &nulls))
}

/// A copy of each distinct text, with its span there, and for each span the index of its text.
pub fn dictionary(data: &[u8], spans: &[Span]) -> (Vec<u8>, Vec<Span>, Vec<u32>) {
    let (texts, codes) = Texts::of(span::texts(data, spans).map(|(_, text)| text));
    let places = texts.offsets.windows(2).map(|at| span::span(at[0] as usize, at[1] as usize));
    let places = places.chain(texts.has_null.then_some(span::MISSING)).collect();
    (texts.data, places, codes)
}

/// None unless each is up to 18 digits, or else a dash, empty or missing, which are null.
pub fn integers(data: &[u8], spans: &[Span]) -> Option<(Vec<i64>, Validity)> {
    let (mut values, mut nulls) = (Vec::with_capacity(spans.len()), Vec::new());
    for (row, (place, text)) in span::texts(data, spans).enumerate() {
        values.push(match text {
            None | Some(b"" | b"-") => {
                nulls.push(row);
                0
            }
            Some(text) if text.len() <= 8 => {
                short_number(word(data, span::start(place)), text.len())?
            }
            Some(text) => number(text)?,
        });
    }
    Some((values, validity(spans.len(), &nulls)))
}

/// From the first bytes of a word, all at once: a loop would mispredict each number's length.
fn short_number(word: u64, length: usize) -> Option<i64> {
    const ONES: u64 = u64::MAX / 255;
    let digits = (word ^ (0x30 * ONES)) << (8 * (8 - length));
    // Neighbours are joined into numbers of two digits, then of four, then of eight.
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    let above_nine = (digits | digits.wrapping_add(6 * ONES)) & (0xF0 * ONES);
    (above_nine == 0).then_some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i64)
}

pub(crate) fn number(digits: &[u8]) -> Option<i64> {
    let add =
        |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
    if digits.len() > 18 { None } else { digits.iter().try_fold(0, add) }
}

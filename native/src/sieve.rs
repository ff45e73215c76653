//! Find the lines that may hold one of some texts, without looking at the others one by one.

use std::ops::Range;

use memchr::memmem::Finder;
use memchr::{memchr, memchr_iter, memchr3_iter, memrchr};

use crate::span::{self, Span};

/// All searches go over a piece while it is in the nearest cache. A line that is twice as long,
/// as those are that Docker has cut, fills one.
const PIECE: usize = 1 << 13;

/// Those lines, with their line feeds, and the number of all lines. None if over `most` are found.
///
/// The needles are in lower case, and are found in any. A line may also hold one if it has an
/// escape of a byte in `escaped`, or is very long. A directive counts too: it rules other lines.
pub fn sift(
    data: &[u8],
    needles: &[Vec<u8>],
    escaped: &[u8],
    most: usize,
) -> Option<(Vec<Span>, usize)> {
    let mut needles: Vec<_> = needles.iter().map(Vec::as_slice).collect();
    needles.sort_unstable();
    // Needles that start alike, as the spellings of an address do, share one search.
    let groups = needles.chunk_by(|one, next| shared(one, next).len() >= 3);
    let finders: Vec<_> =
        groups.map(|all| (Finder::new(shared(all[0], all[all.len() - 1])), all)).collect();
    let overlap = needles.iter().map(|needle| needle.len()).max().unwrap_or(0);
    let (mut found, mut count) = (Vec::<Span>::new(), 0);
    let (mut lower, mut places) = (Vec::new(), Vec::new());
    for (number, piece) in data.chunks(PIECE).enumerate() {
        let (start, feeds) = (number * PIECE, memchr_iter(b'\n', piece).count());
        count += feeds;
        lower.clear();
        let reach = data.len().min(start + PIECE + overlap);
        lower.extend(data[start..reach].iter().map(u8::to_ascii_lowercase));
        let is_known = found.last().is_some_and(|&line| start < span::end(line));
        let is_long = feeds == 0 && !is_known && line_at(data, start).len() >= 2 * PIECE;
        places.extend(is_long.then_some(0));
        for (finder, group) in &finders {
            let mut from = 0;
            while let Some(at) =
                lower.get(from..).and_then(|rest| finder.find(rest)).map(|at| from + at)
            {
                let is_whole = group.iter().any(|needle| lower[at..].starts_with(needle));
                places.extend((is_whole && at < piece.len()).then_some(at));
                from = at + 1;
            }
        }
        let marks = memchr3_iter(b'\\', b'%', b'#', piece);
        places
            .extend(marks.filter(|at| {
                is_directive(data, start + at) || hides(&data[start + at..], escaped)
            }));
        places.sort_unstable();
        for at in places.drain(..).map(|at| start + at) {
            if found.last().is_none_or(|&line| at >= span::end(line)) {
                let line = line_at(data, at);
                found.push(span::span(line.start, line.end));
            }
        }
        if found.len() > most {
            return None;
        }
    }
    Some((found, count))
}

fn line_at(data: &[u8], at: usize) -> Range<usize> {
    let end = memchr(b'\n', &data[at..]).map_or(data.len(), |feed| at + feed + 1);
    memrchr(b'\n', &data[..at]).map_or(0, |feed| feed + 1)..end
}

fn shared<'a>(one: &'a [u8], other: &[u8]) -> &'a [u8] {
    &one[..one.iter().zip(other).take_while(|(a, b)| a == b).count()]
}

/// Copying may have left a byte order mark or NULs before it.
fn is_directive(data: &[u8], at: usize) -> bool {
    data[at] == b'#'
        && data[..at].last().is_none_or(|before| b"\n\0\xBF".contains(before))
        && !data.get(at + 1).is_some_and(u8::is_ascii_digit)
}

/// Whether the text starts with an escape of one of the bytes, in any letter case.
fn hides(text: &[u8], escaped: &[u8]) -> bool {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let byte = match text {
        [b'\\', b'/', ..] => Some(b'/'),
        [b'\\', b'x', high, low, ..]
        | [b'\\', b'u', b'0', b'0', high, low, ..]
        | [b'%' | b'#', high, low, ..] => {
            digit(high).zip(digit(low)).map(|(a, b)| (a * 16 + b) as u8)
        }
        _ => None,
    };
    byte.is_some_and(|byte| escaped.contains(&byte.to_ascii_lowercase()))
}

//! Find any of many known lines in a text, at a cost that does not grow with their number.

use foldhash::HashSet;
use memchr::memchr_iter;

pub struct LineSet(HashSet<Vec<u8>>);

impl LineSet {
    /// The lines have no line feeds.
    pub fn new(lines: Vec<Vec<u8>>) -> Self {
        LineSet(lines.into_iter().collect())
    }

    /// Each place at which one stands as a whole line, and that line.
    pub fn find<'a>(&self, data: &'a [u8]) -> Vec<(usize, &'a [u8])> {
        let (mut found, mut start) = (Vec::new(), 0);
        for end in memchr_iter(b'\n', data).chain([data.len()]) {
            if self.0.contains(&data[start..end]) {
                found.push((start, &data[start..end]));
            }
            start = end + 1;
        }
        found
    }
}

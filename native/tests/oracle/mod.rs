//! Holds the scanner to the `regex` crate, which is what Polars matches with.

use regex::RegexBuilder;
use scanner::scanner::Scanner;
use scanner::span::{self, MISSING, Span};

pub fn lines_of(block: &str) -> Vec<Span> {
    let start = |line: &str| line.as_ptr().addr() - block.as_ptr().addr();
    block.split('\n').map(|line| span::span(start(line), start(line) + line.len())).collect()
}

/// Panics if the scanner is sure and wrong. Gives the number of lines that it is not sure of.
pub fn check(patterns: &[String], block: &str) -> usize {
    let lines = lines_of(block);
    let scanned = Scanner::new(patterns).scan(block.as_bytes(), &lines);
    let compile = |pattern: &String| RegexBuilder::new(pattern).size_limit(1 << 18).build().ok();
    let Some(regexes) = patterns.iter().map(compile).collect::<Option<Vec<_>>>() else {
        return lines.len();
    };
    let names = Scanner::new(patterns);
    for (index, line) in (0..).zip(block.split('\n')) {
        if scanned.unsure.contains(&index) {
            continue;
        }
        let taken = scanned.matched.iter().position(|each| each.lines.contains(&index));
        let first = regexes.iter().position(|regex| regex.is_match(line));
        assert_eq!(taken, first, "{patterns:?} on {line:?}");
        let Some(layout) = taken else { continue };
        let (matched, groups) = (&scanned.matched[layout], regexes[layout].captures(line).unwrap());
        let row = matched.lines.binary_search(&index).unwrap();
        let start = span::start(lines[index as usize]);
        for (field, name) in names.fields(layout).iter().enumerate() {
            let spans = matched.spans(field);
            let group =
                groups.name(name).map(|at| span::span(start + at.start(), start + at.end()));
            assert_eq!(spans[row], group.unwrap_or(MISSING), "{name} of {patterns:?} on {line:?}");
        }
    }
    scanned.unsure.len()
}

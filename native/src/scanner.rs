//! Give each line to the first layout that matches it.

use std::sync::Mutex;

use crate::matcher::{Matcher, Outcome, UNSET};
use crate::program::Program;
use crate::sets::Tables;
use crate::sieve::{Layouts, Needs, Sieve};
use crate::span::{self, MISSING, Span};

/// The lines of one layout.
#[derive(Default)]
pub struct Matched {
    /// Their indexes among the lines that were scanned.
    pub lines: Vec<u64>,
    /// For each field, its span in each of them.
    pub fields: Vec<Vec<Span>>,
}

pub struct Scanned {
    /// By layout.
    pub matched: Vec<Matched>,
    /// A line that is neither here nor matched is in none of the layouts.
    pub unsure: Vec<u64>,
}

pub struct Scanner {
    layouts: Layouts,
    /// What earlier scans have learnt, and the layout of their last line. Each thread takes one.
    /// It changes the work, never the result.
    idle: Mutex<Vec<(Sieve, usize)>>,
}

impl Scanner {
    pub fn new(patterns: &[String]) -> Scanner {
        let mut tables = Tables::default();
        let (mut programs, mut needs) = (Vec::new(), Vec::new());
        for pattern in patterns {
            let regex = regex_syntax::parse(pattern).ok();
            let program = Program::new(regex.as_ref(), &mut tables);
            needs.push(Needs::new(regex.as_ref(), &program, &tables));
            programs.push(program);
        }
        Scanner { layouts: Layouts { programs, needs, tables }, idle: Mutex::default() }
    }

    pub fn fields(&self, layout: usize) -> &[String] {
        &self.layouts.programs[layout].fields
    }

    /// The lines must be UTF-8, with no line feed.
    pub fn scan(&self, data: &[u8], lines: &[Span]) -> Scanned {
        let Layouts { programs, tables, .. } = &self.layouts;
        let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
        let (mut sieve, mut likely) = idle.unwrap_or_default();
        let mut matched: Vec<Matched> = programs.iter().map(|_| Matched::default()).collect();
        let (mut matcher, mut unsure) = (Matcher::default(), Vec::new());
        for (index, &place) in lines.iter().enumerate() {
            let Some(line) = span::text(data, place) else { continue };
            let mut attempt = |layout: usize| {
                let outcome = matcher.run(programs.get(layout)?, tables, line);
                (outcome != Outcome::NoMatch).then_some((layout, outcome))
            };
            // The first layout has none before it to rule out.
            let first = if likely == 0 { attempt(0) } else { None };
            let found = first.or_else(|| {
                let left = sieve.candidates(
                    &self.layouts,
                    line,
                    if likely == 0 { usize::MAX } else { likely },
                );
                left.iter().find_map(|&layout| attempt(layout))
            });
            match found {
                Some((layout, Outcome::Match)) => {
                    matched[layout].add(index, span::start(place), &matcher.slots, lines.len());
                    likely = layout;
                }
                Some(_) => unsure.push(index as u64),
                None => {}
            }
        }
        if let Ok(mut idle) = self.idle.lock() {
            idle.push((sieve, likely));
        }
        Scanned { matched, unsure }
    }
}

impl Matched {
    fn add(&mut self, index: usize, start: usize, slots: &[u32], lines: usize) {
        if self.lines.is_empty() {
            // The layout of the first line mostly has all the others too.
            let room = if index == 0 { lines } else { 0 };
            self.fields.resize_with(slots.len() / 2, || Vec::with_capacity(room));
        }
        self.lines.push(index as u64);
        for (field, &[from, to]) in self.fields.iter_mut().zip(slots.as_chunks().0) {
            let found = span::span(start + from as usize, start + to as usize);
            field.push(if to == UNSET { MISSING } else { found });
        }
    }
}

//! Give each line to the first layout that matches it.

use std::sync::{Mutex, OnceLock};

use crate::matcher::{Matcher, Outcome};
use crate::prefilter::{Layouts, Needs, Prefilter};
use crate::program::Program;
use crate::sets::Tables;
use crate::span::{self, Span};
use crate::traces::Traces;

/// The lines of one layout.
#[derive(Default)]
pub struct Matched {
    /// Their indexes among the lines that were scanned.
    pub lines: Vec<u64>,
    /// For each group of lines, field by field. One field is then read without the others.
    fields: Vec<[Span; GROUP]>,
}

/// So many spans fill two of the processor's cache lines.
const GROUP: usize = 16;

pub struct Scanned {
    /// By layout.
    pub matched: Vec<Matched>,
    /// A line that is neither here nor matched is in none of the layouts.
    pub unsure: Vec<u64>,
}

/// What earlier scans have learnt. It changes the work, never the result.
#[derive(Default)]
struct Cache {
    prefilter: Prefilter,
    /// By layout.
    traces: Vec<Traces>,
    /// The layout of the last line.
    likely: usize,
}

pub struct Scanner {
    patterns: Vec<String>,
    /// Most logs need only the first layout, and to compile all takes as long as 100,000 lines.
    first: Layouts,
    all: OnceLock<Layouts>,
    /// Each thread takes one.
    idle: Mutex<Vec<Cache>>,
}

/// A layout's program does not depend on those after it.
fn compile(patterns: &[String]) -> Layouts {
    let mut tables = Tables::default();
    let (mut programs, mut needs) = (Vec::new(), Vec::new());
    for pattern in patterns {
        let regex = regex_syntax::parse(pattern).ok();
        let program = Program::new(regex.as_ref(), &mut tables);
        needs.push(Needs::new(regex.as_ref(), &program, &tables));
        programs.push(program);
    }
    Layouts { programs, needs, tables }
}

impl Scanner {
    pub fn new(patterns: &[String]) -> Scanner {
        let first = compile(&patterns[..patterns.len().min(1)]);
        Scanner { patterns: patterns.to_vec(), first, all: OnceLock::new(), idle: Mutex::default() }
    }

    fn all(&self) -> &Layouts {
        self.all.get_or_init(|| compile(&self.patterns))
    }

    pub fn fields(&self, layout: usize) -> &[String] {
        &if layout == 0 { &self.first } else { self.all() }.programs[layout].fields
    }

    /// The lines must be UTF-8, with no line feed.
    pub fn scan(&self, data: &[u8], lines: &[Span]) -> Scanned {
        let idle = self.idle.lock().ok().and_then(|mut idle| idle.pop());
        let Cache { mut prefilter, mut traces, mut likely } = idle.unwrap_or_default();
        traces.resize_with(self.patterns.len(), Traces::default);
        let mut matched: Vec<Matched> = self.patterns.iter().map(|_| Matched::default()).collect();
        let (mut matcher, mut unsure, mut was_foreign) = (Matcher::default(), Vec::new(), false);
        for (index, (place, line)) in span::texts(data, lines).enumerate() {
            let Some(line) = line else { continue };
            if was_foreign && !prefilter.may_start(self.all(), line) {
                continue;
            }
            let (start, end) = (span::start(place), span::end(place));
            let mut attempt = |Layouts { programs, tables, .. }: &Layouts, layout: usize| {
                let (program, traces) = (programs.get(layout)?, &mut traces[layout]);
                let outcome = matcher.run(program, traces, tables, data, (start, end));
                (outcome != Outcome::NoMatch).then_some((layout, outcome))
            };
            // The first layout has none before it to rule out.
            let first = if likely == 0 { attempt(&self.first, 0) } else { None };
            let found = first.or_else(|| {
                let left = prefilter.candidates(
                    self.all(),
                    line,
                    if likely == 0 { usize::MAX } else { likely },
                );
                left.iter().find_map(|&layout| attempt(self.all(), layout))
            });
            was_foreign = found.is_none();
            match found {
                Some((layout, Outcome::Match)) => {
                    matched[layout].add(index, matcher.fields(), lines.len());
                    likely = layout;
                }
                Some(_) => unsure.push(index as u64),
                None => {}
            }
        }
        if let Ok(mut idle) = self.idle.lock() {
            idle.push(Cache { prefilter, traces, likely });
        }
        Scanned { matched, unsure }
    }
}

impl Matched {
    /// The spans of the layout's field of this number.
    pub fn spans(&self, field: usize) -> Vec<Span> {
        let width = self.fields.len() / self.lines.len().div_ceil(GROUP).max(1);
        let groups = self.fields.iter().skip(field).step_by(width.max(1));
        let mut spans = groups.copied().collect::<Vec<_>>().into_flattened();
        spans.truncate(self.lines.len());
        spans
    }

    fn add(&mut self, index: usize, fields: &[[u32; 2]], lines: usize) {
        // The layout of the first line mostly has all the others too.
        if index == 0 {
            self.lines.reserve(lines);
            self.fields.reserve(lines.div_ceil(GROUP) * fields.len());
        }
        let (first, place) = (self.lines.len() / GROUP * fields.len(), self.lines.len() % GROUP);
        if place == 0 {
            self.fields.resize(first + fields.len(), [0; GROUP]);
        }
        for (group, &[start, end]) in self.fields[first..].iter_mut().zip(fields) {
            group[place] = span::span(start as usize, end as usize);
        }
        self.lines.push(index as u64);
    }
}

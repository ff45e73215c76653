//! Remember the ways that lines took through a program, so that the next lines need fewer steps.
//!
//! A trace is all that the matcher did between two runs of varying length, as one set for each
//! byte. It holds only where the matcher would make the same choices, and never go back into a run.

use crate::fused::{Head, NO_SLOT, Operation};
use crate::lanes::{LANES, Ranges};
use crate::program::Program;
use crate::sets::{END, Set, SetId, Tables};

/// They are tried in turn, so more would cost more than the matcher does.
const MOST_TRACES: usize = 8;
const MOST_BYTES: usize = 8 * LANES;
const MOST_STEPS: usize = 4 * MOST_BYTES;
/// A run that cannot be longer, such as the digits of a zone, mostly has one length.
const SHORT_RUN: usize = 5;

struct Trace {
    sets: Vec<Set>,
    /// The same sets, less their rare bytes.
    lanes: Vec<Ranges<2>>,
    /// For the byte after those, which is not passed. None if any will do.
    ahead: Option<Set>,
    /// Slots, each with its place from the start of the trace.
    saves: Vec<(usize, usize)>,
    /// None if the trace ends in a match.
    run: Option<Run>,
}

struct Run {
    step: usize,
    set: SetId,
    least: usize,
    most: usize,
}

/// Where a trace starts: after the run of a step, or else at the start of the program.
#[derive(Clone, Copy)]
pub struct Start {
    after: Option<usize>,
    at: usize,
}

impl Start {
    fn index(self) -> usize {
        self.after.map_or(0, |step| step + 1)
    }
}

/// Those of one program, by their start.
#[derive(Default)]
pub struct Traces(Vec<Vec<Trace>>);

impl Traces {
    /// Match `data[at..end]`, or tell where no trace leads on.
    #[inline(always)]
    pub fn follow(
        &self,
        tables: &Tables,
        data: &[u8],
        (at, end): (usize, usize),
        slots: &mut [u32],
    ) -> Result<(), Start> {
        let mut start = Start { after: None, at };
        loop {
            let known = self.0.get(start.index()).ok_or(start)?;
            let trace = known.iter().find(|trace| trace.holds(data, start.at, end)).ok_or(start)?;
            for &(slot, place) in &trace.saves {
                slots[slot] = (start.at + place) as u32;
            }
            let Some(Run { step, set, least, most }) = trace.run else { return Ok(()) };
            let from = start.at + trace.sets.len();
            let at = tables[set].run(data, from, from + most.min(end - from));
            if at < from + least {
                return Err(start);
            }
            start = Start { after: Some(step), at };
        }
    }

    /// Add the trace that the line, which ends where `text` does, takes from there.
    pub fn learn(&mut self, program: &Program, tables: &Tables, text: &[u8], start: Start) {
        self.0.resize_with(program.operations.len() + 1, Vec::new);
        let known = &mut self.0[start.index()];
        if known.len() < MOST_TRACES {
            known.extend(record(program, tables, text, start));
        }
    }
}

impl Trace {
    #[inline(always)]
    fn holds(&self, data: &[u8], at: usize, end: usize) -> bool {
        let after = at + self.sets.len();
        let next = || if after == end { END } else { data[after].into() };
        if after > end || self.ahead.as_ref().is_some_and(|ahead| !ahead.has(next())) {
            return false;
        }
        let mut sure = 0;
        for lanes in &self.lanes {
            let leading = lanes.leading(data, at + sure);
            if leading < LANES {
                let mut rest = sure + leading..self.sets.len();
                return rest.all(|n| self.sets[n].has(data[at + n].into()));
            }
            sure += LANES;
        }
        true
    }
}

/// A trace as it is being made.
struct Recorder<'a> {
    rest: &'a [u8],
    /// How many bytes are passed.
    at: usize,
    /// For each byte that was looked at, all that would have given the same answers.
    sets: Vec<Set>,
    saves: Vec<(usize, usize)>,
}

impl Recorder<'_> {
    /// Whether the next byte is in the set. The trace will hold only where the answer is the same.
    fn sees(&mut self, set: Set) -> bool {
        let seen = set.has(self.rest.get(self.at).map_or(END, |&byte| byte.into()));
        self.sets.resize(self.sets.len().max(self.at + 1), Set::ANY);
        self.sets[self.at] = self.sets[self.at] & if seen { set } else { !set };
        seen
    }

    fn pass(&mut self, set: Set) -> bool {
        let passes = self.sees(set);
        self.at += usize::from(passes);
        passes
    }

    /// All of an operation that follows its head.
    fn pass_literal(&mut self, operation: &Operation) -> bool {
        self.saves.push((operation.slots[0], self.at));
        let literal = &operation.literal.bytes.to_le_bytes()[..operation.literal.length];
        let passes = literal.iter().all(|&byte| self.pass(Set::of([byte.into()])));
        self.saves.push((operation.slots[1], self.at));
        passes
    }

    /// None if a choice was ruled out by a byte that lies further on than a trace looks.
    fn finish(self, run: Option<Run>) -> Option<Trace> {
        let Recorder { rest, at, mut sets, mut saves } = self;
        if at > MOST_BYTES || sets.len() > at + 1 {
            return None;
        }
        saves.retain(|&(slot, _)| slot != NO_SLOT);
        let ahead = sets.split_off(at).pop().filter(|&ahead| ahead != Set::ANY);
        let ranges: Vec<_> = sets.iter().zip(rest).map(|(set, &b)| set.ranges(&[b])).collect();
        let lanes = |some: &[Vec<_>]| {
            Ranges::new(|lane| some.get(lane).map_or(&[(0, u8::MAX)][..], |each| each))
        };
        Some(Trace { lanes: ranges.chunks(LANES).map(lanes).collect(), sets, ahead, saves, run })
    }
}

/// None if the matcher would go back into a run, or do what a trace cannot.
fn record(program: &Program, tables: &Tables, text: &[u8], start: Start) -> Option<Trace> {
    let mut line = Recorder { rest: &text[start.at..], at: 0, sets: Vec::new(), saves: Vec::new() };
    let (mut step, mut has_run) = (start.after.unwrap_or(0), start.after.is_some());
    // The choices that are left to try, such as WARNING after WARN.
    let mut others = Vec::new();
    for _ in 0..MOST_STEPS {
        let operation = &program.operations[step];
        let passes = match operation.head {
            _ if std::mem::take(&mut has_run) => true,
            Head::Nothing => true,
            Head::Bytes(_, ref sets) => sets.iter().all(|&set| line.pass(tables[set].set)),
            Head::Run { set, least, most, gives_back } => {
                let from = start.at + line.at;
                let length = tables[set].run(text, from, from + most.min(text.len() - from)) - from;
                // One byte is mostly the dash of a missing value.
                if length > 1 && most > SHORT_RUN {
                    return line.finish(Some(Run { step, set, least, most }));
                }
                if gives_back && length > least {
                    others.clear();
                }
                let passes = (0..length.max(least)).all(|_| line.pass(tables[set].set));
                if length < most {
                    line.sees(tables[set].set);
                }
                passes
            }
            Head::End => line.sees(Set::of([END])),
            Head::OnlyAscii if !line.sees(Set::NON_ASCII) => true,
            Head::Match => return line.finish(None),
            _ => return None,
        };
        if !(passes && line.pass_literal(operation)) {
            let saved;
            (step, line.at, saved) = others.pop()?;
            line.saves.truncate(saved);
            continue;
        }
        step = operation.next;
        match operation.fork {
            Some((other, starts_next, _)) if !line.sees(tables[starts_next].set) => step = other,
            Some((other, ..)) => others.push((other, line.at, line.saves.len())),
            None => {}
        }
    }
    None
}

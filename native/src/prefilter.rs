//! Rule out most layouts at once, so that a line's cost does not grow with their number.
//!
//! A line belongs to the first layout that matches it, so all before that one must be shown to
//! fail. Counts of a few bytes rule out those that differ late in the line. An automaton, built as
//! the lines need it, follows the rest together until they fail. The prefilter may let a layout through
//! that does not match, but never holds back one that does.

use foldhash::HashMap;
use regex_syntax::hir::{Hir, HirKind, Look};
use wide::i8x16;

use crate::lanes::{LANES, double_word};
use crate::program::{Program, Step};
use crate::sets::{END, Set, Tables};

/// What a format adds to another's line mostly has one of these around it.
const COUNTED: [u8; 3] = *b"\"[=";
/// So that the sum of all lanes fits in a byte.
const MOST_COUNTED: u8 = 15;
/// A state takes a kilobyte. With more than this, the automaton starts anew.
const MOST_STATES: usize = 4096;
const UNKNOWN: u32 = u32::MAX;

type Counts = [u8; COUNTED.len()];
/// A line's counts, and its last byte.
type Marks = (Counts, Option<u8>);

/// What every line of a layout has.
pub struct Needs {
    counts: Counts,
    last: Set,
}

impl Needs {
    pub fn new(regex: Option<&Hir>, program: &Program, tables: &Tables) -> Needs {
        let ends = |regex: &Hir| regex.properties().look_set_suffix().contains(Look::End);
        let mut last = if regex.is_some_and(ends) { Set::NON_ASCII } else { Set::ANY };
        for (step, &next) in program.steps.iter().zip(&program.firsts[1..]) {
            let set = match *step {
                Step::Bytes(ref sets) => tables[sets[sets.len() - 1]].set,
                Step::Run { set, .. } | Step::Lazy(set) => tables[set].set,
                _ => Set::default(),
            };
            if matches!(step, Step::GiveUp) {
                last = Set::ANY;
            } else if tables[next].set.has(END) {
                last = last | set;
            }
        }
        Needs { counts: COUNTED.map(|byte| regex.map_or(0, |regex| fewest(regex, byte))), last }
    }

    fn allow(&self, (counts, last): Marks) -> bool {
        counts.iter().zip(self.counts).all(|(&has, needs)| has >= needs)
            && last.is_none_or(|last| self.last.has(last.into()))
    }
}

fn fewest(regex: &Hir, byte: u8) -> u8 {
    let count = match regex.kind() {
        HirKind::Literal(text) => text.0.iter().filter(|&&each| each == byte).count(),
        HirKind::Capture(group) => fewest(&group.sub, byte).into(),
        HirKind::Repetition(repeat) if repeat.min > 0 => fewest(&repeat.sub, byte).into(),
        HirKind::Concat(parts) => parts.iter().map(|part| usize::from(fewest(part, byte))).sum(),
        HirKind::Alternation(all) => {
            all.iter().map(|one| fewest(one, byte)).min().unwrap_or(0).into()
        }
        _ => 0,
    };
    count.min(MOST_COUNTED.into()) as u8
}

fn count(line: &[u8]) -> Counts {
    let (chunks, rest) = line.as_chunks();
    let mut sums = [i8x16::splat(0); COUNTED.len()];
    let mut add = |chunk: [u8; LANES]| {
        for (sum, byte) in sums.iter_mut().zip(COUNTED) {
            // A lane that is equal holds -1.
            let chunk: i8x16 = bytemuck::cast(chunk);
            *sum = sum.saturating_sub(chunk.simd_eq(i8x16::splat(byte as i8)));
        }
    };
    chunks.iter().copied().for_each(&mut add);
    // The last chunk overlaps the one before it, whose bytes are shifted out.
    let last =
        line.last_chunk().map(|&last| u128::from_le_bytes(last) >> (8 * (15 - rest.len())) >> 8);
    add(last.unwrap_or_else(|| double_word(rest, 0)).to_le_bytes());
    sums.map(|sum| {
        let [low, high]: [u64; 2] = bytemuck::cast(sum.min(i8x16::splat(MOST_COUNTED as i8)));
        // The product's top byte is the sum of the eight.
        (((low + high).wrapping_mul(u64::MAX / 255) >> 56) as u8).min(MOST_COUNTED)
    })
}

/// A layout, one of its steps, and how many of that step's bytes are passed.
type Place = (usize, usize, usize);

#[derive(Default)]
pub struct Prefilter {
    starts: HashMap<u64, u32>,
    states: HashMap<Vec<Place>, u32>,
    // For each state: its places, their layouts, the first of those, and its next state by byte.
    places: Vec<Vec<Place>>,
    layouts: Vec<Vec<usize>>,
    first_layouts: Vec<usize>,
    next: Vec<[u32; 256]>,
}

pub struct Layouts {
    pub programs: Vec<Program>,
    pub needs: Vec<Needs>,
    pub tables: Tables,
}

impl Prefilter {
    /// The layouts that may match the line, in order. It stops once none before `likely` is left.
    pub fn candidates(&mut self, all: &Layouts, line: &[u8], likely: usize) -> &[usize] {
        self.follow(all, (count(line), line.last().copied()), line, likely)
    }

    /// Whether the line's first bytes leave a layout. Those of a JSON object mostly leave none.
    pub fn may_start(&mut self, all: &Layouts, line: &[u8]) -> bool {
        let any = ([MOST_COUNTED; COUNTED.len()], None);
        !self.follow(all, any, &line[..line.len().min(2)], usize::MAX).is_empty()
    }

    #[inline(always)]
    fn follow(&mut self, all: &Layouts, key: Marks, line: &[u8], likely: usize) -> &[usize] {
        if self.places.len().max(self.starts.len()) >= MOST_STATES {
            *self = Prefilter::default();
        }
        let packed =
            key.0.iter().fold(key.1.map_or(256, u64::from), |all, &n| all << 8 | u64::from(n));
        let mut state = match self.starts.get(&packed) {
            Some(&state) => state,
            None => {
                let allowed = (0..all.needs.len()).filter(|&layout| all.needs[layout].allow(key));
                let state = self.state(all, allowed.map(|layout| (layout, 0, 0)).collect());
                self.starts.insert(packed, state);
                state
            }
        } as usize;
        let mut rest = line;
        while self.first_layouts[state] < likely {
            // Within a run the state stays, so no byte there waits for the one before it.
            let next = &self.next[state];
            let leaves = |&byte: &u8| next[usize::from(byte)] as usize != state;
            let Some(at) = rest.iter().position(leaves) else { break };
            state = match next[usize::from(rest[at])] {
                UNKNOWN if self.places.len() >= MOST_STATES => break,
                UNKNOWN => self.add_next(all, state, rest[at]),
                next => next,
            } as usize;
            rest = &rest[at + 1..];
        }
        &self.layouts[state]
    }

    #[cold]
    fn add_next(&mut self, all: &Layouts, state: usize, byte: u8) -> u32 {
        let moved = self.places[state].iter().filter_map(|&place| pass(all, place, byte));
        let next = self.state(all, moved.collect());
        self.next[state][usize::from(byte)] = next;
        next
    }

    #[cold]
    fn state(&mut self, all: &Layouts, places: Vec<Place>) -> u32 {
        let places = reachable(all, places);
        *self.states.entry(places).or_insert_with_key(|places| {
            let mut layouts: Vec<usize> = places.iter().map(|place| place.0).collect();
            layouts.dedup();
            self.first_layouts.push(layouts.first().copied().unwrap_or(usize::MAX));
            self.layouts.push(layouts);
            self.places.push(places.clone());
            self.next.push([UNKNOWN; 256]);
            (self.places.len() - 1) as u32
        })
    }
}

/// Where a place is after one more byte. A run is taken to have any length.
fn pass(all: &Layouts, (layout, step, passed): Place, byte: u8) -> Option<Place> {
    let steps = &all.programs[layout].steps;
    let (set, step, passed) = match steps[step] {
        Step::Bytes(ref sets) if passed + 1 == sets.len() => (sets[passed], step + 1, 0),
        Step::Bytes(ref sets) => (sets[passed], step, passed + 1),
        Step::Run { set, .. } | Step::Lazy(set) => (set, step, 1),
        Step::OnlyAscii if byte.is_ascii() => return None,
        Step::OnlyAscii | Step::GiveUp | Step::Match => return Some((layout, steps.len() - 1, 0)),
        _ => return None,
    };
    all.tables[set].has(byte.into()).then_some((layout, step, passed))
}

/// The places, and those that they lead to without passing a byte, sorted.
fn reachable(all: &Layouts, mut open: Vec<Place>) -> Vec<Place> {
    let (mut seen, mut places) = (foldhash::HashSet::default(), Vec::new());
    while let Some(place @ (layout, step, passed)) = open.pop() {
        if !seen.insert(place) {
            continue;
        }
        match all.programs[layout].steps[step] {
            Step::Fork(one, other) => open.extend([(layout, one, 0), (layout, other, 0)]),
            Step::Jump(to) => open.push((layout, to, 0)),
            Step::Save { .. } | Step::Start => open.push((layout, step + 1, 0)),
            Step::Run { least: 1.., .. } if passed == 0 => places.push(place),
            Step::Run { .. } | Step::Lazy(_) | Step::OnlyAscii => {
                places.push(place);
                open.push((layout, step + 1, 0));
            }
            _ => places.push(place),
        }
    }
    places.sort_unstable();
    places
}

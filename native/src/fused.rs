//! A program's steps, fused for speed: one operation passes a field and the text around it.

use crate::lanes::{LANES, Ranges};
use crate::program::{Program, Step};
use crate::sets::{SetId, Tables};

/// The slot of an operation that notes no place.
pub const NO_SLOT: usize = 0;
const LONGEST_LITERAL: usize = 8;

pub enum Head {
    Nothing,
    /// Two ranges cover the digits, the letters and most else that a stamp holds.
    Bytes(Box<Ranges<2>>, Vec<SetId>),
    Run {
        set: SetId,
        least: usize,
        most: usize,
        gives_back: bool,
    },
    Lazy(SetId),
    Start,
    End,
    OnlyAscii,
    GiveUp,
    Match,
}

/// The head, then a slot, a literal and another slot, and then a choice of what comes next.
pub struct Operation {
    pub head: Head,
    /// Slots count from one here.
    pub slots: [usize; 2],
    /// Whether a retry may pass the slots by, so that they must be restored.
    pub restores: bool,
    pub literal: Literal,
    pub next: usize,
    /// The other way on, and the bytes that may start each.
    pub fork: Option<(usize, SetId, SetId)>,
}

#[derive(Default)]
pub struct Literal {
    pub length: usize,
    pub bytes: u64,
    pub mask: u64,
}

/// For each step, the operation that starts with it.
pub fn fuse(program: &Program, tables: &Tables) -> Vec<Operation> {
    (0..program.steps.len()).map(|step| operation(program, tables, step)).collect()
}

fn operation(program: &Program, tables: &Tables, start: usize) -> Operation {
    let Program { steps, firsts, .. } = program;
    let head = match steps[start] {
        Step::Bytes(ref sets) if as_literal(sets, tables).is_none() => {
            debug_assert!(sets.len() <= LANES);
            let ranges = |lane: usize| sets.get(lane).map_or(&[][..], |&set| &tables[set].ranges);
            Head::Bytes(Box::new(Ranges::new(ranges)), sets.clone())
        }
        Step::Run { set, least, most, gives_back } => {
            Head::Run { set, least: least as usize, most: most as usize, gives_back }
        }
        Step::Lazy(set) => Head::Lazy(set),
        Step::Start => Head::Start,
        Step::End => Head::End,
        Step::OnlyAscii => Head::OnlyAscii,
        Step::GiveUp => Head::GiveUp,
        Step::Match => Head::Match,
        Step::Bytes(_) | Step::Fork(..) | Step::Jump(_) | Step::Save { .. } => Head::Nothing,
    };
    let after_jumps = |mut step: usize| {
        while let Some(&Step::Jump(to)) = steps.get(step) {
            step = to;
        }
        step
    };
    let mut next = after_jumps(start + usize::from(!matches!(head, Head::Nothing)));
    let (mut slots, mut restores, mut literal) = ([NO_SLOT; 2], false, Literal::default());
    for (nth, slot) in slots.iter_mut().enumerate() {
        if let (1, Some(Step::Bytes(sets))) = (nth, steps.get(next))
            && let Some(found) = as_literal(sets, tables)
        {
            (literal, next) = (found, after_jumps(next + 1));
        }
        if let Some(&Step::Save { slot: number, optional }) = steps.get(next) {
            (*slot, next) = (number + 1, after_jumps(next + 1));
            restores |= optional;
        }
    }
    let mut fork = None;
    if let Some(&Step::Fork(one, other)) = steps.get(next) {
        (next, fork) = (one, Some((other, firsts[one], firsts[other])));
    }
    Operation { head, slots, restores, literal, next, fork }
}

fn as_literal(sets: &[SetId], tables: &Tables) -> Option<Literal> {
    let mut literal = Literal::default();
    for &set in sets {
        let &[(byte, last)] = &tables[set].ranges[..] else { return None };
        if byte != last || literal.length == LONGEST_LITERAL {
            return None;
        }
        literal.bytes |= u64::from(byte) << (8 * literal.length);
        literal.mask |= 0xFF << (8 * literal.length);
        literal.length += 1;
    }
    Some(literal)
}

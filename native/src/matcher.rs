//! Run one program on one line. It tries choices in the regex's order, and so cuts where that does.

use crate::fused::{Head, Operation};
use crate::lanes::word;
use crate::program::Program;
use crate::sets::{END, SetId, Tables};
use crate::traces::Traces;

/// A slot of a field that the line does not have.
const UNSET: u32 = u32::MAX;
/// Backtracking could take exponential time. After so much work for each byte, the line is left to
/// the reference parser, whose time is linear.
const WORK_PER_BYTE: usize = 32;
/// In each block. Lines that need backtracking teach nothing, and would be studied without end.
const MOST_LESSONS: usize = 64;

#[derive(PartialEq)]
pub enum Outcome {
    Match,
    NoMatch,
    Unsure,
}

/// What to do when an operation fails.
enum Retry {
    At {
        step: usize,
        at: usize,
    },
    /// End the run before this step earlier than `at`, but not before `least`.
    Shorter {
        step: usize,
        least: usize,
        at: usize,
    },
    Restore {
        slots: [usize; 2],
        were: [u32; 2],
    },
}

#[derive(Default)]
pub struct Matcher {
    slots: Vec<u32>,
    retries: Vec<Retry>,
    lessons: usize,
}

impl Matcher {
    /// After a match, where in the block each field starts and ends.
    pub fn fields(&self) -> &[[u32; 2]] {
        self.slots[1..].as_chunks().0
    }

    /// The line is `data[start..end]`. Bytes beyond it are loaded, but decide nothing.
    #[inline(always)]
    pub fn run(
        &mut self,
        program: &Program,
        traces: &mut Traces,
        tables: &Tables,
        data: &[u8],
        (start, end): (usize, usize),
    ) -> Outcome {
        self.slots.clear();
        self.slots.resize(1 + 2 * program.fields.len(), UNSET);
        let Err(stuck) = traces.follow(tables, data, (start, end), &mut self.slots) else {
            return Outcome::Match;
        };
        let outcome = self.search(program, tables, data, (start, end));
        if outcome == Outcome::Match && self.lessons < MOST_LESSONS {
            self.lessons += 1;
            traces.learn(program, tables, &data[..end], stuck);
        }
        outcome
    }

    #[inline(never)]
    fn search(
        &mut self,
        program: &Program,
        tables: &Tables,
        data: &[u8],
        (start, end): (usize, usize),
    ) -> Outcome {
        let Matcher { slots, retries, .. } = self;
        slots.fill(UNSET);
        retries.clear();
        let (slots, operations, text) = (&mut slots[..], &program.operations[..], &data[..end]);
        let has = |set: SetId, at: usize| tables[set].has(text.get(at).map_or(END, |&b| b.into()));
        let may_resume = |step: usize, at: usize| {
            has(program.firsts[step], at) && text.get(at).is_none_or(|byte| byte & 0xC0 != 0x80)
        };
        let (mut step, mut at, mut work) = (0, start, 0);
        loop {
            let resumed_at = at;
            loop {
                let Operation { head, slots: noted, restores, literal, next, fork } =
                    &operations[step];
                match *head {
                    Head::Nothing => {}
                    Head::Bytes(ref ranges, ref sets) => {
                        let sure = ranges.leading(data, at);
                        if at + sets.len() > end
                            || !(sure..sets.len()).all(|n| has(sets[n], at + n))
                        {
                            break;
                        }
                        at += sets.len();
                    }
                    Head::Run { set, least, most, gives_back } => {
                        let least = at + least;
                        at = tables[set].run(data, at, at + most.min(end - at));
                        if at < least {
                            break;
                        }
                        if gives_back && at > least {
                            retries.push(Retry::Shorter { step: step + 1, least, at });
                        }
                    }
                    Head::Lazy(set) => {
                        while !may_resume(step + 1, at) && has(set, at) {
                            at += 1;
                        }
                        if has(set, at) {
                            retries.push(Retry::At { step, at: at + 1 });
                        }
                    }
                    Head::Start if at == start => {}
                    Head::End if at == end => {}
                    Head::Start | Head::End => break,
                    Head::OnlyAscii if text.get(at).is_none_or(u8::is_ascii) => {}
                    Head::OnlyAscii | Head::GiveUp => return Outcome::Unsure,
                    Head::Match => return Outcome::Match,
                }
                let ahead = word(data, at);
                if ahead & literal.mask != literal.bytes || at + literal.length > end {
                    break;
                }
                if *restores && !retries.is_empty() {
                    retries.push(Retry::Restore {
                        slots: *noted,
                        were: noted.map(|slot| slots[slot]),
                    });
                }
                slots[noted[0]] = at as u32;
                at += literal.length;
                slots[noted[1]] = at as u32;
                step = *next;
                if let Some((other, starts_next, starts_other)) = *fork {
                    if !has(starts_next, at) {
                        step = other;
                    } else if has(starts_other, at) {
                        retries.push(Retry::At { step: other, at });
                    }
                }
            }
            work += 1 + at - resumed_at;
            if work > WORK_PER_BYTE * (end - start + 8) {
                return Outcome::Unsure;
            }
            (step, at) = loop {
                match retries.pop() {
                    None => return Outcome::NoMatch,
                    Some(Retry::At { step, at }) => break (step, at),
                    Some(Retry::Restore { slots: noted, were }) => {
                        (slots[noted[0]], slots[noted[1]]) = were.into();
                    }
                    Some(Retry::Shorter { step, least, at }) => {
                        if let Some(at) = (least..at).rev().find(|&at| may_resume(step, at)) {
                            retries.push(Retry::Shorter { step, least, at });
                            break (step, at);
                        }
                    }
                }
            };
        }
    }
}

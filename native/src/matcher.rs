//! Run one program on one line. It tries choices in the regex's order, and so cuts where that does.

use crate::program::{Program, Step};
use crate::sets::Tables;

/// A slot of a field that the line does not have.
pub const UNSET: u32 = u32::MAX;
/// Backtracking could take exponential time. After so much work for each byte, the line is left to
/// the reference parser, whose time is linear.
const WORK_PER_BYTE: usize = 32;

#[derive(PartialEq)]
pub enum Outcome {
    Match,
    NoMatch,
    Unsure,
}

/// What to do when a step fails.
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
        slot: usize,
        was: u32,
    },
}

#[derive(Default)]
pub struct Matcher {
    /// After a match, the start and the end of each field within the line.
    pub slots: Vec<u32>,
    retries: Vec<Retry>,
}

impl Matcher {
    pub fn run(&mut self, program: &Program, tables: &Tables, line: &[u8]) -> Outcome {
        let Matcher { slots, retries } = self;
        slots.clear();
        slots.resize(2 * program.fields.len(), UNSET);
        retries.clear();
        let may_go_on = |step: usize, at: usize| tables[program.firsts[step]].has_at(line, at);
        let may_resume = |step: usize, at: usize| may_go_on(step, at) && is_boundary(line, at);
        let (mut step, mut at, mut work) = (0, 0, 0);
        loop {
            let resumed_at = at;
            loop {
                match program.steps[step] {
                    Step::Byte(set) => {
                        if !tables[set].has_at(line, at) {
                            break;
                        }
                        at += 1;
                    }
                    Step::Bytes(ref sets) => {
                        let Some(text) = line.get(at..at + sets.len()) else { break };
                        if !sets.iter().zip(text).all(|(&set, &byte)| tables[set].has(byte)) {
                            break;
                        }
                        at += sets.len();
                    }
                    Step::Run { set, least, most, gives_back } => {
                        let least = at + least as usize;
                        let rest = &line[at..];
                        at += tables[set].run(&rest[..rest.len().min(most as usize)]);
                        if at < least {
                            break;
                        }
                        if gives_back && at > least {
                            retries.push(Retry::Shorter { step: step + 1, least, at });
                        }
                    }
                    Step::Lazy(set) => {
                        let set = &tables[set];
                        while !may_resume(step + 1, at) && set.has_at(line, at) {
                            at += 1;
                        }
                        if set.has_at(line, at) {
                            retries.push(Retry::At { step, at: at + 1 });
                        }
                    }
                    Step::Fork(one, other) => {
                        step = if may_go_on(one, at) { one } else { other };
                        if step == one && may_go_on(other, at) {
                            retries.push(Retry::At { step: other, at });
                        }
                        continue;
                    }
                    Step::Jump(to) => {
                        step = to;
                        continue;
                    }
                    Step::Save(slot) => {
                        if !retries.is_empty() {
                            retries.push(Retry::Restore { slot, was: slots[slot] });
                        }
                        slots[slot] = at as u32;
                    }
                    Step::Start if at == 0 => {}
                    Step::End if at == line.len() => {}
                    Step::Start | Step::End => break,
                    Step::OnlyAscii if line.get(at).is_none_or(u8::is_ascii) => {}
                    Step::OnlyAscii | Step::GiveUp => return Outcome::Unsure,
                    Step::Match => return Outcome::Match,
                }
                step += 1;
            }
            work += 1 + at - resumed_at;
            if work > WORK_PER_BYTE * (line.len() + 8) {
                return Outcome::Unsure;
            }
            (step, at) = loop {
                match retries.pop() {
                    None => return Outcome::NoMatch,
                    Some(Retry::At { step, at }) => break (step, at),
                    Some(Retry::Restore { slot, was }) => slots[slot] = was,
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

fn is_boundary(line: &[u8], at: usize) -> bool {
    line.get(at).is_none_or(|byte| byte & 0xC0 != 0x80)
}

//! From a regex to a short list of steps, most of which pass a whole field at once.

use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

use crate::fused::{Operation, fuse};
use crate::lanes::LANES;
use crate::sets::{END, Set, SetId, Tables};

/// Far more than any format needs. A counted repeat of a repeat could ask for any number.
const MOST_STEPS: usize = 20_000;
pub const UNBOUNDED: u32 = u32::MAX;

pub enum Step {
    /// One byte of each set.
    Bytes(Vec<SetId>),
    /// As many bytes of a set as there are. It gives some back only if what follows could use them.
    Run {
        set: SetId,
        least: u32,
        most: u32,
        gives_back: bool,
    },
    /// As few bytes of a set as will do.
    Lazy(SetId),
    /// Go on at the first step, and if that fails, at the second.
    Fork(usize, usize),
    Jump(usize),
    /// Note the place in this slot. A field has two. It is optional if a match may pass it by.
    Save {
        slot: usize,
        optional: bool,
    },
    Start,
    End,
    /// Give up if the next character is not ASCII: the sets cannot tell those apart.
    OnlyAscii,
    /// Stands for what is not supported, such as a word boundary.
    GiveUp,
    Match,
}

pub struct Program {
    pub steps: Vec<Step>,
    /// For each step, the bytes that may come next if the line is to match from there.
    pub firsts: Vec<SetId>,
    /// For each step, it and those after it in the form that runs.
    pub operations: Vec<Operation>,
    /// The names of the fields, in the order of their slots.
    pub fields: Vec<String>,
}

impl Program {
    /// No regex at all gives a program that is never sure.
    pub fn new(regex: Option<&Hir>, tables: &mut Tables) -> Program {
        let mut compiler = Compiler {
            steps: Vec::new(),
            fields: Vec::new(),
            tables,
            joins: false,
            optional: false,
        };
        let anchored = |regex: &&Hir| regex.properties().look_set_prefix().contains(Look::Start);
        if regex.filter(anchored).and_then(|regex| compiler.add(regex)).is_none() {
            compiler.steps = vec![Step::GiveUp];
        }
        let Compiler { mut steps, fields, .. } = compiler;
        steps.push(Step::Match);
        let firsts = first_bytes(&steps, tables);
        for (at, step) in steps.iter_mut().enumerate() {
            if let Step::Run { set, gives_back, .. } = step {
                *gives_back = tables[*set].set.meets(&firsts[at + 1]);
            }
        }
        let firsts = firsts.into_iter().map(|set| tables.id(set)).collect();
        let program = Program { steps, firsts, operations: Vec::new(), fields };
        Program { operations: fuse(&program, tables), ..program }
    }
}

fn first_bytes(steps: &[Step], tables: &Tables) -> Vec<Set> {
    let mut firsts = vec![Set::default(); steps.len()];
    // A loop leads backwards, so one pass may not be enough.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (at, step) in steps.iter().enumerate().rev() {
            let first = match *step {
                Step::Bytes(ref sets) => tables[sets[0]].set,
                Step::Run { set, least: 0, .. } | Step::Lazy(set) => {
                    tables[set].set | firsts[at + 1]
                }
                Step::Run { set, .. } => tables[set].set,
                Step::Fork(one, other) => firsts[one] | firsts[other],
                Step::Jump(to) => firsts[to],
                Step::Save { .. } | Step::Start => firsts[at + 1],
                Step::End => Set::of([END]),
                Step::OnlyAscii => Set::NON_ASCII | firsts[at + 1],
                Step::GiveUp | Step::Match => Set::ANY,
            };
            changed |= std::mem::replace(&mut firsts[at], first) != first;
        }
    }
    firsts
}

/// How many of the characters beyond ASCII a class holds.
#[derive(Clone, Copy, PartialEq)]
enum Beyond {
    None,
    Some,
    All,
}

/// If the regex is one character: its bytes, and what it takes beyond ASCII.
fn as_class(regex: &Hir) -> Option<(Set, Beyond)> {
    let class = match regex.kind() {
        HirKind::Literal(text) if text.0.len() == 1 => {
            return Some((Set::of([text.0[0].into()]), Beyond::None));
        }
        HirKind::Class(Class::Unicode(class)) => class.clone(),
        HirKind::Class(Class::Bytes(class)) => class.to_unicode_class()?,
        _ => return None,
    };
    let ascii =
        class.iter().flat_map(|range| range.start() as usize..=(range.end() as usize).min(127));
    let set = Set::of(ascii);
    Some(match class.ranges().last() {
        Some(last) if last.start() <= '\u{80}' && last.end() == char::MAX => {
            (set | Set::NON_ASCII, Beyond::All)
        }
        Some(last) if !last.end().is_ascii() => (set, Beyond::Some),
        _ => (set, Beyond::None),
    })
}

struct Compiler<'a> {
    steps: Vec<Step>,
    fields: Vec<String>,
    tables: &'a mut Tables,
    /// Whether the last step may take in the next byte, as it may if nothing jumps between them.
    joins: bool,
    /// Whether the steps being added lie in a choice or a repeat.
    optional: bool,
}

impl Compiler<'_> {
    fn push(&mut self, step: Step) -> usize {
        self.joins = false;
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// The number of the next step, for others to jump to.
    fn label(&mut self) -> usize {
        self.joins = false;
        self.steps.len()
    }

    fn byte(&mut self, set: Set) {
        let set = self.tables.id(set);
        match self.steps.last_mut().filter(|_| self.joins) {
            Some(Step::Bytes(sets)) if sets.len() < LANES => sets.push(set),
            _ => self.steps.push(Step::Bytes(vec![set])),
        }
        self.joins = true;
    }

    fn run(&mut self, set: Set, least: u32, most: u32) {
        let set = self.tables.id(set);
        self.push(Step::Run { set, least, most, gives_back: true });
    }

    /// None if the program grows too long.
    fn add(&mut self, regex: &Hir) -> Option<()> {
        let was_optional = self.optional;
        self.optional |= matches!(regex.kind(), HirKind::Alternation(_) | HirKind::Repetition(_));
        match regex.kind() {
            HirKind::Empty => {}
            HirKind::Literal(text) => text.0.iter().for_each(|&b| self.byte(Set::of([b.into()]))),
            HirKind::Class(_) => {
                let (set, beyond) = as_class(regex)?;
                if beyond == Beyond::Some {
                    self.push(Step::OnlyAscii);
                }
                self.byte(set);
                if beyond == Beyond::All {
                    self.run(Set::CONTINUATION, 0, UNBOUNDED);
                }
            }
            HirKind::Look(Look::Start) if self.steps.is_empty() => _ = self.label(),
            HirKind::Look(Look::Start) => _ = self.push(Step::Start),
            HirKind::Look(Look::End) => _ = self.push(Step::End),
            HirKind::Look(_) => _ = self.push(Step::GiveUp),
            HirKind::Capture(group) => match group.name.as_deref() {
                Some(name) => self.field(name, &group.sub)?,
                None => self.add(&group.sub)?,
            },
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.add(part))?,
            HirKind::Alternation(choices) => self.either(choices)?,
            HirKind::Repetition(repeat) => self.repeat(repeat)?,
        }
        self.optional = was_optional;
        (self.steps.len() < MOST_STEPS).then_some(())
    }

    fn field(&mut self, name: &str, regex: &Hir) -> Option<()> {
        let known = self.fields.iter().position(|field| field == name);
        let number = known.unwrap_or_else(|| {
            self.fields.push(name.to_owned());
            self.fields.len() - 1
        });
        self.push(Step::Save { slot: 2 * number, optional: self.optional });
        self.add(regex)?;
        self.push(Step::Save { slot: 2 * number + 1, optional: self.optional });
        Some(())
    }

    fn either(&mut self, choices: &[Hir]) -> Option<()> {
        let (last, others) = choices.split_last()?;
        let mut exits = Vec::new();
        for choice in others {
            let fork = self.push(Step::GiveUp);
            self.add(choice)?;
            exits.push(self.push(Step::GiveUp));
            self.steps[fork] = Step::Fork(fork + 1, self.label());
        }
        self.add(last)?;
        let end = self.label();
        exits.into_iter().for_each(|exit| self.steps[exit] = Step::Jump(end));
        Some(())
    }

    fn repeat(&mut self, repeat: &Repetition) -> Option<()> {
        let Repetition { min, max, greedy, ref sub } = *repeat;
        match (as_class(sub), max) {
            (Some((set, Beyond::None)), _) if greedy && max != Some(min) => {
                self.run(set, min, max.unwrap_or(UNBOUNDED));
                return Some(());
            }
            // At least one byte is at least one character.
            (Some((set, Beyond::All)), None) if greedy && min <= 1 => {
                self.run(set, min, UNBOUNDED);
                return Some(());
            }
            _ => {}
        }
        // Engines differ on how often a loop may match nothing.
        if max != Some(1) && sub.properties().minimum_len().unwrap_or(0) == 0 {
            self.push(Step::GiveUp);
            return Some(());
        }
        (0..min).try_for_each(|_| self.add(sub))?;
        let Some(max) = max else {
            return self.any_number(sub, greedy);
        };
        let mut forks = Vec::new();
        for _ in min..max {
            forks.push(self.push(Step::GiveUp));
            self.add(sub)?;
        }
        if !forks.is_empty() {
            let end = self.label();
            forks.into_iter().for_each(|fork| self.steps[fork] = choice(fork + 1, end, greedy));
        }
        Some(())
    }

    fn any_number(&mut self, regex: &Hir, greedy: bool) -> Option<()> {
        match as_class(regex) {
            Some((set, beyond)) if greedy => {
                self.run(set, 0, UNBOUNDED);
                if beyond == Beyond::Some {
                    self.push(Step::OnlyAscii);
                }
                return Some(());
            }
            Some((set, Beyond::None | Beyond::All)) => {
                let set = self.tables.id(set);
                self.push(Step::Lazy(set));
                return Some(());
            }
            _ => {}
        }
        let start = self.label();
        let escaped = as_escaped(regex);
        if let Some((plain, _)) = escaped {
            self.any_number(plain, greedy)?;
        }
        let fork = self.push(Step::GiveUp);
        self.add(escaped.map_or(regex, |(_, escape)| escape))?;
        self.push(Step::Jump(start));
        self.steps[fork] = choice(fork + 1, self.label(), greedy);
        Some(())
    }
}

fn choice(more: usize, enough: usize, greedy: bool) -> Step {
    if greedy { Step::Fork(more, enough) } else { Step::Fork(enough, more) }
}

/// The two halves of `[^"\\]|\\.` and its like: a class, and what starts with a byte outside it.
/// Any number of those is a run of the class, and one more after each escape.
fn as_escaped(regex: &Hir) -> Option<(&Hir, &Hir)> {
    let HirKind::Alternation(choices) = regex.kind() else { return None };
    let [plain, escape] = &choices[..] else { return None };
    let HirKind::Concat(parts) = escape.kind() else { return None };
    let (mark, Beyond::None) = as_class(parts.first()?)? else { return None };
    (!as_class(plain)?.0.meets(&mark)).then_some((plain, escape))
}

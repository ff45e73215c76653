//! Sets of bytes. The end of the line counts as one more byte.

use std::ops::BitOr;

use foldhash::HashMap;

pub const END: usize = 256;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Set([u64; 5]);

impl Set {
    pub const ANY: Set = Set([u64::MAX, u64::MAX, u64::MAX, u64::MAX, 1]);
    pub const NON_ASCII: Set = Set([0, 0, u64::MAX, u64::MAX, 0]);
    /// The bytes of a UTF-8 character after its first.
    pub const CONTINUATION: Set = Set([0, 0, u64::MAX, 0, 0]);

    pub fn of(bytes: impl IntoIterator<Item = usize>) -> Set {
        let mut set = Set::default();
        for byte in bytes {
            set.0[byte / 64] |= 1 << (byte % 64);
        }
        set
    }

    pub fn has(&self, byte: usize) -> bool {
        self.0[byte / 64] >> (byte % 64) & 1 == 1
    }

    pub fn meets(&self, other: &Set) -> bool {
        self.0.iter().zip(other.0).any(|(a, b)| a & b != 0)
    }
}

impl BitOr for Set {
    type Output = Set;

    fn bitor(self, other: Set) -> Set {
        Set(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

/// How to find the first byte that is not in a set.
#[derive(Clone, Copy)]
enum Search {
    Nothing,
    One(u8),
    Two(u8, u8),
    Three(u8, u8, u8),
    Bytewise,
}

/// A set in the form that is quickest to ask.
pub struct Table {
    pub set: Set,
    has: [bool; END + 1],
    search: Search,
}

impl Table {
    fn new(set: Set) -> Table {
        // No line holds a line feed.
        let others = (0..=u8::MAX).filter(|&byte| byte != b'\n' && !set.has(byte.into()));
        let search = match others.take(4).collect::<Vec<_>>()[..] {
            [] => Search::Nothing,
            [a] => Search::One(a),
            [a, b] => Search::Two(a, b),
            [a, b, c] => Search::Three(a, b, c),
            _ => Search::Bytewise,
        };
        Table { set, has: std::array::from_fn(|byte| set.has(byte)), search }
    }

    pub fn has(&self, byte: u8) -> bool {
        self.has[usize::from(byte)]
    }

    pub fn has_at(&self, line: &[u8], at: usize) -> bool {
        self.has[line.get(at).map_or(END, |&byte| byte.into())]
    }

    /// How many bytes at the start of the text are in the set.
    #[inline(always)]
    pub fn run(&self, text: &[u8]) -> usize {
        // Many fields are one dash, which is not worth a call.
        match text {
            [first, ..] if !self.has(*first) => return 0,
            [_, second, ..] if !self.has(*second) => return 1,
            _ => {}
        }
        let stop = match self.search {
            Search::Nothing => None,
            Search::One(a) => memchr::memchr(a, text),
            Search::Two(a, b) => memchr::memchr2(a, b, text),
            Search::Three(a, b, c) => memchr::memchr3(a, b, c, text),
            Search::Bytewise => text.iter().position(|&byte| !self.has(byte)),
        };
        stop.unwrap_or(text.len())
    }
}

/// The number of a table.
pub type SetId = u32;

/// One table for each distinct set, so that all of a program's stay in the cache.
#[derive(Default)]
pub struct Tables {
    tables: Vec<Table>,
    ids: HashMap<Set, SetId>,
}

impl Tables {
    pub fn id(&mut self, set: Set) -> SetId {
        *self.ids.entry(set).or_insert_with(|| {
            self.tables.push(Table::new(set));
            (self.tables.len() - 1) as SetId
        })
    }
}

impl std::ops::Index<SetId> for Tables {
    type Output = Table;

    fn index(&self, id: SetId) -> &Table {
        &self.tables[id as usize]
    }
}

//! Sets of bytes. The end of the line counts as one more byte.

use std::ops::{BitAnd, BitOr, Not};

use foldhash::HashMap;
use wide::i8x16;

use crate::lanes::{LANES, Ranges, find};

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

    /// The first and last byte of each of its ranges: that of `usual` first, then as logs use them.
    pub fn ranges(&self, usual: &[u8]) -> Vec<(u8, u8)> {
        let held: Vec<u8> = (0..=u8::MAX).filter(|&byte| self.has(byte.into())).collect();
        let runs = held.chunk_by(|one, next| next - one == 1);
        let mut ranges: Vec<_> = runs.map(|run| (run[0], run[run.len() - 1])).collect();
        ranges.sort_by_cached_key(|&(first, last)| {
            let bytes = usual.iter().chain(b"0a.A -:/");
            bytes.map(|byte| !(first..=last).contains(byte)).collect::<Vec<_>>()
        });
        ranges
    }
}

impl BitOr for Set {
    type Output = Set;

    fn bitor(self, other: Set) -> Set {
        Set(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitAnd for Set {
    type Output = Set;

    fn bitand(self, other: Set) -> Set {
        Set(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for Set {
    type Output = Set;

    fn not(self) -> Set {
        Set(self.0.map(|word| !word)) & Set::ANY
    }
}

/// A set in the forms that are quickest to ask.
pub struct Table {
    pub set: Set,
    pub ranges: Vec<(u8, u8)>,
    has: [bool; END + 1],
    search: Search,
}

/// How the end of a run is found: by the bytes that the set lacks, if they are few.
enum Search {
    /// No line holds a line feed, so a set that lacks nothing else runs to the limit.
    Nothing,
    TwoStops([i8x16; 2]),
    FourStops([i8x16; 4]),
    Common(Ranges<4>),
}

impl Table {
    fn new(set: Set) -> Table {
        let stops: Vec<u8> = (0..=u8::MAX).filter(|&b| b != b'\n' && !set.has(b.into())).collect();
        let ranges = set.ranges(&[]);
        let stop = |nth: usize| i8x16::splat(stops[nth % stops.len()] as i8);
        let search = match stops.len() {
            0 => Search::Nothing,
            1..=2 => Search::TwoStops(std::array::from_fn(stop)),
            3..=4 => Search::FourStops(std::array::from_fn(stop)),
            _ => Search::Common(Ranges::new(|_| &ranges)),
        };
        Table { set, ranges, has: std::array::from_fn(|byte| set.has(byte)), search }
    }

    pub fn has(&self, byte: usize) -> bool {
        self.has[byte]
    }

    /// The place of the first byte from `at` on that is not in the set, or else `limit`.
    #[inline(always)]
    pub fn run(&self, data: &[u8], mut at: usize, limit: usize) -> usize {
        match &self.search {
            Search::Nothing => limit,
            Search::TwoStops(stops) => find(stops, data, at, limit),
            Search::FourStops(stops) => find(stops, data, at, limit),
            Search::Common(common) => loop {
                let leading = common.leading(data, at);
                at += leading;
                if at >= limit || leading < LANES && !self.has(data[at].into()) {
                    return at.min(limit);
                }
                at += usize::from(leading < LANES);
            },
        }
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

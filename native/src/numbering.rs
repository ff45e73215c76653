//! Number equal texts and equal rows, so that grouping and sorting can work on small integers.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt};
use hashbrown::HashTable;

/// One of Arrow's arrays of string views.
pub struct Views<'a> {
    pub views: &'a [[u8; 16]],
    /// The bitmap, and the place of the first view's bit.
    pub validity: Option<(&'a [u8], usize)>,
    pub buffers: Vec<&'a [u8]>,
}

/// Each text once, end to end.
pub struct Texts {
    pub offsets: Vec<i64>,
    pub data: Vec<u8>,
    /// A hash beside each code, so that the table grows without reading the texts.
    known: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// Stands for the code of null until the texts are counted.
pub const NULL: u32 = u32::MAX;
const MOST_REMEMBERED: usize = 1 << 14;

/// The texts, and each row's index among them. None if a view points outside its buffers.
pub fn distinct(chunks: &[Views]) -> Option<(Texts, Vec<u32>)> {
    let rows: usize = chunks.iter().map(|chunk| chunk.views.len()).sum();
    let (mut texts, mut codes) = (Texts::for_rows(rows), Vec::with_capacity(rows));
    // Equal texts mostly lie at one address, which compares without a visit to the text.
    let mut recent = vec![((u64::MAX, 0), NULL); rows.next_power_of_two().min(MOST_REMEMBERED)];
    let mask = recent.len() - 1;
    for chunk in chunks {
        for (row, view) in chunk.views.iter().enumerate() {
            if !chunk.is_valid(row)? {
                codes.push(NULL);
                continue;
            }
            let (text, place) = chunk.text(view)?;
            let slot = &mut recent[texts.hasher.hash_one(place) as usize & mask];
            if slot.0 != place {
                *slot = (place, texts.code_of(text));
            }
            codes.push(slot.1);
        }
    }
    texts.number_nulls(&mut codes);
    Some((texts, codes))
}

impl<'a> Views<'a> {
    fn is_valid(&self, row: usize) -> Option<bool> {
        let Some((bits, first)) = self.validity else { return Some(true) };
        Some(bits.get((first + row) / 8)? >> ((first + row) % 8) & 1 == 1)
    }

    /// The text, and what only an equal one can share: the whole view, or its length and address.
    #[inline(always)]
    pub fn text(&self, view: &'a [u8; 16]) -> Option<(&'a [u8], (u64, u64))> {
        let whole = u128::from_le_bytes(*view);
        let (length, low, high) = (whole as u32 as usize, whole as u64, (whole >> 64) as u64);
        if length <= 12 {
            return Some((&view[4..4 + length], (low, high)));
        }
        let buffer = self.buffers.get(high as u32 as usize)?;
        let text = buffer.get((high >> 32) as usize..)?.get(..length)?;
        Some((text, (low, text.as_ptr() as u64)))
    }
}

impl Texts {
    pub fn for_rows(rows: usize) -> Texts {
        let known = HashTable::with_capacity(rows / 8);
        Texts { offsets: vec![0], data: Vec::new(), known, hasher: RandomState::default() }
    }

    #[inline(always)]
    pub fn get(&self, code: u32) -> &[u8] {
        &self.data[self.offsets[code as usize] as usize..self.offsets[code as usize + 1] as usize]
    }

    pub fn code_of(&mut self, text: &[u8]) -> u32 {
        let hash = self.hasher.hash_one(text) as u32;
        let wide = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let is_it = |&(other, code): &_| other == hash && self.get(code) == text;
        if let Some(&(_, code)) = self.known.find(wide(hash), is_it) {
            return code;
        }
        let code = self.known.len() as u32;
        self.known.insert_unique(wide(hash), (hash, code), |&(hash, _)| wide(hash));
        self.data.extend_from_slice(text);
        self.offsets.push(self.data.len() as i64);
        code
    }

    /// Give nulls the code after that of the last text. Whether there are any.
    pub fn number_nulls(&self, codes: &mut [u32]) -> bool {
        let null = self.known.len() as u32;
        codes.iter_mut().fold(false, |any, code| {
            *code = null.min(*code);
            any | (*code == null)
        })
    }
}

/// The groups of equal rows, numbered in the order in which they first appear.
pub struct Groups {
    pub numbers: Vec<i64>,
    pub first_rows: Vec<u32>,
}

/// The columns must have `rows` values each, which are fewer than 2^32.
pub fn groups(rows: usize, columns: &[&[i64]]) -> Groups {
    // A row's key has a digit for each column so far, and is below `limit`.
    let (mut keys, mut limit) = (vec![0_i64; rows], 1_u64);
    for &column in columns {
        let (mut least, most) =
            column.iter().fold((i64::MAX, i64::MIN), |(a, b), &v| (a.min(v), b.max(v)));
        let (mut digits, mut base) = (column, most.abs_diff(least).saturating_add(1));
        let narrowed;
        if base > u64::from(u32::MAX) {
            narrowed = renumbered(column.to_vec(), u64::MAX);
            (digits, least, base) = (&narrowed.numbers, 0, narrowed.first_rows.len() as u64);
        }
        if limit.checked_mul(base).is_none() {
            let so_far = renumbered(keys, limit);
            (keys, limit) = (so_far.numbers, so_far.first_rows.len() as u64);
        }
        for (key, digit) in keys.iter_mut().zip(digits) {
            *key = key.wrapping_mul(base as i64).wrapping_add(digit - least);
        }
        limit *= base;
    }
    renumbered(keys, limit)
}

fn renumbered(mut keys: Vec<i64>, limit: u64) -> Groups {
    let mut first_rows = Vec::new();
    let mut open = |row: usize| {
        first_rows.push(row as u32);
        first_rows.len() as u32
    };
    if limit <= 4 * keys.len() as u64 {
        let mut counted = vec![0; limit as usize];
        for (row, key) in keys.iter_mut().enumerate() {
            let nth = &mut counted[*key as usize];
            *nth = if *nth == 0 { open(row) } else { *nth };
            *key = i64::from(*nth - 1);
        }
    } else {
        let (mut counted, mut last) = (HashMap::with_capacity(keys.len() / 4), None);
        for (row, key) in keys.iter_mut().enumerate() {
            let nth = match last {
                Some((before, nth)) if before == *key => nth,
                _ => *counted.entry(*key).or_insert_with(|| open(row)),
            };
            (last, *key) = (Some((*key, nth)), i64::from(nth - 1));
        }
    }
    Groups { numbers: keys, first_rows }
}

//! Number equal texts and equal rows, so that grouping and sorting can work on small integers.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use prefetch_index::prefetch_index;

use crate::code_table::CodeTable;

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
    /// Null has the code after that of the last text.
    pub has_null: bool,
}

/// Stands for the code of null until the texts are counted.
const NULL: u32 = u32::MAX;
const MOST_REMEMBERED: usize = 1 << 15;
/// What a row needs from memory is sent for so many rows before its turn.
const AHEAD: usize = 32;
/// So many texts stay in the processor's cache by themselves.
const FEW_TEXTS: u32 = 1 << 13;

/// The texts, and each row's index among them. None if a view points outside its buffers.
pub fn distinct(chunks: &[Views]) -> Option<(Texts, Vec<u32>)> {
    let rows: usize = chunks.iter().map(|chunk| chunk.views.len()).sum();
    // Equal texts mostly lie at one address, which compares without a visit to the text.
    let mut recent = vec![((u64::MAX, 0), 0); rows.next_power_of_two().min(MOST_REMEMBERED)];
    let (mask, hasher) = (recent.len() - 1, foldhash::fast::RandomState::default());
    let (mut apart, mut codes) = (Vec::new(), Vec::with_capacity(rows));
    for chunk in chunks {
        for (row, view) in chunk.views.iter().enumerate() {
            let valid = if chunk.is_valid(row)? { Some(chunk.text(view)?) } else { None };
            let place = valid.map_or((u64::MAX, 1), |(_, place)| place);
            let slot = &mut recent[hasher.hash_one(place) as usize & mask];
            if slot.0 != place {
                *slot = (place, apart.len() as u32);
                apart.push(valid.map(|(text, _)| text));
            }
            codes.push(slot.1);
        }
    }
    let fetched = apart.iter().enumerate().map(|(nth, &text)| {
        apart.get(nth + AHEAD).copied().flatten().inspect(|coming| prefetch_index(coming, 0));
        text
    });
    let (texts, numbers) = Texts::of(fetched);
    codes.iter_mut().for_each(|code| *code = numbers[*code as usize]);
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
    /// The distinct ones among the rows, and each row's index among those.
    pub fn of<'a>(mut all: impl ExactSizeIterator<Item = Option<&'a [u8]>>) -> (Texts, Vec<u32>) {
        let mut texts = Texts { offsets: vec![0], data: Vec::new(), has_null: false };
        let (mut known, hasher) = (CodeTable::for_rows(all.len()), RandomState::default());
        let mut codes = Vec::with_capacity(all.len());
        let (mut batch, mut last) = (Vec::with_capacity(AHEAD), (None, NULL));
        while all.len() > 0 {
            batch.clear();
            batch.extend(all.by_ref().take(AHEAD).map(|text| {
                // A page and its images follow each other, with one client and one user agent.
                let is_new = std::mem::replace(&mut last.0, text) != text;
                (is_new, text.filter(|_| is_new).map(|text| (text, hasher.hash_one(text))))
            }));
            if known.count() > FEW_TEXTS {
                texts.send_for(&known, batch.iter().filter_map(|row| Some(row.1?.1)));
            }
            for &(is_new, hashed) in &batch {
                if is_new {
                    last.1 = hashed.map_or(NULL, |(text, hash)| texts.code(&mut known, text, hash));
                }
                texts.has_null |= last.1 == NULL;
                codes.push(last.1);
            }
        }
        if texts.has_null {
            codes.iter_mut().for_each(|code| *code = known.count().min(*code));
        }
        (texts, codes)
    }

    /// A slot leads to an offset, and that to a text. Each step is taken for all hashes at once.
    fn send_for(&self, known: &CodeTable, hashes: impl Iterator<Item = u64> + Clone) {
        hashes.clone().for_each(|hash| known.send_for(hash));
        let likely = hashes.map(|hash| known.likely_code(hash) as usize);
        likely.clone().for_each(|code| prefetch_index(&self.offsets, code));
        likely.for_each(|code| prefetch_index(&self.data, self.offsets[code] as usize));
    }

    #[inline(always)]
    fn code(&mut self, known: &mut CodeTable, text: &[u8], hash: u64) -> u32 {
        let at = |code: u32| self.offsets[code as usize] as usize;
        let (code, is_new) = known.code(hash, |code| &self.data[at(code)..at(code + 1)] == text);
        if is_new {
            self.data.extend_from_slice(text);
            self.offsets.push(self.data.len() as i64);
        }
        code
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
        if base == 1 {
            continue;
        }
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
    if limit <= 4 * keys.len() as u64 {
        let mut counted = vec![0; limit as usize];
        for (row, key) in keys.iter_mut().enumerate() {
            let nth = &mut counted[*key as usize];
            if *nth == 0 {
                first_rows.push(row as u32);
                *nth = first_rows.len() as u32;
            }
            *key = i64::from(*nth - 1);
        }
        return Groups { numbers: keys, first_rows };
    }
    let (mut known, mut firsts) = (CodeTable::for_rows(keys.len()), Vec::new());
    let hasher = RandomState::default();
    for row in 0..keys.len() {
        if let Some(coming) = keys.get(row + AHEAD) {
            known.send_for(hasher.hash_one(coming));
        }
        let key = keys[row];
        let (number, is_new) = known.code(hasher.hash_one(key), |n| firsts[n as usize] == key);
        if is_new {
            firsts.push(key);
            first_rows.push(row as u32);
        }
        keys[row] = number.into();
    }
    Groups { numbers: keys, first_rows }
}

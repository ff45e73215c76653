//! A hash table of the codes 0, 1, 2 and so on. Its user keeps what they stand for.
//!
//! A general table stalls on each key once it outgrows the cache. This one can send for a key's
//! slot some rows ahead, and it grows without a look at the keys.

use prefetch_index::prefetch_index;

pub struct CodeTable {
    /// The high half of a hash above its code plus one, in about the order of the hashes.
    slots: Vec<u64>,
    count: u32,
    /// It never needs more slots.
    most_slots: usize,
}

impl CodeTable {
    /// It takes up to so many codes.
    pub fn for_rows(rows: usize) -> CodeTable {
        let most_slots = 2 * rows + 2;
        CodeTable { slots: vec![0; most_slots.min(1 << 14)], count: 0, most_slots }
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    #[inline(always)]
    pub fn send_for(&self, hash: u64) {
        prefetch_index(&self.slots, self.home(hash));
    }

    /// A guess, from one slot. It is no more than `count`.
    #[inline(always)]
    pub fn likely_code(&self, hash: u64) -> u32 {
        (self.slots[self.home(hash)] as u32).saturating_sub(1)
    }

    /// The code of this hash that `is_it` accepts, or else a new one, and whether it is new.
    #[inline(always)]
    pub fn code(&mut self, hash: u64, is_it: impl Fn(u32) -> bool) -> (u32, bool) {
        let at = self.probe(hash, |slot| slot >> 32 == hash >> 32 && is_it(slot as u32 - 1));
        if self.slots[at] != 0 {
            return (self.slots[at] as u32 - 1, false);
        }
        self.count += 1;
        self.slots[at] = hash >> 32 << 32 | u64::from(self.count);
        // Probes are slow to predict, so there are few while the slots are cheap.
        if self.count as usize * 4 > self.slots.len() && self.slots.len() < self.most_slots {
            self.grow();
        }
        (self.count - 1, true)
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (((hash >> 32) * self.slots.len() as u64) >> 32) as usize
    }

    /// The first slot that is empty or accepted.
    #[inline(always)]
    fn probe(&self, hash: u64, accepts: impl Fn(u64) -> bool) -> usize {
        let mut at = self.home(hash);
        while self.slots[at] != 0 && !accepts(self.slots[at]) {
            at = if at + 1 == self.slots.len() { 0 } else { at + 1 };
        }
        at
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![0; self.most_slots.min(4 * self.slots.len())];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot != 0 {
                let at = self.probe(slot, |_| false);
                self.slots[at] = slot;
            }
        }
    }
}

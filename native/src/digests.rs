//! The ids of sessions, of which there are too many for a loop in Python.

use crate::numbering::Views;

/// For each text, so many hex digits from the start of its BLAKE2s digest.
pub fn blake2s(chunks: &[Views], digits: usize) -> Option<Vec<u8>> {
    let mut all = Vec::new();
    for chunk in chunks {
        for view in chunk.views {
            let digest = blake2s_simd::blake2s(chunk.text(view)?.0).to_hex();
            all.extend_from_slice(digest.as_bytes().get(..digits)?);
        }
    }
    Some(all)
}

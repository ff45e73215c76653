//! The ids of sessions, of which there are too many for a loop in Python.

use blake2s_simd::Params;
use blake2s_simd::many::{HashManyJob, hash_many};

use crate::numbering::Views;

/// The processor works on several texts at once.
const AT_ONCE: usize = 64;

/// For each text, so many hex digits from the start of its BLAKE2s digest.
pub fn blake2s(chunks: &[Views], digits: usize) -> Option<Vec<u8>> {
    let (mut all, params) = (Vec::new(), Params::new());
    for chunk in chunks {
        for views in chunk.views.chunks(AT_ONCE) {
            let job = |view| Some(HashManyJob::new(&params, chunk.text(view)?.0));
            let mut jobs: Vec<_> = views.iter().map(job).collect::<Option<_>>()?;
            hash_many(&mut jobs);
            for job in jobs {
                all.extend_from_slice(job.to_hash().to_hex().as_bytes().get(..digits)?);
            }
        }
    }
    Some(all)
}

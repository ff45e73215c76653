//! The scanner: finds the fields of log lines as spans of their block, and makes columns of them.
//!
//! It knows no format. Python gives it the regexes that the reference parser uses, and it either
//! finds what they would find or says that it is not sure.

mod code_table;
pub mod columns;
pub mod digests;
mod fused;
pub mod json;
mod lanes;
pub mod line_set;
mod matcher;
pub mod numbering;
mod prefilter;
mod program;
#[cfg(feature = "python")]
mod python;
pub mod scanner;
mod sets;
pub mod sieve;
pub mod span;
pub mod times;
mod traces;

//! The two commonest spellings of a time stamp, in their plainest forms. Polars reads all others.

use crate::columns::number;
use crate::span::{self, Span};

const MONTHS: [&[u8; 3]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];

/// The stamps that a field may hold.
#[derive(Clone, Copy)]
pub struct Spellings {
    /// `05/Mar/2024:10:00:00 +0100`
    pub clf: bool,
    /// `2024-03-05T10:00:00.123Z`
    pub iso: bool,
    /// Whether a stamp with no offset is in UTC.
    pub utc: bool,
}

/// Microseconds since 1970. None unless every stamp is a real time in one of the spellings.
pub fn read(data: &[u8], spans: &[Span], spellings: Spellings) -> Option<Vec<i64>> {
    let (mut times, mut day) = (Vec::with_capacity(spans.len()), None);
    for (_, stamp) in span::texts(data, spans) {
        let stamp = stamp?;
        let is_clf = stamp.get(2) == Some(&b'/');
        let (date, rest) = stamp.split_at_checked(if is_clf { 12 } else { 11 })?;
        // Two numbers compare faster than two texts.
        let key = (date.first_chunk::<8>().copied(), date.last_chunk::<4>().copied());
        let days = match day {
            Some((before, days)) if before == key => days,
            _ if is_clf => clf_date(date).filter(|_| spellings.clf)?,
            _ => iso_date(date).filter(|_| spellings.iso)?,
        };
        day = Some((key, days));
        let (micros, zone) = clock(rest, is_clf)?;
        let ahead = match (zone, is_clf) {
            ([], _) if spellings.utc => 0,
            (b"Z", false) => 0,
            (&[b' ', sign, a, b, c, d], true)
            | (&[sign, a, b, c, d] | &[sign, a, b, b':', c, d], false) => {
                offset(sign, [a, b], [c, d])?
            }
            _ => return None,
        };
        times.push((days * 86_400 - ahead) * 1_000_000 + micros);
    }
    Some(times)
}

fn clf_date(date: &[u8]) -> Option<i64> {
    let [_, _, b'/', _, _, _, b'/', _, _, _, _, b':'] = date else { return None };
    let month = MONTHS.iter().position(|name| name[..] == date[3..6])?;
    days(number(&date[7..11])?, month as i64 + 1, number(&date[..2])?)
}

fn iso_date(date: &[u8]) -> Option<i64> {
    let [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b' '] = date else { return None };
    days(number(&date[..4])?, number(&date[5..7])?, number(&date[8..10])?)
}

/// Since 1970, and only until 2099, while every fourth year is a leap year.
fn days(year: i64, month: i64, day: i64) -> Option<i64> {
    let lengths = [31, 28 + i64::from(year % 4 == 0), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (length, before) = lengths.get(..month as usize)?.split_last()?;
    let real = (1970..2100).contains(&year) && (1..=*length).contains(&day);
    real.then(|| (year - 1970) * 365 + (year - 1969) / 4 + before.iter().sum::<i64>() + day - 1)
}

/// The microseconds since midnight, and the text after them.
fn clock(text: &[u8], is_clf: bool) -> Option<(i64, &[u8])> {
    let (&[a, b, b':', c, d, b':', e, f], rest) = text.split_first_chunk()? else { return None };
    let seconds = below(24, [a, b])? * 3600 + below(60, [c, d])? * 60 + below(60, [e, f])?;
    let fraction = match rest {
        [b'.', fraction @ ..] => fraction,
        [b',', fraction @ ..] if !is_clf => fraction,
        _ => return Some((seconds * 1_000_000, rest)),
    };
    let digits = fraction.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let kept = digits.min(6);
    let micros = number(&fraction[..kept])? * 10_i64.pow(6 - kept as u32);
    (1..=9).contains(&digits).then(|| (seconds * 1_000_000 + micros, &fraction[digits..]))
}

fn offset(sign: u8, hours: [u8; 2], minutes: [u8; 2]) -> Option<i64> {
    let seconds = below(24, hours)? * 3600 + below(60, minutes)? * 60;
    match sign {
        b'+' => Some(seconds),
        b'-' => Some(-seconds),
        _ => None,
    }
}

fn below(limit: i64, digits: [u8; 2]) -> Option<i64> {
    let [tens, ones] = digits.map(|digit| i64::from(digit.wrapping_sub(b'0')));
    (ones < 10 && tens * 10 + ones < limit).then_some(tens * 10 + ones)
}

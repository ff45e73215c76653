//! The members of lines that are strict JSON objects. Python decides which of them are fields.
//!
//! The text between two values, such as `,"status":`, hardly varies. So the parser reads only the
//! lines that have a new such gap. In all others the gaps are compared, and the values passed over.

use foldhash::{HashMap, HashSet};
use jiter::{Jiter, Peek};
use wide::i8x16;

use crate::lanes::{double_word, find};
use crate::span::{self, MISSING, Span};

/// They are tried in turn, so more would cost more than the parser does.
const MOST_GAPS: usize = 12;
/// As in `json_members.py`. It bounds the recursion.
const MOST_DOTS: usize = 7;

/// The members of many objects, as one long table.
#[derive(Default)]
pub struct Members {
    /// The indexes of the lines that are objects.
    pub lines: Vec<u64>,
    /// The distinct names. A member of an opened object is named `outer.inner`.
    pub names: Vec<Name>,
    /// For each object, the index of its first member.
    pub firsts: Vec<u32>,
    // For each member: the index of its name, and its text after the name.
    pub codes: Vec<u32>,
    pub rests: Vec<Span>,
    /// Its value, less the quotes. It is missing if it needs decoding.
    pub values: Vec<Span>,
}

pub struct Name {
    pub text: String,
    /// The members of this name that are not null, if it is wanted.
    pub members: Option<Vec<u32>>,
    opened: bool,
}

/// Names in lower case: those that may be fields, and the objects that hold some of them.
/// `*` stands for every name, and for every object that is not too deep.
pub struct Keys {
    pub wanted: HashSet<String>,
    pub opened: HashSet<String>,
}

/// All from a value's end, or the line's start, to the next value, or the line's end.
struct Gap<'a> {
    text: &'a [u8],
    /// The first and the second sixteen bytes, each with a mask of those that there are.
    start: [(u128, u128); 2],
    /// The name that it ends in, and how many of its bytes follow that name's quote.
    name: Option<(u32, usize)>,
}

struct Reader<'a> {
    data: &'a [u8],
    keys: &'a Keys,
    members: Members,
    /// By the name of the object that a key is in, and the key.
    codes: HashMap<(Option<u32>, &'a [u8]), u32>,
    /// Those at a line's start, and then those after each name. A name tells which objects are
    /// open, so a gap that was sound after it once is always so.
    gaps: Vec<Vec<Gap<'a>>>,
    /// The index in `gaps` for what comes next, and the place where that starts.
    after: (usize, usize),
}

pub fn members(data: &[u8], lines: &[Span], keys: &Keys) -> Members {
    let (members, codes, after) = Default::default();
    let mut reader = Reader { data, keys, members, codes, gaps: vec![Vec::new()], after };
    for (index, (place, line)) in span::texts(data, lines).enumerate() {
        let Some([b'{', ..]) = line else { continue };
        let before = reader.members.codes.len();
        let read = reader.by_gaps(place).or_else(|| {
            reader.members.truncate(before);
            reader.by_parser(place)
        });
        match read {
            Some(()) => {
                reader.members.lines.push(index as u64);
                reader.members.firsts.push(before as u32);
            }
            None => reader.members.truncate(before),
        }
        if index == 0 {
            // The others are mostly like it, and no member is shorter than `"":0,`.
            reader.members.reserve((lines.len() * reader.members.codes.len()).min(data.len() / 5));
        }
    }
    reader.members
}

impl Members {
    fn reserve(&mut self, count: usize) {
        self.codes.reserve(count);
        self.rests.reserve(count);
        self.values.reserve(count);
    }

    fn truncate(&mut self, count: usize) {
        for code in self.codes.drain(count..) {
            if let Some(members) = &mut self.names[code as usize].members {
                members.pop_if(|member| *member as usize >= count);
            }
        }
        self.rests.truncate(count);
        self.values.truncate(count);
    }

    /// Add the member whose value starts at `at`, and give the place after it.
    #[inline(always)]
    fn add(&mut self, code: u32, data: &[u8], rest: usize, at: usize, end: usize) -> Option<usize> {
        let (value, after) = value(data, at, end)?;
        if let Some(named) = &mut self.names[code as usize].members
            && data[at] != b'n'
        {
            named.push(self.codes.len() as u32);
        }
        self.codes.push(code);
        self.rests.push(span::span(rest, after));
        self.values.push(value);
        Some(after)
    }
}

/// The value that starts at `at`, as `Members` has it, and the place after it.
#[inline(always)]
fn value(data: &[u8], at: usize, end: usize) -> Option<(Span, usize)> {
    let text = data.get(at..end)?;
    match text.first()? {
        b'"' => {
            let stop = find(&[b'"', b'\\'].map(|byte| i8x16::splat(byte as i8)), data, at + 1, end);
            if stop < end && data[stop] == b'"' {
                return Some((span::span(at + 1, stop), stop + 1));
            }
        }
        b'1'..=b'9' => {
            let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if let Some(b',' | b'}') = text.get(digits) {
                return Some((span::span(at, at + digits), at + digits));
            }
        }
        _ => {}
    }
    let mut parser = Jiter::new(text);
    match parser.peek().ok()? {
        Peek::String => parser.known_bytes().map(|_| ()).ok()?,
        kind => parser.known_skip(kind).ok()?,
    }
    let after = at + parser.current_index();
    Some((if b"\"[{".contains(&text[0]) { MISSING } else { span::span(at, after) }, after))
}

impl<'a> Reader<'a> {
    fn by_gaps(&mut self, line: Span) -> Option<()> {
        let (data, end, all) = (self.data, span::end(line), &mut self.members);
        let (mut known, mut at) = (&self.gaps[0], span::start(line));
        loop {
            let (ahead, rest) = ([at, at + 16].map(|at| double_word(data, at)), &data[at..end]);
            let gap = known.iter().find(|Gap { text, start, name }| {
                (ahead[0] & start[0].1, ahead[1] & start[1].1) == (start[0].0, start[1].0)
                    && match (name, rest.get(text.len())) {
                        (None, Some(_)) | (_, Some(b' ' | b'\t' | b'\r')) => false,
                        (None, None) if rest.len() < text.len() => false,
                        (Some(_), None) => false,
                        (Some((code, _)), Some(b'{')) if all.names[*code as usize].opened => false,
                        _ => text.len() <= 32 || rest.starts_with(text),
                    }
            })?;
            let Some((code, colon)) = gap.name else { return Some(()) };
            at += gap.text.len();
            at = all.add(code, data, at - colon, at, end)?;
            known = &self.gaps[code as usize + 1];
        }
    }

    fn by_parser(&mut self, line: Span) -> Option<()> {
        let mut parser = Jiter::new(span::text(self.data, line)?);
        self.after = (0, span::start(line));
        self.object(&mut parser, line, None)?;
        parser.finish().ok()?;
        self.learn(span::end(line), None);
        Some(())
    }

    fn object(&mut self, parser: &mut Jiter, line: Span, outer: Option<u32>) -> Option<()> {
        let (data, start) = (self.data, span::start(line));
        let mut from = start + parser.current_index();
        let mut key = parser.next_object_bytes().ok()?.map(<[u8]>::len);
        while let Some(length) = key {
            // The parser lends the key only until its next call, so it is found again in the line.
            let first = from + data[from..].iter().position(|&byte| byte == b'"')? + 1;
            let code = self.code(outer, data.get(first..first + length)?);
            let kind = parser.peek().ok()?;
            let (rest, at) = (first + length + 1, start + parser.current_index());
            if kind == Peek::Object && self.members.names[code as usize].opened {
                self.object(parser, line, Some(code))?;
            } else {
                match kind {
                    Peek::String => parser.known_bytes().map(|_| ()).ok()?,
                    _ => parser.known_skip(kind).ok()?,
                }
                let after = self.members.add(code, data, rest, at, span::end(line))?;
                self.learn(at, Some((code, at - rest)));
                self.after = (code as usize + 1, after);
            }
            from = start + parser.current_index();
            key = parser.next_key_bytes().ok()?.map(<[u8]>::len);
        }
        Some(())
    }

    /// Keep the gap that ends here.
    fn learn(&mut self, end: usize, name: Option<(u32, usize)>) {
        let (known, text) = (&mut self.gaps[self.after.0], &self.data[self.after.1..end]);
        if known.len() < MOST_GAPS && known.iter().all(|gap| gap.text != text) {
            let start = [0, 16].map(|at| {
                let missing = (at + 16_usize).saturating_sub(text.len()) as u32;
                (double_word(text, at), u128::MAX.unbounded_shr(8 * missing))
            });
            known.push(Gap { text, start, name });
        }
    }

    fn code(&mut self, outer: Option<u32>, key: &'a [u8]) -> u32 {
        let names = &mut self.members.names;
        *self.codes.entry((outer, key)).or_insert_with(|| {
            let outer = outer.map(|outer| format!("{}.", names[outer as usize].text));
            let text = outer.unwrap_or_default() + &String::from_utf8_lossy(key);
            let lower = text.to_lowercase();
            let Keys { wanted, opened } = self.keys;
            let members = (wanted.contains(&lower) || wanted.contains("*")).then(Vec::new);
            let opened = opened.contains(&lower)
                || (opened.contains("*") && lower.matches('.').count() < MOST_DOTS);
            names.push(Name { text, members, opened });
            self.gaps.push(Vec::new());
            (names.len() - 1) as u32
        })
    }
}

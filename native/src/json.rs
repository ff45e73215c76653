//! The members of lines that are strict JSON objects. Python decides which of them are fields.

use foldhash::{HashMap, HashSet};
use jiter::{Jiter, Peek};

use crate::span::{self, MISSING, Span};

/// The members of many objects, as one long table.
#[derive(Default)]
pub struct Members {
    /// The indexes of the lines that are objects.
    pub lines: Vec<u64>,
    /// The distinct names. A member of an opened object is named `outer.inner`.
    pub names: Vec<Name>,
    // For each member: the index of its object and of its name, and its text after the name.
    pub objects: Vec<u32>,
    pub codes: Vec<u32>,
    pub rests: Vec<Span>,
}

pub struct Name {
    pub text: String,
    /// The members of this name that are not null, if it is wanted.
    pub members: Option<Vec<u32>>,
    opened: bool,
}

/// Names in lower case: those that may be fields, and the objects that hold some of them.
pub struct Keys {
    pub wanted: HashSet<String>,
    pub opened: HashSet<String>,
}

/// The name of the object that a key is in, and the key.
type Path<'a> = (Option<u32>, &'a [u8]);

struct Reader<'a> {
    keys: &'a Keys,
    members: Members,
    codes: HashMap<Path<'a>, u32>,
    /// The names of the line before, in order. Most lines repeat them.
    expected: Vec<(Path<'a>, u32)>,
    names_read: usize,
}

pub fn members(data: &[u8], lines: &[Span], keys: &Keys) -> Members {
    let (members, codes, expected) = Default::default();
    let mut reader = Reader { keys, members, codes, expected, names_read: 0 };
    for (index, &place) in lines.iter().enumerate() {
        let Some(line @ [b'{', ..]) = span::text(data, place) else { continue };
        let (mut parser, before) = (Jiter::new(line), reader.members.codes.len());
        reader.names_read = 0;
        let read = reader.object(&mut parser, line, span::start(place), None);
        if read.is_some() && parser.finish().is_ok() {
            reader.members.lines.push(index as u64);
        } else {
            reader.members.truncate(before);
        }
    }
    reader.members
}

impl Members {
    fn truncate(&mut self, count: usize) {
        for code in self.codes.drain(count..) {
            if let Some(members) = &mut self.names[code as usize].members {
                members.pop_if(|member| *member as usize >= count);
            }
        }
        self.objects.truncate(count);
        self.rests.truncate(count);
    }
}

impl<'a> Reader<'a> {
    fn object(
        &mut self,
        parser: &mut Jiter,
        line: &'a [u8],
        start: usize,
        outer: Option<u32>,
    ) -> Option<()> {
        let mut from = parser.current_index();
        let mut key = parser.next_object_bytes().ok()?.map(<[u8]>::len);
        while let Some(length) = key {
            // The parser lends the key only until its next call, so it is found again in the line.
            let first = from + line[from..].iter().position(|&byte| byte == b'"')? + 1;
            let code = self.code((outer, line.get(first..first + length)?));
            let kind = parser.peek().ok()?;
            if kind == Peek::Object && self.members.names[code as usize].opened {
                self.object(parser, line, start, Some(code))?;
            } else {
                if kind == Peek::String {
                    parser.known_bytes().ok()?;
                } else {
                    parser.known_skip(kind).ok()?;
                }
                let all = &mut self.members;
                if let Some(named) = &mut all.names[code as usize].members
                    && kind != Peek::Null
                {
                    named.push(all.codes.len() as u32);
                }
                all.objects.push(all.lines.len() as u32);
                all.codes.push(code);
                all.rests
                    .push(span::span(start + first + length + 1, start + parser.current_index()));
            }
            from = parser.current_index();
            key = parser.next_key_bytes().ok()?.map(<[u8]>::len);
        }
        Some(())
    }

    fn code(&mut self, path: Path<'a>) -> u32 {
        self.names_read += 1;
        if let Some(&(expected, code)) = self.expected.get(self.names_read - 1)
            && expected == path
        {
            return code;
        }
        let names = &mut self.members.names;
        let code = *self.codes.entry(path).or_insert_with(|| {
            let outer = path.0.map(|outer| format!("{}.", names[outer as usize].text));
            let text = outer.unwrap_or_default() + &String::from_utf8_lossy(path.1);
            let lower = text.to_lowercase();
            let members = self.keys.wanted.contains(&lower).then(Vec::new);
            names.push(Name { text, members, opened: self.keys.opened.contains(&lower) });
            (names.len() - 1) as u32
        });
        self.expected.truncate(self.names_read - 1);
        self.expected.push((path, code));
        code
    }
}

/// The values in what follows some names, without their quotes. None if one needs decoding.
pub fn plain_values(data: &[u8], rests: &[Span]) -> Option<Vec<Span>> {
    let value = |(place, rest): (Span, Option<&[u8]>)| {
        let Some(rest) = rest else { return Some(MISSING) };
        let before = rest.iter().position(|byte| !b": \t\r".contains(byte))?;
        let (start, end) = (span::start(place) + before, span::start(place) + rest.len());
        match &rest[before..] {
            [b'"', text @ .., b'"'] if memchr::memchr(b'\\', text).is_none() => {
                Some(span::span(start + 1, end - 1))
            }
            [b'"' | b'[' | b'{', ..] => None,
            _ => Some(span::span(start, end)),
        }
    };
    span::texts(data, rests).map(value).collect()
}

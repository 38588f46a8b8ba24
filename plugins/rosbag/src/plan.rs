//! Compiling a definition into steps, with a distinct column name for each field.

use fieldlake_sdk::Packed;

use crate::container::{MAX_RECORD, Schema};
use crate::definition::{Count, Definition, Member, full_name};
use crate::field::{Field, Kind};
use crate::names::{Names, snake};
use crate::steps::{Run, Step};

/// The most fields in a message, nested ones included. A few lines of text can describe billions.
const MAX_FIELDS: usize = 8192;
/// The most levels of messages within messages.
const MAX_DEPTH: usize = 64;
/// The most levels of lists that the host takes.
const MAX_LISTS: usize = 8;

/// A plan, or why there can be none.
type Outcome<T> = Result<T, String>;

/// `taken` are the table's own columns. If `dated`, the header's stamp is also given as a date.
pub fn compile(schema: &Schema, cdr: bool, dated: bool, taken: &[&str]) -> Outcome<Vec<Step>> {
    let text = String::from_utf8_lossy(&schema.definition);
    let definition = Definition::new(&schema.name, &text);
    let mut compiler = Compiler {
        definition,
        cdr,
        dated,
        taken,
        names: Names::default(),
        within: Vec::new(),
        fields: 0,
    };
    let mut steps = Vec::new();
    compiler.message(full_name(&schema.name), "", 0, &mut steps)?;
    Ok(steps)
}

struct Compiler<'a> {
    definition: Definition<'a>,
    cdr: bool,
    dated: bool,
    taken: &'a [&'a str],
    names: Names,
    /// The types being compiled, outermost first.
    within: Vec<String>,
    fields: usize,
}

impl Compiler<'_> {
    fn message(
        &mut self,
        kind: String,
        path: &str,
        lists: usize,
        steps: &mut Vec<Step>,
    ) -> Outcome<()> {
        if self.within.contains(&kind) {
            return Err(format!("its type {kind:.80} contains itself"));
        }
        if self.within.len() == MAX_DEPTH {
            return Err(format!("its types nest more than {MAX_DEPTH} deep"));
        }
        let members = self.definition.members(&kind)?;
        if members.is_empty() && self.cdr {
            self.place(steps, 1, 1)?;
        }
        self.within.push(kind);
        for member in members {
            self.fields += 1;
            if self.fields > MAX_FIELDS {
                return Err(format!("its messages have more than {MAX_FIELDS} fields"));
            }
            self.member(&member, &snake(&format!("{path} {}", member.name)), lists, steps)?;
        }
        self.within.pop();
        Ok(())
    }

    fn member(
        &mut self,
        member: &Member,
        path: &str,
        lists: usize,
        steps: &mut Vec<Step>,
    ) -> Outcome<()> {
        let kind = self.primitive(member.kind);
        let count = match member.count {
            Count::One => return self.item(member.kind, path, lists, steps),
            Count::Fixed(0) => return Ok(()),
            Count::Fixed(count) => Some(count),
            Count::Variable => None,
        };
        if lists == MAX_LISTS && kind != Some(Kind::U8) {
            return Err(format!("its arrays nest more than {MAX_LISTS} deep"));
        }
        match (kind, count) {
            (Some(kind), Some(_)) => return self.field(kind, count, path, lists, steps),
            (Some(Kind::U8), None) => {
                steps.push(Step::Bytes { name: self.name(path), items: Packed::default() });
                return Ok(());
            }
            _ => {}
        }
        let mut body = Vec::new();
        self.item(member.kind, path, lists + 1, &mut body)?;
        let blank = match &body[..] {
            [] => Some(0),
            [Step::Run(run)] if run.fields.is_empty() => Some(run.size),
            _ => None,
        };
        match (blank, count) {
            (None, _) => steps.push(Step::List { count, ends: Vec::new(), body }),
            (Some(0), Some(_)) => {}
            (Some(size), Some(count)) => {
                self.place(steps, 1, size.saturating_mul(count))?;
            }
            (Some(size), None) => {
                let name = self.name(&format!("{path}_count"));
                steps.push(Step::Tally { name, size, counts: Vec::new() });
            }
        }
        Ok(())
    }

    fn item(&mut self, kind: &str, path: &str, lists: usize, steps: &mut Vec<Step>) -> Outcome<()> {
        match (kind, self.primitive(kind)) {
            (_, Some(kind)) => self.field(kind, None, path, lists, steps),
            ("string", _) => {
                steps.push(Step::Text { name: self.name(path), items: Packed::default() });
                Ok(())
            }
            ("wstring", _) => {
                Err("it has a wstring, whose bytes differ between middlewares".into())
            }
            _ => {
                let user = self.within.last().map_or("", String::as_str);
                self.message(self.definition.resolve(kind, user), path, lists, steps)
            }
        }
    }

    fn primitive(&self, kind: &str) -> Option<Kind> {
        Some(match &*full_name(kind) {
            "bool" => Kind::Bool,
            "byte" if self.cdr => Kind::U8,
            "int8" | "byte" => Kind::I8,
            "uint8" | "char" => Kind::U8,
            "int16" => Kind::I16,
            "uint16" => Kind::U16,
            "int32" => Kind::I32,
            "uint32" => Kind::U32,
            "int64" => Kind::I64,
            "uint64" => Kind::U64,
            "float32" => Kind::F32,
            "float64" => Kind::F64,
            "time" if !self.cdr => Kind::Time1,
            "duration" if !self.cdr => Kind::Duration1,
            "time" | "duration" | "builtin_interfaces/Time" | "builtin_interfaces/Duration" => {
                Kind::Time2
            }
            _ => return None,
        })
    }

    fn field(
        &mut self,
        kind: Kind,
        count: Option<usize>,
        path: &str,
        lists: usize,
        steps: &mut Vec<Step>,
    ) -> Outcome<()> {
        let single = lists == 0 && count.is_none();
        let stamp = single && kind.is_time() && path == "header_stamp";
        let axis = stamp || (single && path == "header_seq");
        let name = self.name(&if kind.is_time() { format!("{path}_ns") } else { path.into() });
        let instant = (stamp && self.dated).then(|| self.name(path));
        let length = kind.size().saturating_mul(count.unwrap_or(1));
        let (run, offset) = self.place(steps, kind.word(), length)?;
        run.fields.push(Field { name, instant, axis, kind, offset, count });
        Ok(())
    }

    /// Makes room in the last run, or in a new one if the padding would depend on the message.
    fn place<'s>(
        &self,
        steps: &'s mut Vec<Step>,
        word: usize,
        length: usize,
    ) -> Outcome<(&'s mut Run, usize)> {
        let align = if self.cdr { word } else { 1 };
        if !matches!(steps.last(), Some(Step::Run(run)) if run.align >= align) {
            steps.push(Step::Run(Run { align, size: 0, fields: Vec::new(), held: Vec::new() }));
        }
        let Some(Step::Run(run)) = steps.last_mut() else { unreachable!("a run was just added") };
        let offset = run.size.next_multiple_of(align);
        run.size = offset.saturating_add(length);
        if run.size > MAX_RECORD {
            return Err(format!("its fixed arrays take more than {} MiB", MAX_RECORD >> 20));
        }
        Ok((run, offset))
    }

    fn name(&mut self, path: &str) -> String {
        let prefix = if self.taken.contains(&path) { "message_" } else { "" };
        self.names.claim(&format!("{prefix}{path}"))
    }
}

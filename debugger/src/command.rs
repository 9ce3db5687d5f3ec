//! Reading a command.

use crate::{Result, expression::Expression};

pub const HELP: &str = "\
run                     start the launch again
continue, c             go on to a breakpoint, a watchpoint, a finding or the end
step, s                 go to this work-item's next line, into any call
next, n                 the same, over calls
finish                  go on until this call has returned
back [N]                go to this work-item's previous line, or back N lines
reverse-continue, rc    go back to the last breakpoint, or the last store to a watchpoint
item ID                 choose a work-item by its global id, as 5 or 5,3; `item all` undoes that
break [FILE:]LINE [item ID] [if CONDITION]
watch EXPRESSION        stop after each store to it
delete [N]              remove one breakpoint or watchpoint, or all
info                    list the breakpoints and watchpoints
print EXPRESSION, p     show a value, such as s.v.x, *p or out[4..8]; `print/x` is in hexadecimal
locals                  show every variable in scope
backtrace, bt           show the calls under way
frame N                 look at the variables of another of those calls
list [LINE], l          show the source
quit, q";

pub enum Command {
    Run,
    Continue,
    Step,
    Next,
    Finish,
    Back(usize),
    ReverseContinue,
    /// None for all.
    Item(Option<Vec<u64>>),
    Break {
        file: Option<String>,
        line: u32,
        item: Option<Vec<u64>>,
        condition: Option<Expression>,
    },
    Watch(Expression),
    Delete(Option<usize>),
    Info,
    Print {
        expression: Expression,
        is_hex: bool,
    },
    Locals,
    Backtrace,
    Frame(usize),
    List(Option<u32>),
    Help,
    Quit,
}

impl Command {
    /// None for an empty line or a comment.
    pub fn parse(line: &str) -> Result<Option<Command>> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let rest = rest.trim();
        let alone = |command| match rest {
            "" => Ok(command),
            _ => Err(format!("`{word}` takes nothing after it")),
        };
        let optional = |what| Some(rest).filter(|rest| !rest.is_empty()).map(|it| number(it, what));
        Ok(Some(match word {
            _ if word.is_empty() || word.starts_with('#') => return Ok(None),
            "run" | "r" => alone(Command::Run)?,
            "continue" | "c" => alone(Command::Continue)?,
            "step" | "s" => alone(Command::Step)?,
            "next" | "n" => alone(Command::Next)?,
            "finish" => alone(Command::Finish)?,
            "back" => {
                Command::Back(optional("a count of lines").transpose()?.unwrap_or(1).max(1) as usize)
            }
            "reverse-continue" | "rc" => alone(Command::ReverseContinue)?,
            "item" if rest == "all" => Command::Item(None),
            "item" => Command::Item(Some(id(rest)?)),
            "break" | "b" => breakpoint(rest)?,
            "watch" => Command::Watch(Expression::parse(rest)?),
            "delete" | "d" => Command::Delete(
                optional("a number that `info` lists").transpose()?.map(|n| n as usize),
            ),
            "info" => alone(Command::Info)?,
            "print" | "p" | "print/x" | "p/x" => Command::Print {
                expression: Expression::parse(rest)?,
                is_hex: word.ends_with("/x"),
            },
            "locals" => alone(Command::Locals)?,
            "backtrace" | "bt" => alone(Command::Backtrace)?,
            "frame" => Command::Frame(number(rest, "a number that `backtrace` lists")? as usize),
            "list" | "l" => Command::List(optional("a line").transpose()?),
            "help" => Command::Help,
            "quit" | "q" => Command::Quit,
            _ => return Err(format!("`{word}` is no command; `help` lists them")),
        }))
    }
}

fn number(text: &str, what: &str) -> Result<u32> {
    text.trim().parse().map_err(|_| format!("expected {what}, not `{text}`"))
}

fn id(text: &str) -> Result<Vec<u64>> {
    let parts = text.split([',', ' ', '[', ']', '(', ')']).filter(|part| !part.is_empty());
    let id: Option<Vec<u64>> = parts.map(|part| part.parse().ok()).collect();
    let id = id.filter(|id| (1..=3).contains(&id.len()));
    id.ok_or_else(|| format!("expected a global id, such as 5 or 5,3, not `{text}`"))
}

fn breakpoint(text: &str) -> Result<Command> {
    let (text, condition) =
        text.split_once(" if").map_or((text, None), |(own, rest)| (own, Some(rest)));
    let (text, item) =
        text.split_once(" item ").map_or((text, None), |(own, rest)| (own, Some(rest)));
    let (file, line) =
        text.rsplit_once(':').map_or((None, text), |(file, line)| (Some(file), line));
    Ok(Command::Break {
        file: file.map(str::to_owned),
        line: number(line, "a line")?,
        item: item.map(id).transpose()?,
        condition: condition.map(Expression::parse).transpose()?,
    })
}

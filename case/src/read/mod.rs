//! Reading a case file.

mod arg;
mod constant;
mod image;
mod pointer;
mod step;
mod table;
mod variable;

use std::path::Path;

use refkern_ir::SUB_GROUP_SIZES;
pub(crate) use refkern_runtime::read_text;
use toml::de::DeTable;

use self::table::{Item, Table, hint};
use crate::{
    Case, Error, Order, Result, Sizes, Source,
    error::{Lines, Text},
};

const KEYS: [&str; 14] = [
    "about",
    "file",
    "source",
    "kernel",
    "options",
    "global",
    "local",
    "offset",
    "sub_group_size",
    "queues",
    "arg",
    "constant",
    "variable",
    "step",
];

/// How much of the text at a syntax error its message quotes.
const QUOTED_CHARS: usize = 24;

impl Case {
    /// Reads a case file, and the headers of the `.npy` files that it names.
    pub fn read(path: impl AsRef<Path>) -> Result<Case> {
        let path = path.as_ref();
        Case::parse(path, &read_text(path).map_err(|cause| Error::in_file(path, cause))?)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(path: impl AsRef<Path>, text: &str) -> Result<Case> {
        let file = Text::new(path.as_ref(), text);
        let entries = DeTable::parse(text).map_err(|error| {
            let rest = error.span().and_then(|span| text.get(span.start..)?.lines().next());
            let near: String = rest.unwrap_or_default().chars().take(QUOTED_CHARS).collect();
            let at = if near.is_empty() { near } else { format!(" at {near:?}") };
            file.error(error.span(), format_args!("not valid TOML{at}: {}", error.message()))
        })?;
        let top = Table::top(&file, entries.get_ref());
        top.allow_only(&KEYS, |key| format!("unknown key `{key}`; {}", hint(key, &KEYS)))?;

        let source = match top.one_of(&["file", "source"])? {
            Some(item) if item.key == "file" => Source::File(item.text()?.into()),
            Some(item) => Source::Inline(item.text()?),
            None => return Err(top.error("`file` or `source` is missing")),
        };
        let Sizes { global, local, offset } = read_sizes(&top)?;
        let mut case = Case { local, offset, ..Case::new(path.as_ref(), source, global) };
        case.about = top.optional("about", Item::text)?;
        case.kernel = top.optional("kernel", Item::text)?;
        case.options = top.optional("options", Item::text)?.unwrap_or_default();
        case.sub_group_size = top.optional("sub_group_size", sub_group_size)?;
        if let Some(queues) = top.get("queues") {
            case.queues =
                queues.list()?.map(|queue| queue.named(&Order::NAMES)).collect::<Result<_>>()?;
        }

        let (args, steps) = (tables(&top, "arg", "argument")?, tables(&top, "step", "step")?);
        case.args = arg::read_all(&case, &args, &KEYS)?;
        let constants = tables(&top, "constant", "constant")?;
        case.constants = constants.iter().map(constant::read).collect::<Result<_>>()?;
        let variables = tables(&top, "variable", "variable")?;
        case.variables =
            variables.iter().map(|table| variable::read(&case, table)).collect::<Result<_>>()?;
        case.steps = steps.iter().map(|table| step::read(&case, table)).collect::<Result<_>>()?;

        case.lines = Lines {
            keys: KEYS
                .iter()
                .filter_map(|&key| Some((key, file.line(&top.get(key)?.span))))
                .collect(),
            args: args.iter().map(|table| file.line(&table.span)).collect(),
            constants: constants.iter().map(|table| file.line(&table.span)).collect(),
            variables: variables.iter().map(|table| file.line(&table.span)).collect(),
            steps: steps.iter().map(|table| file.line(&table.span)).collect(),
        };
        case.check_steps(false)?;
        case.check_inner_pointers()?;
        Ok(case)
    }
}

fn tables<'a>(top: &Table<'a>, key: &'a str, noun: &'static str) -> Result<Vec<Table<'a>>> {
    match top.get(key) {
        Some(item) if item.value.is_table() => {
            Err(item.error(format_args!("is written `[[{key}]]`")))
        }
        Some(item) => item.list()?.enumerate().map(|(at, item)| item.table((noun, at))).collect(),
        None => Ok(Vec::new()),
    }
}

fn sub_group_size(item: &Item<'_>) -> Result<u32> {
    let given = item.count()?;
    let size = SUB_GROUP_SIZES.into_iter().find(|&size| u64::from(size) == given);
    size.ok_or_else(|| item.error(format_args!("takes a power of two from 1 to 64, not {given}")))
}

fn read_sizes(table: &Table<'_>) -> Result<Sizes> {
    let global = sizes(&table.require("global")?, None)?;
    let dimensions = Some(global.len());
    let offset = table.optional("offset", |item| sizes(item, dimensions))?;
    let local = match table.get("local") {
        None => None,
        Some(item) if item.named(&[((), "auto")]).is_ok() => None,
        Some(item) if item.value.is_array() => Some(sizes(&item, dimensions)?),
        Some(item) => return Err(item.error("takes a list of sizes, or \"auto\"")),
    };
    Ok(Sizes { global, local, offset })
}

fn sizes(item: &Item<'_>, dimensions: Option<usize>) -> Result<Vec<u64>> {
    let sizes = item.list()?.map(|size| size.count()).collect::<Result<Vec<_>>>()?;
    match (sizes.len(), dimensions) {
        (1..=3, None) => Ok(sizes),
        (given, None) => Err(item.error(format_args!("takes one to three sizes, not {given}"))),
        (given, Some(wanted)) if given == wanted => Ok(sizes),
        (given, Some(wanted)) => {
            Err(item
                .error(format_args!("takes as many numbers as `global`, {wanted}, not {given}")))
        }
    }
}

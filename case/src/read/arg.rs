//! Reading the `[[arg]]` tables.

use std::path::PathBuf;

use refkern_ir::Scalar;

use super::{
    image,
    pointer::{read_access, unwritten},
    table::{Item, Table, hint},
};
use crate::{
    Arg, Buffer, Case, Contents, Elements, Number, Result, Tolerance,
    element::{integer_range, scalar_named, type_name, type_names},
    model::MEMORY_NAMES,
    npy::Array,
};

const KEYS: [&str; 27] = [
    "type",
    "len",
    "fill",
    "iota",
    "random",
    "data",
    "file",
    "alias",
    "offset",
    "expect",
    "rtol",
    "atol",
    "ulp",
    "memory",
    "value",
    "local_bytes",
    "null",
    "start",
    "bounds",
    "read_only",
    "unwritten",
    "inside",
    "image",
    "format",
    "size",
    "pitch_bytes",
    "sampler",
];

const TOLERANCES: [&str; 3] = ["rtol", "atol", "ulp"];

/// Reads every argument of `case`. `top_keys` are the keys of the file's top level.
pub(super) fn read_all(case: &Case, tables: &[Table<'_>], top_keys: &[&str]) -> Result<Vec<Arg>> {
    for table in tables {
        table.allow_only(&KEYS, |key| {
            if top_keys.contains(&key) {
                return format!("`{key}` belongs above the first `[[arg]]`");
            }
            format!("unknown key `{key}`; {}", hint(key, &KEYS))
        })?;
    }
    // Aliases come second, since one may point into a later argument.
    let owners = tables.iter().map(|table| match table.get("alias") {
        Some(_) => Ok(None),
        None => owner(case, table).map(Some),
    });
    let owners = owners.collect::<Result<Vec<_>>>()?;
    let aliases =
        tables.iter().map(|table| table.optional("alias", |to| alias(case, table, to, &owners)));
    let aliases = aliases.collect::<Result<Vec<_>>>()?;
    Ok(owners.into_iter().zip(aliases).filter_map(|(owner, alias)| owner.or(alias)).collect())
}

fn allow_beside(table: &Table<'_>, keys: &[&str]) -> Result<()> {
    table.allow_only(keys, |key| format!("`{key}` cannot go with `{}`", keys[0]))
}

fn owner(case: &Case, table: &Table<'_>) -> Result<Arg> {
    if let Some(bytes) = table.get("local_bytes") {
        allow_beside(table, &["local_bytes"])?;
        return Ok(Arg::Local(bytes.count()?));
    }
    if table.optional("null", Item::switch)? == Some(true) {
        allow_beside(table, &["null", "type"])?;
        table.optional("type", scalar)?;
        return Ok(Arg::Null);
    }
    if let Some(sampler) = table.get("sampler") {
        allow_beside(table, &["sampler"])?;
        return Ok(Arg::Sampler(image::sampler(&sampler)?));
    }
    let layout = image::layout(table)?;
    let scalar = match layout {
        Some(layout) if table.get("type").is_none() => layout.format.ty.scalar(),
        _ => scalar(&table.require("type")?)?,
    };
    if let Some(value) = table.get("value") {
        allow_beside(table, &["value", "type"])?;
        let elements = match value.value.is_array() {
            true => value.elements(scalar)?,
            false => vec![value.element(scalar)?],
        };
        return Ok(Arg::Value(scalar, elements));
    }
    if let Some(offset) = table.get("offset") {
        return Err(offset.error(
            "needs `alias`; a global offset belongs above the first `[[arg]]`, and `start` moves \
             the pointer within this buffer",
        ));
    }

    let mut len = table.optional("len", Item::count)?;
    if let (None, Some(layout)) = (len, layout) {
        let before = table.optional("start", Item::count)?.unwrap_or(0);
        len = Some(layout.bytes().div_ceil(scalar.size().into()).saturating_add(before));
    }
    let contents = contents(case, table, scalar, &mut len)?;
    let len =
        len.ok_or_else(|| table.error("`len` is missing (or `value`, if it is no buffer)"))?;
    let mut buffer = Buffer::new(scalar, len, contents);
    if let Some(memory) = table.get("memory") {
        buffer.memory = memory.named(&MEMORY_NAMES)?;
    }
    let start = table.optional("start", |item| match item.count()? {
        start if start <= len => Ok(start),
        _ => Err(item.error(format_args!("lies past the buffer's {len} elements"))),
    })?;
    let start = start.unwrap_or(0);
    (buffer.start, buffer.image) = (start, layout);
    read_access(table, &mut buffer, start, len)?;
    image::check_room(table, &buffer)?;
    buffer.unwritten = table.optional("unwritten", |item| unwritten(case, item, &buffer))?;
    with_expect(case, table, buffer)
}

/// Settles `len`, if it is not known yet and the elements are given.
pub(super) fn contents(
    case: &Case,
    table: &Table<'_>,
    scalar: Scalar,
    len: &mut Option<u64>,
) -> Result<Contents> {
    let Some(item) = table.one_of(&["fill", "iota", "random", "data", "file"])? else {
        return Ok(Contents::Unwritten);
    };
    Ok(match item.key {
        "fill" => Contents::Fill(item.element(scalar)?),
        "iota" if item.switch()? => Contents::Iota,
        "iota" => Contents::Unwritten,
        "random" => random(&item, scalar)?,
        "file" => Contents::Elements(file(case, &item, scalar, len)?),
        _ => Contents::Elements(list(&item, scalar, len)?),
    })
}

/// Likewise.
pub(super) fn expect(
    case: &Case,
    table: &Table<'_>,
    scalar: Scalar,
    len: &mut Option<u64>,
) -> Result<Option<Elements>> {
    let Some(item) = table.get("expect") else { return Ok(None) };
    match item.value.is_str() {
        true => file(case, &item, scalar, len).map(Some),
        false => list(&item, scalar, len).map(Some),
    }
}

fn alias(case: &Case, table: &Table<'_>, to: &Item<'_>, owners: &[Option<Arg>]) -> Result<Arg> {
    let keys = ["alias", "offset", "type", "len", "expect", "bounds", "read_only", "inside"];
    allow_beside(table, &[&keys[..], &TOLERANCES, &image::KEYS].concat())?;
    let target = to.count()? as usize;
    let whole = match owners.get(target) {
        Some(Some(Arg::Buffer(whole))) => whole,
        Some(Some(_)) => {
            return Err(to.error(format_args!("names argument {target}, which is no buffer")));
        }
        Some(None) => {
            return Err(to.error(format_args!("names argument {target}, itself an alias")));
        }
        None => {
            let last = owners.len() - 1;
            return Err(to.error(format_args!("names argument {target}, but the last is {last}")));
        }
    };
    let scalar = table.optional("type", scalar)?.unwrap_or(whole.scalar);
    let room = whole.bytes() / u64::from(scalar.size());
    let at_most = |item: &Item<'_>, most: u64| match item.count()? {
        count if count <= most => Ok(count),
        _ => Err(item.error(format_args!("runs past the {room} elements of argument {target}"))),
    };
    let offset = table.optional("offset", |item| at_most(item, room))?.unwrap_or(0);
    let len = table.optional("len", |item| at_most(item, room - offset))?.unwrap_or(room - offset);
    let mut buffer = Buffer::new(scalar, len, Contents::Alias { target, offset });
    buffer.image = image::layout(table)?;
    read_access(table, &mut buffer, offset, room)?;
    image::check_room(table, &buffer)?;
    with_expect(case, table, buffer)
}

fn with_expect(case: &Case, table: &Table<'_>, mut buffer: Buffer) -> Result<Arg> {
    buffer.expect = expect(case, table, buffer.scalar, &mut Some(buffer.len))?;
    buffer.tolerance = tolerance(table)?;
    Ok(Arg::Buffer(buffer))
}

pub(super) fn tolerance(table: &Table<'_>) -> Result<Tolerance> {
    if let (None, Some(item)) =
        (table.get("expect"), TOLERANCES.iter().find_map(|key| table.get(key)))
    {
        return Err(item.error("needs `expect`"));
    }
    let size = |item: &Item<'_>| match item.number()?.to_f64() {
        size if size.is_finite() && size >= 0.0 => Ok(size),
        size => Err(item.error(format_args!("must be finite and at least 0, not {size}"))),
    };
    Ok(Tolerance {
        rtol: table.optional("rtol", size)?,
        atol: table.optional("atol", size)?,
        // Two numbers of one type are a whole count of steps apart.
        ulp: table.optional("ulp", size)?.map(|steps| steps as u64),
    })
}

pub(super) fn scalar(item: &Item<'_>) -> Result<Scalar> {
    let name = item.text()?;
    scalar_named(&name).ok_or_else(|| {
        let component = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let hint = match (scalar_named(component), &name[component.len()..]) {
            (Some(_), "2" | "3" | "4" | "8" | "16") => {
                format!("give a vector's components as \"{component}\"")
            }
            _ => hint(&name, &type_names().collect::<Vec<_>>()),
        };
        item.error(format_args!("{name:?} is unknown; {hint}"))
    })
}

fn random(item: &Item<'_>, scalar: Scalar) -> Result<Contents> {
    let bounds = item.list()?.map(|bound| bound.number()).collect::<Result<Vec<_>>>()?;
    let [low, high] = bounds[..] else {
        return Err(item.error("takes two numbers, [low, high]"));
    };
    let width = high.to_f64() - low.to_f64();
    if !width.is_finite() || width < 0.0 {
        return Err(
            item.error(format_args!("takes a finite range from low to high, not [{low}, {high}]"))
        );
    }
    // An integer never reaches the upper bound, which may therefore lie just past its type.
    let is_end = |bound: Number| {
        let end = integer_range(scalar).end;
        !scalar.is_float() && [Number::Integer(end), Number::Float(end as f64)].contains(&bound)
    };
    if low.to_bits(scalar).is_none() || high.to_bits(scalar).is_none() && !is_end(high) {
        return Err(item.error(format_args!("[{low}, {high}] does not fit {}", type_name(scalar))));
    }
    Ok(Contents::Random(low, high))
}

fn list(item: &Item<'_>, scalar: Scalar, len: &mut Option<u64>) -> Result<Elements> {
    let elements = item.elements(scalar)?;
    agree(item, elements.len() as u64, len)?;
    Ok(Elements::List(elements))
}

fn file(case: &Case, item: &Item<'_>, scalar: Scalar, len: &mut Option<u64>) -> Result<Elements> {
    let path = PathBuf::from(item.text()?);
    let held = Array::open(&case.resolve(&path)).and_then(|array| array.len_of(scalar));
    agree(item, held.map_err(|cause| item.error(format_args!("names {cause}")))?, len)?;
    Ok(Elements::File(path))
}

/// Checks that `item`'s `held` elements are the buffer's `len`, or makes them so if it has none.
fn agree(item: &Item<'_>, held: u64, len: &mut Option<u64>) -> Result<()> {
    match *len.get_or_insert(held) {
        len if len == held => Ok(()),
        len => Err(item.error(format_args!("has {held} elements, but the buffer has {len}"))),
    }
}

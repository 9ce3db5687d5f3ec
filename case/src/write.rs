//! Writing a case file.

use std::{fmt, path::Path};

use refkern_ir::{ImageLayout, Sampler, Scalar, is_stand_in};

use crate::{
    Action, Arg, Buffer, Case, Contents, Elements, Number, Order, Rows, Source, SpecConstant, Step,
    Variable, element::type_name, model::MEMORY_NAMES,
};

/// How many elements of a long list share a line.
const ELEMENTS_A_LINE: usize = 8;

fn quoted(text: &str) -> String {
    if !text.contains(is_stand_in) {
        return toml::Value::from(text).to_string();
    }
    // Unless it is escaped, the stand-in for a byte would be read back as its own four bytes.
    let mut quoted = String::from("\"\"\"\n");
    for letter in text.chars() {
        match letter {
            '"' | '\\' => quoted.extend(['\\', letter]),
            '\n' | '\t' => quoted.push(letter),
            _ if letter.is_control() || is_stand_in(letter) => {
                quoted += &format!("\\U{:08X}", u32::from(letter));
            }
            _ => quoted.push(letter),
        }
    }
    quoted + "\"\"\""
}

fn quoted_path(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

fn list(scalar: Scalar, elements: &[u64]) -> String {
    let row = |row: &[u64]| {
        let numbers = row.iter().map(|&bits| Number::from_bits(scalar, bits).to_string());
        numbers.collect::<Vec<_>>().join(", ")
    };
    if elements.len() <= 2 * ELEMENTS_A_LINE {
        return format!("[{}]", row(elements));
    }
    let rows: Vec<_> = elements.chunks(ELEMENTS_A_LINE).map(row).collect();
    format!("[\n  {},\n]", rows.join(",\n  "))
}

fn write_image(f: &mut fmt::Formatter<'_>, layout: ImageLayout) -> fmt::Result {
    let ImageLayout { kind, format, size, pitches, .. } = layout;
    let (size, pitches) = (&size[..kind.axes()], &pitches[..kind.axes() - 1]);
    writeln!(f, "image = \"{}\"\nformat = \"{format}\"\nsize = {size:?}", kind.name())?;
    match ImageLayout::new(kind, format, size) {
        Ok(packed) if packed.pitches.starts_with(pitches) => Ok(()),
        _ => writeln!(f, "pitch_bytes = {pitches:?}"),
    }
}

fn write_buffer(f: &mut fmt::Formatter<'_>, buffer: &Buffer) -> fmt::Result {
    let scalar = buffer.scalar;
    buffer.image.map_or(Ok(()), |layout| write_image(f, layout))?;
    writeln!(f, "type = \"{}\"\nlen = {}", type_name(scalar), buffer.len)?;
    if buffer.memory != MEMORY_NAMES[0].0 && !buffer.is_alias() {
        writeln!(f, "memory = {:?}", name_of(buffer.memory, &MEMORY_NAMES))?;
    }
    match &buffer.contents {
        Contents::Unwritten => Ok(()),
        Contents::Fill(bits) => writeln!(f, "fill = {}", Number::from_bits(scalar, *bits)),
        Contents::Iota => writeln!(f, "iota = true"),
        Contents::Random(low, high) => writeln!(f, "random = [{low}, {high}]"),
        Contents::Elements(Elements::List(data)) => writeln!(f, "data = {}", list(scalar, data)),
        Contents::Elements(Elements::File(file)) => writeln!(f, "file = {}", quoted_path(file)),
        Contents::Alias { target, offset } => writeln!(f, "alias = {target}\noffset = {offset}"),
    }?;
    write_count(f, "start", buffer.start, 0)?;
    if let Some(bounds) = &buffer.bounds {
        writeln!(f, "bounds = [{}, {}]", bounds.start, bounds.end)?;
    }
    if buffer.read_only {
        writeln!(f, "read_only = true")?;
    }
    if let Some((position, byte)) = buffer.inside {
        writeln!(f, "inside = [{position}, {byte}]")?;
    }
    match &buffer.unwritten {
        None => Ok(()),
        Some(Elements::List(ends)) => writeln!(f, "unwritten = {:?}", ends.as_chunks::<2>().0),
        Some(Elements::File(file)) => writeln!(f, "unwritten = {}", quoted_path(file)),
    }?;
    match &buffer.expect {
        None => Ok(()),
        Some(Elements::List(data)) => writeln!(f, "expect = {}", list(scalar, data)),
        Some(Elements::File(file)) => writeln!(f, "expect = {}", quoted_path(file)),
    }?;
    let crate::Tolerance { rtol, atol, ulp } = buffer.tolerance;
    for (key, size) in [("rtol", rtol), ("atol", atol)] {
        size.map_or(Ok(()), |size| writeln!(f, "{key} = {size:?}"))?;
    }
    ulp.map_or(Ok(()), |steps| writeln!(f, "ulp = {}", steps.min(i64::MAX as u64)))
}

fn name_of<T: PartialEq>(value: T, names: &[(T, &'static str)]) -> &'static str {
    names.iter().find(|row| row.0 == value).map_or("", |row| row.1)
}

fn write_sizes(
    f: &mut fmt::Formatter<'_>,
    global: &[u64],
    local: &Option<Vec<u64>>,
    offset: &Option<Vec<u64>>,
) -> fmt::Result {
    writeln!(f, "global = {global:?}")?;
    for (key, sizes) in [("local", local), ("offset", offset)] {
        sizes.as_ref().map_or(Ok(()), |sizes| writeln!(f, "{key} = {sizes:?}"))?;
    }
    Ok(())
}

/// Writes a number, unless it is its key's default.
fn write_count(f: &mut fmt::Formatter<'_>, key: &str, count: u64, default: u64) -> fmt::Result {
    if count == default { Ok(()) } else { writeln!(f, "{key} = {count}") }
}

fn write_rows(f: &mut fmt::Formatter<'_>, side: &str, rows: Rows, width: u64) -> fmt::Result {
    writeln!(f, "{side} = {}", rows.buffer)?;
    write_count(f, &format!("{side}_offset"), rows.offset, 0)?;
    write_count(f, &format!("{side}_pitch"), rows.pitch, width)
}

fn write_step(f: &mut fmt::Formatter<'_>, case: &Case, step: &Step) -> fmt::Result {
    writeln!(f, "\n[[step]]")?;
    match step.action {
        Action::Launch { ref args, ref range } => {
            writeln!(f, "do = \"launch\"\nargs = {args:?}")?;
            range
                .iter()
                .try_for_each(|own| write_sizes(f, &own.global, &own.local, &own.offset))?;
        }
        Action::Copy { from, width, .. } => {
            writeln!(f, "do = \"copy\"")?;
            write_rows(f, "from", from, width)?;
        }
        Action::Fill { to, bits, .. } => {
            let scalar = match case.args.get(to.buffer) {
                Some(Arg::Buffer(buffer)) => buffer.scalar,
                _ => Scalar::U64,
            };
            writeln!(f, "do = \"fill\"\nvalue = {}", Number::from_bits(scalar, bits))?;
        }
    }
    if let Action::Copy { to, width, height, .. } | Action::Fill { to, width, height, .. } =
        step.action
    {
        write_rows(f, "to", to, width)?;
        writeln!(f, "width = {width}")?;
        write_count(f, "height", height, 1)?;
    }
    write_count(f, "queue", step.queue as u64, 0)?;
    if step.after.is_empty() { Ok(()) } else { writeln!(f, "after = {:?}", step.after) }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = Some(&self.options).filter(|options| !options.is_empty());
        let texts = [
            ("about", self.about.as_ref()),
            ("kernel", self.kernel.as_ref()),
            ("options", options),
        ];
        for (key, text) in texts {
            text.map_or(Ok(()), |text| writeln!(f, "{key} = {}", quoted(text)))?;
        }
        write_sizes(f, &self.global, &self.local, &self.offset)?;
        self.sub_group_size.map_or(Ok(()), |size| writeln!(f, "sub_group_size = {size}"))?;
        if self.queues != [Order::InOrder] {
            let names = self.queues.iter().map(|&order| name_of(order, &Order::NAMES));
            writeln!(f, "queues = {:?}", Vec::from_iter(names))?;
        }
        match &self.source {
            Source::File(file) => writeln!(f, "file = {}", quoted_path(file)),
            Source::Inline(source) => writeln!(f, "source = {}", quoted(source)),
        }?;
        for arg in &self.args {
            writeln!(f, "\n[[arg]]")?;
            match arg {
                Arg::Buffer(buffer) => write_buffer(f, buffer),
                Arg::Null => writeln!(f, "null = true"),
                Arg::Sampler(Sampler { normalized, addressing, filter }) => writeln!(
                    f,
                    "sampler = {{ normalized = {normalized}, addressing = {:?}, filter = {:?} }}",
                    addressing.name(),
                    filter.name()
                ),
                Arg::Local(bytes) => writeln!(f, "local_bytes = {bytes}"),
                Arg::Value(scalar, elements) => {
                    let value = match elements[..] {
                        [bits] => Number::from_bits(*scalar, bits).to_string(),
                        _ => list(*scalar, elements),
                    };
                    writeln!(f, "type = \"{}\"\nvalue = {value}", type_name(*scalar))
                }
            }?;
        }
        for &SpecConstant { id, scalar, bits } in &self.constants {
            let (ty, value) = (type_name(scalar), Number::from_bits(scalar, bits));
            writeln!(f, "\n[[constant]]\nid = {id}\ntype = \"{ty}\"\nvalue = {value}")?;
        }
        for Variable { name, occurrence, value } in &self.variables {
            writeln!(f, "\n[[variable]]\nname = {}", quoted(name))?;
            occurrence.map_or(Ok(()), |index| writeln!(f, "occurrence = {index}"))?;
            write_buffer(f, value)?;
        }
        self.steps.iter().try_for_each(|step| write_step(f, self, step))
    }
}

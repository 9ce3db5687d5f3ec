//! Writing a case file.

use std::{fmt, path::Path};

use refkern_ir::Scalar;

use crate::{Arg, Buffer, Case, Contents, Elements, Number, Source, element::type_name};

/// How many elements of a long list share a line.
const ELEMENTS_A_LINE: usize = 8;

fn quoted(text: &str) -> toml::Value {
    toml::Value::String(text.to_owned())
}

fn quoted_path(path: &Path) -> toml::Value {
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

fn write_buffer(f: &mut fmt::Formatter<'_>, buffer: &Buffer) -> fmt::Result {
    let scalar = buffer.scalar;
    writeln!(f, "type = \"{}\"\nlen = {}", type_name(scalar), buffer.len)?;
    match &buffer.contents {
        Contents::Unwritten => Ok(()),
        Contents::Fill(bits) => writeln!(f, "fill = {}", Number::from_bits(scalar, *bits)),
        Contents::Iota => writeln!(f, "iota = true"),
        Contents::Random(low, high) => writeln!(f, "random = [{low}, {high}]"),
        Contents::Elements(Elements::List(data)) => writeln!(f, "data = {}", list(scalar, data)),
        Contents::Elements(Elements::File(file)) => writeln!(f, "file = {}", quoted_path(file)),
        Contents::Alias { target, offset } => writeln!(f, "alias = {target}\noffset = {offset}"),
    }?;
    match &buffer.expect {
        None => Ok(()),
        Some(Elements::List(data)) => writeln!(f, "expect = {}", list(scalar, data)),
        Some(Elements::File(file)) => writeln!(f, "expect = {}", quoted_path(file)),
    }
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
        writeln!(f, "global = {:?}", self.global)?;
        for (key, sizes) in [("local", &self.local), ("offset", &self.offset)] {
            sizes.as_ref().map_or(Ok(()), |sizes| writeln!(f, "{key} = {sizes:?}"))?;
        }
        match &self.source {
            Source::File(file) => writeln!(f, "file = {}", quoted_path(file)),
            Source::Inline(source) => writeln!(f, "source = {}", quoted(source)),
        }?;
        for arg in &self.args {
            writeln!(f, "\n[[arg]]")?;
            match arg {
                Arg::Buffer(buffer) => write_buffer(f, buffer),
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
        Ok(())
    }
}

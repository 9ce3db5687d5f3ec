//! From a user's case to drafts that need no other file.

use refkern_case::{Arg, Buffer, Case, Contents, Elements, Number, Source, elements_of};
use refkern_frontend::{Settings, preprocess, split_options};
use refkern_gpu_backend::{EmitOptions, emit_source, emitted_name};
use refkern_ir::{Module, Scalar};
use refkern_runtime::{DeviceInfo, Kernel};

use super::{
    Result,
    draft::Draft,
    syntax::{Kind, Node, parse},
};

/// A longer random buffer stays a rule, although its contents then change with its position.
const LISTED_RANDOM: u64 = 1 << 12;
const PLACEHOLDER: &str = "#pragma refkern_directive ";

/// The forms of a case, from the one that reduces best to the one that is most like the original.
pub fn drafts(case: &Case, kernel: &Kernel, device: &DeviceInfo) -> Result<Vec<Draft>> {
    let mut plain = with_own_data(case, kernel)?;
    (plain.source, plain.kernel) = (Source::Inline(String::new()), Some(kernel.name().to_owned()));
    let mut settings = Settings::default();
    settings.restrict(&device.extensions, &device.features);
    let tree = |name: &str, text: &str, options: &str| {
        preprocess(name, text, options, &settings).ok().map(|tokens| parse(&tokens))
    };
    let draft = |unit: Option<Node>, options: &[&str]| {
        let mut case = plain.clone();
        case.options = without_options(&case.options, options);
        Some(Draft { unit: unit?, case })
    };

    let module = kernel.program().module();
    let Some(source) = kernel.program().source() else {
        let id = module.kernel(kernel.name());
        let emitted = [false, true].into_iter().filter_map(|pinned| {
            let mut options = EmitOptions::default();
            (options.pinned, options.kernel) = (pinned, id);
            (options.device, options.sub_group_size) = (Some(device.clone()), case.sub_group_size);
            let source = emit_source(module, &options).ok()?;
            let mut draft = draft(tree("", &source.text, &source.options), &["-D", "-U", "-I"])?;
            if !source.options.is_empty() {
                draft.case.options = source.options;
            }
            draft.case.kernel = Some(emitted_name(module, id?).ok()?);
            Some(draft)
        });
        return Ok(emitted.collect());
    };
    let lines = logical_lines(&with_includes(&source.text, module, &mut vec![&source.name]));
    let verbatim = lines.iter().map(|line| Node::leaf(Kind::Line, line)).collect::<Vec<_>>();
    let forms = [
        draft(tree(&source.name, &source.text, &source.options), &["-D", "-U", "-I"]),
        draft(with_directives(&lines, |text| tree("", text, "")), &["-I"]),
        draft(Some(Node::of(Kind::Unit, verbatim)), &["-I"]),
    ];
    Ok(forms.into_iter().flatten().collect())
}

fn without_options(options: &str, flags: &[&str]) -> String {
    let mut options = split_options(options);
    options.retain(|option| {
        !flags.iter().any(|flag| option.trim_start_matches('"').starts_with(flag))
    });
    options.join(" ")
}

/// The text with each header that was read in the place of its `#include`.
fn with_includes<'a>(text: &str, module: &'a Module, open: &mut Vec<&'a str>) -> String {
    let header = |line: &str| {
        let operand = line.trim().strip_prefix('#')?.trim().strip_prefix("include")?.trim();
        let name = operand.get(1..)?.split(['"', '>']).next()?;
        module.sources.files().find(|file| std::path::Path::new(file.name()).ends_with(name))
    };
    let mut whole = String::new();
    for line in text.lines() {
        match header(line) {
            Some(file) if open.contains(&file.name()) => {}
            Some(file) => {
                open.push(file.name());
                whole += &with_includes(file.text(), module, open);
                if !file.text().contains("#pragma once") {
                    open.pop();
                }
            }
            None => whole.extend([line, "\n"]),
        }
    }
    whole
}

fn logical_lines(text: &str) -> Vec<String> {
    let joined = text.replace("\\\n", "");
    joined.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
}

/// The tree of the code as it is written, with its directives kept and its macros not expanded.
fn with_directives(lines: &[String], tree: impl Fn(&str) -> Option<Node>) -> Option<Node> {
    let hidden = lines.iter().enumerate().map(|(index, line)| match line.trim().starts_with('#') {
        true => format!("{PLACEHOLDER}{index}\n"),
        false => format!("{line}\n"),
    });
    let mut unit = tree(&hidden.collect::<String>())?;
    unit.rewrite(&mut |node| {
        let index = node.text.strip_prefix(PLACEHOLDER).and_then(|index| index.parse().ok());
        if let Some(line) = index.and_then(|index: usize| lines.get(index)) {
            node.text = line.trim().into();
        }
    });
    Some(unit)
}

/// The case with its data in lists, and with nothing expected.
fn with_own_data(case: &Case, kernel: &Kernel) -> Result<Case> {
    let (loaded, mut own) = (case.load(kernel)?, case.clone());
    own.about = None;
    // The kernel's own program has these, and its parameters have the inner pointers.
    own.variables.clear();
    own.constants.clear();
    for (position, arg) in own.args.iter_mut().enumerate() {
        let Arg::Buffer(buffer) = arg else { continue };
        (buffer.expect, buffer.unwritten, buffer.inside) = (None, None, None);
        match buffer.contents {
            Contents::Random(..) if buffer.len > LISTED_RANDOM => {}
            Contents::Random(..) | Contents::Elements(_) => {
                set_list(buffer, elements_of(buffer.scalar, &loaded.read(position)?));
            }
            _ => {}
        }
    }
    Ok(own)
}

/// A case file cannot write a NaN's payload, so such floats become integers.
fn set_list(buffer: &mut Buffer, list: Vec<u64>) {
    let scalar = buffer.scalar;
    let is_lost = |&bits: &u64| Number::from_bits(scalar, bits).to_bits(scalar) != Some(bits);
    if scalar.is_float() && list.iter().any(is_lost) {
        buffer.scalar = Scalar::int(scalar.size(), false).unwrap_or(scalar);
    }
    buffer.contents = Contents::Elements(Elements::List(list));
}

//! Asking a device's compiler what a source asks it.

use std::fmt::Write;

use refkern_frontend::{Answers, Choice, Question, split_options};
use refkern_ir::decode_source;
use refkern_runtime::{Arg, Device, LaunchOptions, MemoryKind, Source};

/// These differ from one build to the next, so a probe's values are not the source's.
const UNREPEATABLE: [&str; 6] =
    ["__FILE__", "__BASE_FILE__", "__FILE_NAME__", "__DATE__", "__TIME__", "__TIMESTAMP__"];
const BYTES_AN_ANSWER: usize = 1024;
const END: &str = "end\0";

/// The answers of the device's compiler under the source's options; `None` if the probe fails.
pub(super) fn ask(
    device: &Device,
    source: &Source,
    questions: &[Question],
    launch: &LaunchOptions,
) -> Option<Answers> {
    let texts = questions.iter().map(|question| question.text.as_str());
    let texts: Vec<&str> = texts.filter(|text| !UNREPEATABLE.contains(text)).collect();
    if texts.is_empty() {
        return Some(Answers::new());
    }
    let room = (texts.len() + 1) * BYTES_AN_ANSWER;
    let output = run(device, source, &kernel_text(&texts, room), room, launch)?;
    parse(&texts, &decode_source(&output))
}

/// Those of `choices` that the device's compiler is seen to make as refkern does.
pub(super) fn shared_choices(
    device: &Device,
    source: &Source,
    choices: &[Choice],
    launch: &LaunchOptions,
) -> Vec<Choice> {
    let mut text = "__kernel void refkern_probe(__global char *refkern_out) {\n".to_owned();
    for (index, choice) in choices.iter().enumerate() {
        _ = writeln!(text, "  refkern_out[{index}] = {} ? 'y' : 'n';", choice.condition());
    }
    text.push_str("}\n");
    let output = run(device, source, &text, choices.len(), launch).unwrap_or_default();
    choices
        .iter()
        .zip(output)
        .filter(|&(_, answer)| answer == b'y')
        .map(|(&choice, _)| choice)
        .collect()
}

/// What a probe writes to its buffer of `room` bytes, when it is built with the source's options.
fn run(
    device: &Device,
    source: &Source,
    text: &str,
    room: usize,
    launch: &LaunchOptions,
) -> Option<Vec<u8>> {
    let mut options = split_options(&source.options);
    options.retain(|option| *option != "-Werror");
    let program = refkern_case::compile_for(device.info(), &source.name, text, &options.join(" "));
    let kernel = device.kernel(&program.ok()?, "refkern_probe").ok()?;

    let buffer = device.alloc::<u8>(MemoryKind::Shared, room).ok()?;
    let launched = device.queue().launch_with(&kernel, 1, &[Arg::from(&buffer)], launch).ok()?;
    if !launched.wait().ok()?.findings.is_empty() {
        return None;
    }
    Some(buffer.read().ok()?.to_vec())
}

/// Whether the device builds an empty kernel with these options.
pub(super) fn builds(device: &Device, options: &str) -> bool {
    let text = "kernel void refkern_probe(global int *p) {}";
    let program = refkern_case::compile("probe.cl", text, options);
    program.is_ok_and(|program| device.kernel(&program, "refkern_probe").is_ok())
}

/// A kernel that writes a line for each question: `-`, or the expansion in parentheses. Its names
/// have a prefix, since the options may define any other.
fn kernel_text(questions: &[&str], room: usize) -> String {
    let mut text = "#define REFKERN_QUOTED(x) #x
#define REFKERN_EXPANDED(x) REFKERN_QUOTED(x)
__constant char refkern_answers[] =\n"
        .to_owned();
    for question in questions {
        let name = question.split('(').next().unwrap_or(question);
        let answer = if name != *question {
            format!("#if {question}\n\"(1)\"\n#else\n\"(0)\"\n#endif")
        } else if name.starts_with("__has_") || name.starts_with("__is_") {
            // Such a name is an error without its operand.
            "\"(1)\"".to_owned()
        } else {
            format!("REFKERN_EXPANDED(({name}))")
        };
        _ = writeln!(text, "#ifdef {name}\n{answer}\n#else\n\"-\"\n#endif\n\"\\n\"");
    }
    text + &format!(
        "\"end\";
__kernel void refkern_probe(__global char *refkern_out) {{
  for (unsigned refkern_i = 0; refkern_i < sizeof refkern_answers && refkern_i < {room}; refkern_i++)
    refkern_out[refkern_i] = refkern_answers[refkern_i];
}}\n"
    )
}

fn parse(questions: &[&str], output: &str) -> Option<Answers> {
    let (mut lines, mut answers) = (output.split('\n'), Answers::new());
    for &question in questions {
        let answer = match lines.next()? {
            "-" => None,
            line => Some(line.strip_prefix('(')?.strip_suffix(')')?.trim().to_owned()),
        };
        answers.insert(question.to_owned(), answer);
    }
    if lines.next()?.starts_with(END) { Some(answers) } else { None }
}

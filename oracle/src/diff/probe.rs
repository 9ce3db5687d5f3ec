//! Asking a device's compiler what a source asks it.

use std::fmt::Write;

use refkern_frontend::{Answers, Choice, Question, split_options};
use refkern_ir::decode_source;
use refkern_runtime::{Arg, Device, Grid, Kernel, LaunchOptions, MemoryKind, NdRange, Source};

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
    let program =
        refkern_case::compile_for(device.info(), &source.name, text, &probe_options(source));
    let kernel = device.kernel(&program.ok()?, "refkern_probe").ok()?;

    let buffer = device.alloc::<u8>(MemoryKind::Shared, room).ok()?;
    let launched = device.queue().launch_with(&kernel, 1, &[Arg::from(&buffer)], launch).ok()?;
    if !launched.wait().ok()?.findings.is_empty() {
        return None;
    }
    Some(buffer.read().ok()?.to_vec())
}

/// A work-item's sub-group id, its id there, that sub-group's size, and the number of sub-groups.
pub(super) type Seat = [u32; 4];

/// The seat of each of the grid's work-items, by global linear id, in a probe that is built as
/// `judged` is; `None` if the probe fails.
pub(super) fn seats(judged: &Kernel, grid: &Grid, launch: &LaunchOptions) -> Option<Vec<Seat>> {
    let (device, size) = (judged.device(), grid.sub_group_size);
    let attribute = match device.info().sub_group_sizes.contains(&size) {
        true => format!("__attribute__((intel_reqd_sub_group_size({size})))"),
        false => String::new(),
    };
    let text = format!(
        "#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
{attribute} __kernel void refkern_probe(__global uint4 *refkern_out) {{
  refkern_out[(get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0)] =
    (uint4)(get_sub_group_id(), get_sub_group_local_id(), get_sub_group_size(), get_num_sub_groups());
}}\n"
    );
    let options = judged.program().source().map_or("-cl-std=CL3.0".into(), probe_options);
    let program = refkern_case::compile("probe.cl", &text, &options).ok()?;
    let kernel = device.kernel(&program, "refkern_probe").ok()?;

    let sizes = |sizes: [u64; 3]| sizes.map(|size| size as usize)[..grid.dims as usize].to_vec();
    let range = NdRange::new(sizes(grid.global)).local(sizes(grid.local)).sub_group_size(size);
    let buffer = device.alloc::<Seat>(MemoryKind::Shared, grid.item_count() as usize).ok()?;
    let launched =
        device.queue().launch_with(&kernel, range, &[Arg::from(&buffer)], launch).ok()?;
    launched.wait().ok()?.findings.is_empty().then(|| buffer.to_vec().ok())?
}

fn probe_options(source: &Source) -> String {
    let mut options = split_options(&source.options);
    options.retain(|option| *option != "-Werror");
    options.join(" ")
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

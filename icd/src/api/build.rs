//! Building, compiling and linking. Each is done before its call returns.

use refkern_frontend::Diagnostics;

use super::{
    device,
    edge::{Notify, check_callback},
    prelude::*,
};
use crate::core::{
    callbacks,
    program::{self, Binary, Origin, Program},
};

/// What a linker may be told besides `-create-library`. None changes a result here.
const LINK_OPTIONS: [&str; 8] = [
    "-enable-link-options",
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

const UNLINKABLE: &str = "an input is neither a compiled object nor a library";

/// The callback that all three functions take.
struct Listener(Notify, *mut c_void);

impl Listener {
    /// `notify` must take a program and `data`, on any thread.
    unsafe fn new(notify: Notify, data: *mut c_void) -> Result<Listener> {
        check_callback(&notify, data)?;
        Ok(Listener(notify, data))
    }

    fn tell(self, program: &Arc<Program>) {
        if let Some(notify) = self.0 {
            // The caller may hold a lock that the callback takes, or expect it to have run.
            let (program, data) = (Arc::clone(program), UserData::new(self.1));
            // SAFETY: the listener's maker vouched that the callback takes these, on any thread.
            callbacks::post(Box::new(move || unsafe { notify(program.raw(), data.get()) }));
            callbacks::catch_up();
        }
    }
}

/// The places of the `count` devices among the program's; with none, of them all.
unsafe fn places(
    program: &Program,
    count: cl_uint,
    devices: *const cl_device_id,
) -> Result<Vec<usize>> {
    // SAFETY: the caller vouches for `count` devices.
    match unsafe { optional_list("device_list", devices, count) }? {
        [] => Ok((0..program.devices.len()).collect()),
        named => device::lookup_all(named)?.iter().map(|one| program.place_of(one)).collect(),
    }
}

/// Builds each device's own binary, and gives the first errors.
fn build_binaries(program: &Program, places: &[usize], options: &str) -> Option<Diagnostics> {
    let builds = program.builds();
    let build = |&place: &usize| {
        let outcome = program::link(&[builds[place].binary.as_ref()?.object()]);
        program.record(&[place], options, outcome)
    };
    Vec::from_iter(places.iter().filter_map(build)).into_iter().next()
}

/// The first error in one line; the log has them all.
pub fn summary(errors: &Diagnostics) -> String {
    let mut all = errors.iter().filter(|one| one.severity == refkern_frontend::Severity::Error);
    all.next().map_or_else(String::new, |first| match &first.location {
        Some(place) => format!("{place}: {}", first.message),
        None => first.message.clone(),
    })
}

pub unsafe extern "C" fn build(
    program: cl_program,
    count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    notify: Notify,
    user_data: *mut c_void,
) -> cl_int {
    status("clBuildProgram", || {
        // SAFETY: `options` is null or ends with NUL.
        let (program, options) = (Program::lookup(program)?, unsafe { text(options) });
        // SAFETY: `devices` has `count` devices, and `notify` may be called on any thread.
        let (places, listener) =
            unsafe { (places(&program, count, devices)?, Listener::new(notify, user_data)?) };
        program.must_have_no_kernels()?;
        let is_linked = matches!(program.origin, Origin::Link);
        ensure!(
            !is_linked,
            CL_INVALID_OPERATION,
            "clLinkProgram's result needs no build, and takes none"
        );
        let wrong_options = program::check_options(&options).err();
        let errors = match wrong_options.clone().map(Err).or_else(|| program.build(&options)) {
            Some(outcome) => program.record(&places, &options, outcome),
            None => build_binaries(&program, &places, &options),
        };
        listener.tell(&program);
        match errors.as_ref().map(summary) {
            None => Ok(()),
            Some(why) if wrong_options.is_some() => refuse!(CL_INVALID_BUILD_OPTIONS, "{why}"),
            Some(why) => refuse!(CL_BUILD_PROGRAM_FAILURE, "{why}"),
        }
    })
}

pub unsafe extern "C" fn compile(
    program: cl_program,
    count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    header_count: cl_uint,
    headers: *const cl_program,
    header_names: *mut *const c_char,
    notify: Notify,
    user_data: *mut c_void,
) -> cl_int {
    status("clCompileProgram", || {
        // SAFETY: `options` is null or ends with NUL.
        let (program, options) = (Program::lookup(program)?, unsafe { text(options) });
        // SAFETY: `header_names` has `header_count` names.
        let names = unsafe { optional_list("header_include_names", header_names, header_count) }?;
        // SAFETY: `headers` has as many handles.
        let headers = unsafe { optional_list("input_headers", headers, header_count) }?;
        let header = |(&header, &name)| {
            // SAFETY: each name is null or ends with NUL.
            let (header, name) = (Program::lookup(header)?, unsafe { text(name) });
            match header.source() {
                Some(source) => Ok((name.into_owned(), source.to_owned())),
                None => refuse!(CL_INVALID_OPERATION, "the header {name:?} has no source"),
            }
        };
        let headers = headers.iter().zip(names).map(header).collect::<Result<_>>()?;
        // SAFETY: `devices` has `count` devices, and `notify` may be called on any thread.
        let (places, listener) =
            unsafe { (places(&program, count, devices)?, Listener::new(notify, user_data)?) };
        program.must_have_no_kernels()?;
        let Some(outcome) = program.compile(&options, headers) else {
            refuse!(CL_INVALID_OPERATION, "the program has neither a source nor SPIR-V");
        };
        let errors = program.record(&places, &options, outcome);
        listener.tell(&program);
        match errors.as_ref().map(summary) {
            None => Ok(()),
            Some(why) if program::check_options(&options).is_err() => {
                refuse!(CL_INVALID_COMPILER_OPTIONS, "{why}")
            }
            Some(why) => refuse!(CL_COMPILE_PROGRAM_FAILURE, "{why}"),
        }
    })
}

/// Whether the options ask for a library.
fn checked_link_options(options: &str) -> Result<bool> {
    let (mut words, library) = (options.split_whitespace(), "-create-library");
    if let Some(word) = words.clone().find(|word| *word != library && !LINK_OPTIONS.contains(word))
    {
        refuse!(CL_INVALID_LINKER_OPTIONS, "unknown link option '{word}'");
    }
    let is_library = words.clone().any(|word| word == library);
    ensure!(
        is_library || words.all(|word| word != LINK_OPTIONS[0]),
        CL_INVALID_LINKER_OPTIONS,
        "-enable-link-options needs -create-library"
    );
    Ok(is_library)
}

/// What there is to link for a device: a binary of each input, or of none.
fn binaries_for(device: &Device, inputs: &[Arc<Program>]) -> Result<Vec<Arc<Binary>>> {
    let binaries = inputs.iter().filter_map(|input| input.build_for(device).ok()?.binary);
    let found = Vec::from_iter(binaries.filter(|own| !matches!(**own, Binary::Executable(_))));
    ensure!(found.is_empty() || found.len() == inputs.len(), CL_INVALID_OPERATION, "{UNLINKABLE}");
    Ok(found)
}

pub unsafe extern "C" fn link(
    context: cl_context,
    count: cl_uint,
    devices: *const cl_device_id,
    options: *const c_char,
    input_count: cl_uint,
    inputs: *const cl_program,
    notify: Notify,
    user_data: *mut c_void,
    code: *mut cl_int,
) -> cl_program {
    // A link that fails still gives a program, for its log.
    let mut linked = ptr::null_mut();
    let outcome = status("clLinkProgram", || {
        // SAFETY: `options` is null or ends with NUL.
        let (context, options) = (Context::lookup(context)?, unsafe { text(options) });
        // SAFETY: `notify` may be called on any thread.
        let listener = unsafe { Listener::new(notify, user_data) }?;
        // SAFETY: `devices` has `count` devices.
        let devices = match unsafe { optional_list("device_list", devices, count) }? {
            [] => context.devices.clone(),
            named => device::lookup_in(&context, named)?,
        };
        // SAFETY: `inputs` has `input_count` handles.
        let inputs = unsafe { list("input_programs", inputs, input_count as usize) }?;
        let inputs =
            inputs.iter().map(|&input| Program::lookup(input)).collect::<Result<Vec<_>>>()?;
        let binaries = devices.iter().map(|device| binaries_for(device, &inputs));
        let binaries = binaries.collect::<Result<Vec<_>>>()?;
        ensure!(binaries.iter().any(|own| !own.is_empty()), CL_INVALID_OPERATION, "{UNLINKABLE}");
        let join =
            if checked_link_options(&options)? { program::link_library } else { program::link };
        let devices = devices.into_iter().map(|device| (device, None)).collect();
        let (program, mut errors) = (Program::on(context, Origin::Link, devices), None);
        linked = Arc::clone(&program).publish();
        for (place, own) in binaries.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            let objects = Vec::from_iter(own.iter().map(|binary| binary.object()));
            errors = errors.or(program.record(&[place], &options, join(&objects)));
        }
        listener.tell(&program);
        match errors {
            None => Ok(()),
            Some(errors) => refuse!(CL_LINK_PROGRAM_FAILURE, "{}", summary(&errors)),
        }
    });
    // SAFETY: `code` is null or writable.
    unsafe { Out::new(code) }.set(outcome);
    linked
}

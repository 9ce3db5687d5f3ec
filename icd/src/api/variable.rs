//! Reading and writing a program-scope variable by its name, as SYCL's `device_global` does.

use super::{prelude::*, svm::side_at, transfer::submit};
use crate::core::{
    memory::{Side, Transfer},
    program::Program,
};

const CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL: cl_command_type = 0x418E;
const CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL: cl_command_type = 0x418F;

/// The bytes of the variable, and then the host's.
unsafe fn sides(
    Queue { context, device, .. }: &Queue,
    program: cl_program,
    name: *const c_char,
    (offset, size): (usize, usize),
    pointer: *const c_void,
) -> Result<[Side; 2]> {
    let program = Program::lookup(program)?;
    context.must_be(&program.context, "the program")?;
    ensure!(!name.is_null(), CL_INVALID_VALUE, "name is null");
    // SAFETY: `name` ends with NUL.
    let name = unsafe { text(name) };
    let Some(built) = program.build_for(device).ok().and_then(|build| build.executable) else {
        refuse!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for the device");
    };
    let Some(whole) = built.variables.find(context.platform, device, &name)? else {
        refuse!(CL_INVALID_ARG_VALUE, "the program has no variable `{name}`");
    };
    let Some(part) = whole.part(offset, size) else {
        let len = whole.len();
        refuse!(
            CL_INVALID_VALUE,
            "{size} bytes at offset {offset} overrun `{name}`, of {len} bytes"
        );
    };
    // SAFETY: `pointer` has `size` bytes until the host has waited for the command.
    Ok([Side::Shared(part), unsafe { side_at(context, pointer, size) }?])
}

pub unsafe extern "C" fn read(
    queue: cl_command_queue,
    program: cl_program,
    name: *const c_char,
    blocking: cl_bool,
    size: usize,
    offset: usize,
    to: *mut c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueReadGlobalVariableINTEL", queue, events, |command| {
        // SAFETY: `name` is null or ends with NUL, and `to` has `size` bytes.
        let [from, to] = unsafe { sides(&command.queue, program, name, (offset, size), to) }?;
        let command = command.blocking(blocking).using(to.storage());
        submit(command, CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL, Transfer::row(to, from, size))
    })
}

pub unsafe extern "C" fn write(
    queue: cl_command_queue,
    program: cl_program,
    name: *const c_char,
    blocking: cl_bool,
    size: usize,
    offset: usize,
    from: *const c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueWriteGlobalVariableINTEL", queue, events, |command| {
        // SAFETY: `name` is null or ends with NUL, and `from` has `size` bytes.
        let [to, from] = unsafe { sides(&command.queue, program, name, (offset, size), from) }?;
        let command = command.blocking(blocking).using(from.storage());
        submit(command, CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL, Transfer::row(to, from, size))
    })
}

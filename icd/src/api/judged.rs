//! Under `exec --device`, having a copy or a fill made on that device too, and judged.

use std::io;

use refkern_gpu_backend::TransferCall;

use crate::{
    core::platform::Platform,
    judging::{Request, Ruling},
    record::{Content, JudgedLaunch},
};

pub fn judge(platform: &Platform, function: &str, call: TransferCall) {
    let Some(judge) = &platform.judge else { return };
    let rule = || -> io::Result<Option<JudgedLaunch>> {
        let kernel = function.to_owned();
        let (Some(launch), _) = judge.ask(&Request::Choose { kernel: kernel.clone() }, &[])? else {
            return Ok(None);
        };
        let ruling = match Ruling::if_too_large(call.size(), platform.memory_bytes) {
            Some(ruling) => Some(ruling),
            None => judge.ask(&Request::Transfer(call), &[])?.0,
        };
        Ok(ruling.map(|Ruling { verdict, reason, details, .. }| JudgedLaunch {
            kernel,
            launch,
            verdict,
            reason,
            details,
            case: None,
        }))
    };
    match rule() {
        Ok(Some(record)) => platform.reporter.tell(Content::Transfer(Box::new(record))),
        Ok(None) => {}
        Err(why) => platform.reporter.trouble(format!("{function} could not be judged: {why}")),
    }
}

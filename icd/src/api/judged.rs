//! Under `exec --device`, having a copy or a fill made on that device too, and judged.

use refkern_gpu_backend::TransferCall;

use crate::{
    core::platform::Platform,
    judging::{Request, Ruling},
    record::{Content, JudgedLaunch},
};

pub fn judge(platform: &Platform, function: &str, call: TransferCall) {
    let (reporter, function) = (&platform.reporter, function.to_owned());
    let Some(judge) = &platform.judge else { return };
    match judge
        .ask::<Option<(u64, Ruling)>>(&Request::Transfer { function: function.clone(), call }, &[])
    {
        Ok((Some((launch, Ruling { verdict, reason, details, .. })), _)) => {
            let record =
                JudgedLaunch { kernel: function, launch, verdict, reason, details, case: None };
            reporter.tell(Content::Transfer(Box::new(record)));
        }
        Ok((None, _)) => {}
        Err(why) => reporter.trouble(format!("{function} could not be judged: {why}")),
    }
}

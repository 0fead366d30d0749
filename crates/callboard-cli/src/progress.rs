//! What `callboard run` says on standard error while an operation is open.

use std::time::Instant;

use callboard_interact::{BranchReport, Operation, Progress, StageReport};
use futures_util::StreamExt;

/// A line for each change of a branch or a stage.
pub async fn show_until_closed(operation: &Operation) {
    let (started, mut changes) = (Instant::now(), operation.watch());
    while let Some(change) = changes.next().await {
        let line = match change {
            Progress::Branch(BranchReport { branch, peer, attempt, state, error, .. }) => {
                let holder = if peer == branch { String::new() } else { format!(" with {peer}") };
                let again =
                    if attempt > 1 { format!(", attempt {attempt}") } else { String::new() };
                let why = error.map(|it| format!(": {it}")).unwrap_or_default();
                format!("{branch}{holder}: {state}{again}{why}")
            }
            Progress::Stage(StageReport { stage, state, .. }) => format!("stage {stage}: {state}"),
            Progress::Closed(_) | Progress::Late(_) => return,
        };
        let line = line.replace(char::is_control, " ");
        eprintln!("{:7.3}s  {line}", started.elapsed().as_secs_f64());
    }
}

/// A gather sends nothing, so its caller has to hand these on.
pub fn show_reply_subjects(operation: &Operation) {
    for reply in operation.reply_subjects() {
        eprintln!("{} answers on {}", reply.peer, reply.subject);
    }
}

//! What a pipeline does.

use indexmap::IndexSet;

use super::obligations::{self, ADMISSION, DEPLOYMENT, INPUTS, PORTS, RUNTIME};
use super::{behaviour, subject};
use crate::model::{Contract, Interaction, Pipeline, Stage, StagePayload, Work};
use crate::text::{names, series};

pub(super) fn sections(
    contract: &Contract,
    pipeline: &Pipeline,
) -> Vec<(&'static str, Vec<String>)> {
    let mut does: Vec<_> = pipeline
        .on
        .iter()
        .map(|on| format!("Each message on {} starts a run.", subject(contract, on)))
        .collect();
    does.extend(pipeline.stages.iter().map(|(name, it)| stage(contract, name, it)));
    does.push(
        "If a stage does not complete, those after it are skipped and the run fails.".to_owned(),
    );
    does.push(behaviour::deadline(pipeline.deadline));
    does.push(pipeline.order_by.as_ref().map_or("Runs go side by side.".to_owned(), |key| {
        format!("Runs with the same `{key}` go one after another.")
    }));
    does.push(
        if pipeline.durable {
            "A run is durable, and never repeats a finished stage."
        } else {
            "A run is in memory, and ends with its coordinator."
        }
        .to_owned(),
    );
    let of_stages = |sentences: fn(&Contract, &Interaction) -> Vec<String>| {
        let interactions = pipeline.stages.values().filter_map(|stage| match &stage.work {
            Work::Run(name) => Some(&contract.interactions[name]),
            Work::Publish(_) => None,
        });
        interactions
            .flat_map(|it| sentences(contract, it))
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    };
    let fixed = |sentences: &[&str]| sentences.iter().map(|it| (*it).to_owned()).collect();
    vec![
        ("What it does", does),
        (INPUTS, fixed(&["The run's input.", "The caller's identity."])),
        (ADMISSION, fixed(&["The input satisfies its schema."])),
        (
            RUNTIME,
            fixed(&[
                "Each pointer finds a value, and the value fits its stage.",
                "Each stage passes the checks of its own interaction.",
            ]),
        ),
        (DEPLOYMENT, of_stages(obligations::deployment)),
        (PORTS, of_stages(obligations::ports)),
    ]
}

fn stage(contract: &Contract, name: &str, stage: &Stage) -> String {
    let when = match &stage.on_failure_of {
        Some(failed) => format!("If `{failed}` fails"),
        None if stage.after.is_empty() => "At the start".to_owned(),
        None => format!("After {}", names(&stage.after, "and")),
    };
    let work = match &stage.work {
        Work::Run(interaction) => format!("runs `{interaction}`"),
        Work::Publish(operation) => format!("publishes to {}", subject(contract, operation)),
    };
    let from = |(key, pointer): (&String, &String)| format!("`{key}` from `{pointer}`");
    let payload = match &stage.payload {
        StagePayload::Pointer(pointer) => format!("`{pointer}` as its payload"),
        StagePayload::Object(fields) => {
            format!("a payload of {}", series(fields.iter().map(from), "and"))
        }
    };
    format!(
        "{when}, the stage `{name}` {work} with {}.",
        series(stage.with.iter().map(from).chain([payload]), "and")
    )
}

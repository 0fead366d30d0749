//! Sequence diagrams and stage graphs: laid out for SVG, or written as Mermaid.

use std::fmt::Write;

use crate::model::{
    Completion, Contract, Delivery, Distribution, Interaction, Members, Pipeline, Work,
};
use crate::text::{one_line, time};

/// The width of a character of the diagrams' fixed font.
const CHARACTER: usize = 8;
const BOX_HEIGHT: usize = 44;
const ROW: usize = 40;
const MARGIN: usize = 12;

#[derive(Default)]
pub(super) struct Diagram {
    pub title: &'static str,
    pub width: usize,
    pub height: usize,
    pub boxes: Vec<Card>,
    pub lines: Vec<Line>,
    pub mermaid: String,
}

pub(super) struct Card {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub name: String,
    pub note: String,
}

pub(super) struct Line {
    pub path: String,
    pub class: &'static str,
    /// Its text, and where the middle of that is.
    pub label: Option<(String, usize, usize)>,
}

/// From one party to another, by index; what passes; and whether it is an answer.
type Step = (usize, usize, String, bool);

impl Diagram {
    pub fn sequence(contract: &Contract, interaction: &Interaction) -> Diagram {
        let (parties, steps) = script(contract, interaction);
        let spans =
            steps.iter().map(|(from, to, text, _)| width(text).div_ceil(from.abs_diff(*to).max(1)));
        let card =
            parties.iter().flat_map(|(name, note)| [width(name), width(note)]).max().unwrap_or(0);
        let pitch = spans.max().unwrap_or(0).max(card + MARGIN);
        let middle = |party: usize| MARGIN + card / 2 + party * pitch;
        let height = 2 * MARGIN + BOX_HEIGHT + ROW * steps.len() + MARGIN;
        let mut diagram = Diagram {
            title: "Sequence diagram",
            width: middle(parties.len() - 1) + card / 2 + MARGIN,
            height,
            mermaid: "sequenceDiagram".to_owned(),
            ..Diagram::default()
        };
        for (index, (name, note)) in parties.into_iter().enumerate() {
            diagram.say(format!("participant p{index} as {}", entities(&name)));
            let path = format!("M{} {}V{}", middle(index), MARGIN + BOX_HEIGHT, height - MARGIN);
            diagram.lines.push(Line { path, class: "life", label: None });
            diagram.boxes.push(Card {
                x: middle(index) - card / 2,
                y: MARGIN,
                width: card,
                name,
                note,
            });
        }
        for (row, (from, to, text, is_answer)) in steps.into_iter().enumerate() {
            diagram.say(format!(
                "p{from}{}p{to}: {}",
                if is_answer { "-->>" } else { "->>" },
                entities(&text)
            ));
            let y = MARGIN + BOX_HEIGHT + ROW * (row + 1);
            let label = Some((text, (middle(from) + middle(to)) / 2, y - 8));
            let class = if is_answer { "arrow dashed" } else { "arrow" };
            diagram.lines.push(Line {
                path: format!("M{} {y}H{}", middle(from), middle(to)),
                class,
                label,
            });
        }
        diagram
    }

    pub fn graph(pipeline: &Pipeline) -> Diagram {
        let mut diagram = Diagram {
            title: "Graph of stages",
            mermaid: "flowchart LR".to_owned(),
            ..Diagram::default()
        };
        let stages = pipeline.stages.iter().map(|(name, stage)| {
            let note = match &stage.work {
                Work::Run(interaction) => format!("run {interaction}"),
                Work::Publish(operation) => format!("publish {operation}"),
            };
            let mut before: Vec<_> = stage
                .predecessors()
                .filter_map(|it| Some(pipeline.stages.get_index_of(it)? + 1))
                .collect();
            before.extend(before.is_empty().then_some(0));
            (one_line(name), one_line(&note), before, stage.on_failure_of.is_some())
        });
        let start = (
            "input".to_owned(),
            one_line(pipeline.on.as_deref().unwrap_or("from the caller")),
            Vec::new(),
            false,
        );
        let nodes: Vec<_> = [start].into_iter().chain(stages).collect();
        let card =
            nodes.iter().flat_map(|(name, note, ..)| [width(name), width(note)]).max().unwrap_or(0);
        let (mut columns, mut filled) = (Vec::<usize>::new(), vec![0; nodes.len()]);
        for (index, (name, note, before, on_failure)) in nodes.into_iter().enumerate() {
            let column = before.iter().map(|earlier| columns[*earlier] + 1).max().unwrap_or(0);
            let (x, y) =
                (MARGIN + column * (card + 3 * ROW), MARGIN + filled[column] * (BOX_HEIGHT + ROW));
            columns.push(column);
            filled[column] += 1;
            diagram.say(format!("s{index}[\"{}: {}\"]", entities(&name), entities(&note)));
            for earlier in before {
                diagram.say(format!(
                    "s{earlier} {} s{index}",
                    if on_failure { "-. on failure .->" } else { "-->" }
                ));
                let from = &diagram.boxes[earlier];
                let (x0, y0, y1) = (from.x + card, from.y + BOX_HEIGHT / 2, y + BOX_HEIGHT / 2);
                let path = format!("M{x0} {y0}C{bend} {y0} {bend} {y1} {x} {y1}", bend = x0 + ROW);
                let label = on_failure
                    .then(|| ("on failure".to_owned(), x - ROW - MARGIN, y1 + 2 * MARGIN));
                diagram.lines.push(Line {
                    path,
                    class: if on_failure { "arrow dashed" } else { "arrow" },
                    label,
                });
            }
            diagram.width = diagram.width.max(x + card + MARGIN);
            diagram.height = diagram.height.max(y + BOX_HEIGHT + MARGIN);
            diagram.boxes.push(Card { x, y, width: card, name, note });
        }
        diagram
    }

    fn say(&mut self, statement: String) {
        _ = write!(self.mermaid, "\n    {statement}");
    }
}

/// Who takes part in an interaction, and what passes between them.
fn script(contract: &Contract, it: &Interaction) -> (Vec<(String, String)>, Vec<Step>) {
    let (caller, coordinator, peers) = (0, 1, 2);
    let state = match &it.delivery {
        Delivery::Core => "in memory".to_owned(),
        Delivery::Stream { stream, .. } => format!("stream {stream}"),
    };
    let audience = match &it.audience.members {
        Members::Peers(peers) if peers.len() <= 3 => peers.join(", "),
        Members::Peers(peers) => format!("{} fixed", peers.len()),
        Members::Peer(input) | Members::Group { input, .. } | Members::Scope { input, .. } => {
            format!("of {input}")
        }
    };
    let mut parties = vec![("caller", String::new()), ("coordinator", state), ("peers", audience)];
    let mut steps = vec![(caller, coordinator, "start".to_owned(), false)];
    let policy = it.authorize.as_ref().map(|it| it.policy.as_str());
    for (port, kind, question) in [
        (it.audience.members.resolver(), "resolver", "list the members"),
        (policy, "policy", "authorize"),
    ] {
        if let Some(port) = port {
            steps.push((coordinator, parties.len(), question.to_owned(), false));
            parties.push((port, kind.to_owned()));
        }
    }
    let address =
        |operation: &String| contract.channel_of(operation).address.clone().unwrap_or_default();
    let whom = match it.distribute {
        Distribution::One | Distribution::None => "",
        Distribution::Each => "each: ",
        Distribution::Any(_) => "any one: ",
        Distribution::Branches(_) | Distribution::Split(_) => "per branch: ",
    };
    steps.push(match &it.request {
        Some(request) => (coordinator, peers, format!("{whom}{}", address(request)), false),
        None => (coordinator, caller, "reply subjects".to_owned(), true),
    });
    if let Distribution::Any(any) = &it.distribute {
        steps.push((
            peers,
            coordinator,
            format!("renew the claim every {}", time(any.renew)),
            true,
        ));
    }
    steps.extend(it.result.iter().map(|result| (peers, coordinator, address(result), true)));
    steps.extend(
        it.cancel
            .iter()
            .map(|cancel| (coordinator, peers, format!("cancel: {}", address(&cancel.via)), false)),
    );
    let end = if it.complete == Completion::Sent { "sent" } else { "outcome" };
    steps.push((coordinator, caller, format!("{end}, within {}", time(it.deadline.default)), true));
    (parties.into_iter().map(|(name, note)| (one_line(name), one_line(&note))).collect(), steps)
}

fn width(text: &str) -> usize {
    text.chars().count() * CHARACTER + 2 * MARGIN
}

/// Text for Mermaid, in which every sign that could be syntax is a numbered entity.
fn entities(text: &str) -> String {
    let entity = |it: char| {
        if it.is_alphanumeric() || " .,".contains(it) {
            it.to_string()
        } else {
            format!("#{};", it as u32)
        }
    };
    text.chars().map(entity).collect()
}

//! A contract's documentation: one page, in HTML or in Markdown.
//!
//! Text from the contract reaches a page only through [`Prose`] or a template's escaping.

mod diagram;
mod fields;

use askama::Template;

use crate::model::{Channel, Contract, Message};
use crate::schema::{Schema, Shape};
use crate::text::{markdown, one_line, pieces};
use diagram::Diagram;

impl Contract {
    /// One HTML page that loads nothing and runs no script.
    pub fn to_html(&self) -> String {
        Html { page: &Page::new(self) }.to_string() + "\n"
    }

    /// The same page in Markdown, with Mermaid diagrams.
    pub fn to_markdown(&self) -> String {
        Markdown { page: &Page::new(self) }.to_string().trim_end().to_owned() + "\n"
    }
}

#[derive(Template)]
#[template(path = "page.html")]
struct Html<'a> {
    page: &'a Page,
}

#[derive(Template)]
#[template(path = "page.md", escape = "none")]
struct Markdown<'a> {
    page: &'a Page,
}

/// Text in which only backticks have a meaning.
#[derive(Default)]
struct Prose(String);

impl Prose {
    fn code(text: impl std::fmt::Display) -> Prose {
        Prose(format!("`{}`", text.to_string().replace('`', "'")))
    }

    fn pieces(&self) -> impl Iterator<Item = (bool, &str)> {
        pieces(&self.0)
    }

    fn markdown(&self) -> String {
        markdown(&self.0)
    }
}

impl<T: AsRef<str>> From<T> for Prose {
    fn from(text: T) -> Prose {
        Prose(one_line(text.as_ref()))
    }
}

struct Page {
    title: Prose,
    version: Option<Prose>,
    introduction: Vec<Prose>,
    chapters: Vec<(&'static str, Vec<Entry>)>,
}

struct Entry {
    name: Prose,
    badge: &'static str,
    blocks: Vec<Block>,
}

enum Block {
    Heading(Prose),
    Paragraph(Prose),
    List(Vec<Prose>),
    Table(&'static [&'static str], Vec<Vec<Prose>>),
    Diagram(Diagram),
}

impl Page {
    fn new(contract: &Contract) -> Page {
        let declared =
            contract.apis.values().flat_map(|api| contract.node(*api).each("components/schemas"));
        let schemas = declared.map(|node| Entry {
            name: node.name().into(),
            badge: "",
            blocks: fields::blocks(&Shape::all_of([node])),
        });
        let interactions =
            contract.declared(|it| &it.interactions).filter_map(|(name, owner, it)| {
                runnable(contract, &name, Diagram::sequence(owner, it), &it.payload)
            });
        let pipelines = contract
            .declared(|it| &it.pipelines)
            .filter_map(|(name, _, it)| runnable(contract, &name, Diagram::graph(it), &it.input));
        let mut chapters: Vec<(_, Vec<_>)> = vec![
            ("Interactions", interactions.collect()),
            ("Pipelines", pipelines.collect()),
            ("Subjects", channels(contract)),
            ("Schemas", schemas.collect()),
            ("Deployment", deployment(contract)),
        ];
        chapters.retain(|(_, entries)| !entries.is_empty());
        Page {
            title: (&contract.title).into(),
            version: contract.version.as_ref().map(Prose::from),
            introduction: paragraphs(contract.description.as_deref()).collect(),
            chapters,
        }
    }
}

fn paragraphs(text: Option<&str>) -> impl Iterator<Item = Prose> {
    text.into_iter()
        .flat_map(|text| text.split("\n\n"))
        .map(Prose::from)
        .filter(|it| !it.0.is_empty())
}

fn table(
    columns: &'static [&'static str],
    rows: impl Iterator<Item = Vec<Prose>>,
) -> Option<Block> {
    Some(rows.collect::<Vec<_>>())
        .filter(|rows| !rows.is_empty())
        .map(|rows| Block::Table(columns, rows))
}

fn titled(title: &str, schema: &Schema) -> Vec<Block> {
    let shape = schema.shape();
    if shape == Shape::any() {
        return Vec::new();
    }
    [Block::Heading(title.into())].into_iter().chain(fields::blocks(&shape)).collect()
}

fn runnable(contract: &Contract, name: &str, diagram: Diagram, payload: &Schema) -> Option<Entry> {
    let explanation = contract.explain(name).ok()?;
    let mut blocks: Vec<_> =
        paragraphs(explanation.description.as_deref()).map(Block::Paragraph).collect();
    blocks.push(Block::Diagram(diagram));
    for (heading, sentences) in explanation.sections {
        blocks.extend([
            Block::Heading(heading.into()),
            Block::List(sentences.iter().map(Prose::from).collect()),
        ]);
    }
    blocks.extend(titled("What the caller gives", payload));
    Some(Entry { name: name.into(), badge: explanation.pattern, blocks })
}

fn channels(contract: &Contract) -> Vec<Entry> {
    let mut operations = vec![Vec::new(); contract.channels.len()];
    for (name, operation) in &contract.operations {
        if let Some(index) = contract.channels.get_index_of(&operation.channel) {
            operations[index].push((name, operation));
        }
    }
    let entries = contract.channels.iter().zip(operations).map(|((name, channel), operations)| {
        let rows = operations.into_iter().map(|(name, it)| {
            vec![Prose::code(name), it.action.name().into(), described(&it.description)]
        });
        let mut blocks = address(channel);
        blocks.extend(table(&["Operation", "Action", "Description"], rows));
        blocks.extend(channel.messages.iter().flat_map(|(key, it)| message(key, it)));
        Entry { name: name.into(), badge: "", blocks }
    });
    entries.collect()
}

fn described(description: &Option<String>) -> Prose {
    description.as_ref().map(Prose::from).unwrap_or_default()
}

fn address(channel: &Channel) -> Vec<Block> {
    let address = channel
        .address
        .as_ref()
        .map_or("Its address is known only at run time.".into(), Prose::code);
    let mut blocks: Vec<_> = [address]
        .into_iter()
        .chain(paragraphs(channel.description.as_deref()))
        .map(Block::Paragraph)
        .collect();
    let parameters = channel.parameters.iter().map(|(name, it)| {
        vec![Prose::code(name), it.domain.to_string().into(), described(&it.description)]
    });
    blocks.extend(table(&["Parameter", "Values", "Description"], parameters));
    blocks.extend(table(
        &["Filter", "Subscription"],
        channel.filters.iter().map(|(name, it)| vec![Prose::code(name), Prose::code(it)]),
    ));
    blocks
}

fn message(key: &str, message: &Message) -> Vec<Block> {
    let format = message.content_type.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
    let mut blocks = vec![Block::Heading(format!("Message `{key}`{format}").into())];
    blocks.extend(paragraphs(message.description.as_deref()).map(Block::Paragraph));
    blocks.extend(fields::blocks(&message.payload.shape()));
    let examples = message.examples.iter().filter_map(|example| example.payload.as_ref());
    blocks
        .extend(examples.map(|payload| {
            Block::Paragraph(Prose(format!("Example: {}", Prose::code(payload).0)))
        }));
    blocks.extend(titled(&format!("Headers of `{key}`"), &message.headers));
    blocks
}

fn deployment(contract: &Contract) -> Vec<Entry> {
    let ports = contract.declared(|it| &it.ports).map(|(name, _, it)| {
        vec![
            Prose::code(name),
            it.kind.name().into(),
            (&it.version).into(),
            described(&it.description),
        ]
    });
    let streams = contract.declared(|it| &it.streams).map(|(name, _, it)| {
        let kept = format!("{:?}, {:?}", it.retention, it.storage).to_lowercase();
        let age = it.max_age.map_or("unlimited".to_owned(), crate::text::time);
        vec![
            Prose::code(name),
            crate::text::names(&it.subjects, "and").into(),
            kept.into(),
            it.replicas.to_string().into(),
            age.into(),
        ]
    });
    let tables = [
        ("Ports", table(&["Port", "Kind", "Version", "Description"], ports)),
        (
            "Streams",
            table(
                &["Stream", "Subjects", "Retention, storage", "Replicas", "Maximum age"],
                streams,
            ),
        ),
    ];
    tables
        .into_iter()
        .filter_map(|(name, table)| {
            Some(Entry { name: name.into(), badge: "", blocks: vec![table?] })
        })
        .collect()
}

//! A profile that is misspelt or misplaced, which AsyncAPI would take for any other extension.

use crate::findings::{Code, Findings, closest};
use crate::source::Node;

const NAME: &str = "x-interactions";
const FIELDS: [&str; 7] =
    ["profile", "domains", "subjects", "ports", "streams", "interactions", "pipelines"];

pub(super) fn check(root: Node<'_>, found: &mut Findings) {
    let sections = ["info", "components"].into_iter().filter_map(|it| root.get(it));
    let entries = ["servers", "channels", "operations"].into_iter().flat_map(|it| root.each(it));
    let holders = sections.chain(entries.map(Node::resolved)).chain([root]);
    for field in holders.flat_map(Node::children).filter(|it| Some(*it) != root.written(NAME)) {
        let name = field.name();
        if name.starts_with("x-")
            && FIELDS.iter().any(|it| field.resolved().written(it).is_some())
            && closest(name, [NAME].into_iter()).is_some()
        {
            found.warn(
                Code::UnknownField,
                field.key_span(),
                format!("this `{name}` is not read, so nothing in it is checked"),
                format!("the profile is `{NAME}`, at the top of the document"),
            );
        }
    }
}

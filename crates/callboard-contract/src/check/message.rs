//! Messages, and their examples.

use super::{Api, Reader, description, inherited};
use crate::findings::Code;
use crate::model::{Action, Message};
use crate::schema::Schema;
use crate::source::{Node, tokens};

impl<'t> Reader<'t> {
    pub(super) fn message(&mut self, api: Api<'t>, written: Node<'t>) -> Message {
        let node = written.resolved();
        if let Some(known) = self.messages.get(&(api.root.id, node.id)) {
            return known.clone();
        }
        let text = |path| inherited(node, path).and_then(Node::text).map(str::to_owned);
        let examples: Vec<_> = inherited(node, "examples")
            .into_iter()
            .flat_map(Node::children)
            .map(Node::resolved)
            .collect();
        // Traits are merged into a message, so its headers are those of all of them.
        let layers = node.each("traits").map(Node::resolved).chain([node]);
        let message = Message {
            name: if node.name().is_empty() { written.name() } else { node.name() }.to_owned(),
            description: description(node),
            content_type: text("contentType").or_else(|| api.root.read("defaultContentType")),
            payload: Schema::new(self.tree, node.written("payload")),
            headers: Schema::new(self.tree, layers.filter_map(|layer| layer.written("headers"))),
            correlation_id: text("correlationId/location"),
            examples: examples
                .iter()
                .filter_map(|it| serde_json::from_value(it.to_json()).ok())
                .collect(),
            id: node.id,
        };
        self.check_examples(&examples, "payload", &message.payload);
        self.check_examples(&examples, "headers", &message.headers);
        self.messages.insert((api.root.id, node.id), message.clone());
        message
    }

    /// The executor has to be able to carry one of an operation's messages. Reports at the message,
    /// which many interactions may share.
    pub(super) fn check_executable(&mut self, operation: &str, action: Action) {
        let operation = &self.contract.operations[operation];
        let Some(channel) = self.contract.channels.get(&operation.channel) else { return };
        let obstacle = |message: &Message| {
            let (path, why, help) = if !message.is_json() {
                let why = "an interaction or a pipeline uses this message, and it is not JSON";
                ("contentType", why.to_owned(), "make its content type `application/json`")
            } else {
                let headers = (action == Action::Send).then(|| message.required_headers())?;
                let header = headers.iter().find(|it| !it.starts_with("Callboard-"))?;
                let why = format!(
                    "a coordinator sends this message, and cannot set the header `{header}`"
                );
                ("headers", why, "make the header optional, or move it into the payload")
            };
            Some((message.id, path, why, help))
        };
        let messages = operation.messages.iter().filter_map(|key| channel.messages.get(key));
        for (id, path, why, help) in
            messages.map(obstacle).collect::<Option<Vec<_>>>().unwrap_or_default()
        {
            self.error(Code::InvalidValue, self.tree.node(id), path, why, help);
        }
    }

    fn check_examples(&mut self, examples: &[Node<'t>], part: &str, schema: &Schema) {
        let values: Vec<_> = examples.iter().filter_map(|example| example.get(part)).collect();
        for (value, violation) in self.violations(&schema.shape(), &values) {
            let culprit = tokens(&violation.pointer).try_fold(value, |at, key| at.written(&key));
            self.found.warn(
                Code::TypeMismatch,
                culprit.unwrap_or(value).span(),
                format!("this example breaks its schema: {}", violation.message),
                "correct the example or the schema",
            );
        }
    }
}

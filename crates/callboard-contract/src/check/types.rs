//! Pointers lead to fields, and what is fed to a schema fits it.

use super::Reader;
use super::interaction::takes_apart;
use crate::findings::{Code, Findings, Severity, suggest};
use crate::model::{Aggregate, Interaction};
use crate::schema::{Fit, Kind, Schema, Shape, UnusableSchema, Validator, Violation, fit};
use crate::source::Node;

pub(super) const NUMBERS: &[Kind] = &[Kind::Number, Kind::Integer];
pub(super) const SCALARS: &[Kind] = &[Kind::String, Kind::Number, Kind::Integer, Kind::Boolean];

impl<'t> Reader<'t> {
    pub(super) fn check_types(&mut self, node: Node<'t>, interaction: &Interaction) {
        let [request, result] =
            [("request", &interaction.request), ("result", &interaction.result)].map(
                |(path, name)| {
                    let name = name.as_ref().filter(|_| self.are_sound(node, &[path]))?;
                    Some(self.contract.operations[name].payload.clone())
                },
            );
        let (request, result) =
            (request.as_ref().map(Schema::shape), result.as_ref().map(Schema::shape));
        let payload = interaction.payload.shape();
        if let Some(dedupe) = node.get("dedupe") {
            self.follow(&payload, dedupe, "the payload");
        }
        if let Some(request) = &request {
            self.check_requests(node, interaction, &payload, request);
        }
        if let Some(result) = &result {
            self.check_results(node, interaction, result);
        }
        let handler = interaction.handler.as_ref().filter(|_| self.are_sound(node, &["handler"]));
        let Some((mention, port)) =
            node.get("handler").zip(handler.map(|name| self.contract.ports[name].clone()))
        else {
            return;
        };
        if let Some(request) = &request {
            self.feed(
                mention,
                request,
                &port.input.shape(),
                "the request does not fit the handler's `input`",
            );
        }
        if let Some(result) = &result {
            self.feed(
                mention,
                &port.output.shape(),
                result,
                "the handler's `output` does not fit the result",
            );
        }
    }

    fn check_requests<'s>(
        &mut self,
        node: Node<'t>,
        interaction: &Interaction,
        payload: &Shape<'s>,
        request: &Shape<'s>,
    ) {
        if let Some(written) = node.written("payload").filter(|_| {
            !takes_apart(&interaction.distribute) && self.are_sound(node, &["distribute"])
        }) {
            self.feed(written, payload, request, "the payload does not fit the request");
        }
        for branch in node.each("distribute/branches") {
            let pointer = branch.get("payload");
            if let Some(part) = pointer.map_or(Some(payload.clone()), |pointer| {
                self.follow(payload, pointer, "the payload")
            }) {
                self.feed(
                    pointer.unwrap_or(branch),
                    &part,
                    request,
                    "this part of the payload does not fit the request",
                );
            }
        }
        if let Some(pointer) = node.at("distribute/split")
            && let Some(array) = self.follow(payload, pointer, "the payload")
            && self.expect_kind(pointer, &array, &[Kind::Array], "an array")
            && let Ok(element) = array.at("/0")
        {
            self.feed(
                pointer,
                &element,
                request,
                "an element of this array does not fit the request",
            );
        }
    }

    fn check_results(&mut self, node: Node<'t>, interaction: &Interaction, result: &Shape<'_>) {
        if let Some((pointer, equals)) = node.at("success/pointer").zip(node.at("success/equals"))
            && let Some(field) = self.follow(result, pointer, "the result")
            && let Some((_, violation)) = self.violations(&field, &[equals]).pop()
        {
            let message = format!("no result can ever be a success: {violation}");
            self.found.error(
                Code::TypeMismatch,
                equals.span(),
                message,
                "use a value that the field's schema allows",
            );
        }
        let Some(argument) =
            node.each("aggregate").next().filter(|_| self.are_sound(node, &["aggregate"]))
        else {
            return;
        };
        let (kinds, expected) = match &interaction.aggregate {
            Aggregate::Reducer(name) => {
                let input = self.contract.ports[name].input.clone();
                return self.feed(
                    argument,
                    result,
                    &input.shape(),
                    "the result does not fit the reducer's `input`",
                );
            }
            Aggregate::Tally(_) => (SCALARS, "text, a number or a boolean"),
            _ => (NUMBERS, "a number"),
        };
        if let Some(field) = self.follow(result, argument, "the result") {
            self.expect_kind(argument, &field, kinds, expected);
        }
    }

    /// Those of `values` that break a schema. That one cannot be checked is reported here.
    pub(super) fn violations(
        &mut self,
        shape: &Shape<'_>,
        values: &[Node<'t>],
    ) -> Vec<(Node<'t>, Violation)> {
        let mut violations = Vec::new();
        let Some(&first) = values.first() else { return violations };
        let report = |found: &mut Findings, severity, code, value: Node<'t>, why: String| {
            let message = format!("this value cannot be checked: {why}");
            found.add(severity, code, value.span(), message, "simplify it or its schema");
        };
        let data: Vec<_> = values.iter().map(|value| value.to_json()).collect();
        match Validator::only_for(shape, &data) {
            Ok(validator) => {
                for (&value, data) in values.iter().zip(&data) {
                    match validator.validate(data) {
                        Err(it) if it.is_too_large => {
                            report(self.found, Severity::Error, Code::TooLarge, value, it.message);
                        }
                        verdict => violations.extend(verdict.err().map(|it| (value, it))),
                    }
                }
            }
            Err(why @ UnusableSchema::TooLarge) => {
                report(self.found, Severity::Error, Code::TooLarge, first, why.to_string());
            }
            Err(UnusableSchema::Refused(why)) if !self.found.has_errors() => {
                report(self.found, Severity::Warning, Code::TypeMismatch, first, why);
            }
            Err(_) => {}
        }
        violations
    }

    /// What the pointer that is written at `pointer` leads to.
    fn follow<'s>(
        &mut self,
        shape: &Shape<'s>,
        pointer: Node<'t>,
        owner: &str,
    ) -> Option<Shape<'s>> {
        let text = pointer.text().filter(|_| !self.found.is_flawed(pointer))?;
        self.follow_text(shape, text, pointer, owner)
    }

    pub(super) fn follow_text<'s>(
        &mut self,
        shape: &Shape<'s>,
        pointer: &str,
        place: Node<'t>,
        owner: &str,
    ) -> Option<Shape<'s>> {
        let (key, known) = match shape.at(pointer) {
            Ok(inner) => return Some(inner),
            Err(missing) => missing,
        };
        let help = suggest(&key, known.into_iter())
            .unwrap_or_else(|| format!("add `{key}` to the schema, or correct the pointer"));
        self.found.error(
            Code::TypeMismatch,
            place.span(),
            format!("{owner} has nothing at `{pointer}`"),
            help,
        );
        None
    }

    pub(super) fn expect_kind(
        &mut self,
        pointer: Node<'t>,
        shape: &Shape<'_>,
        kinds: &[Kind],
        expected: &str,
    ) -> bool {
        let may_be = shape.may_be(kinds);
        if !may_be {
            let message = format!(
                "`{}` needs {expected}, and `{}` is never that",
                pointer.name(),
                pointer.text().unwrap_or_default()
            );
            self.found.error(
                Code::TypeMismatch,
                pointer.span(),
                message,
                format!("point to {expected}"),
            );
        }
        may_be
    }

    /// Reports a known misfit. What cannot be decided is left to validation at run time.
    pub(super) fn feed<'s>(
        &mut self,
        place: Node<'t>,
        given: &Shape<'s>,
        accepted: &Shape<'s>,
        problem: &str,
    ) {
        let help = "use the same schema for both, or widen the one that receives";
        match fit(given, accepted) {
            _ if *given == Shape::any() => {}
            Fit::No(why) => self.found.error(
                Code::TypeMismatch,
                place.span(),
                format!("{problem}: {why}"),
                help,
            ),
            Fit::OutOfBounds(why) => {
                self.found.warn(Code::TypeMismatch, place.span(), format!("{problem}: {why}"), help)
            }
            Fit::Yes | Fit::Unknown(_) => {}
        }
    }
}

//! Prints a plan as TypeScript.

use heck::ToLowerCamelCase;
use indexmap::IndexMap;
use serde_json::Value;

use super::BANNER;
use super::addresses::Address;
use super::plan::{Body, Definition, Field, Others, Plan, Type};
use super::protocols::Protocol;
use crate::subject::Domain;
use crate::text::one_line;

const HELPERS: &str = r#"function checked(name: string, value: string, isValid: (text: string) => boolean): string {
  if (!isValid(value)) throw new RangeError(`${JSON.stringify(value)} is not a valid ${name}`);
  return value;
}

/** The parts of `subject` between fixed texts. There are none if it has another shape. */
function between(subject: string, start: string, separators: string[], end: string): string[] {
  if (!subject.startsWith(start) || !subject.slice(start.length).endsWith(end)) return [];
  let rest = subject.slice(start.length, subject.length - end.length);
  const parts: string[] = [];
  for (const separator of separators) {
    const at = rest.indexOf(separator);
    if (at < 0) return [];
    parts.push(rest.slice(0, at));
    rest = rest.slice(at + separator.length);
  }
  return [...parts, rest];
}
"#;

pub(super) fn print(plan: &Plan) -> String {
    let mut blocks = vec![format!("{BANNER}\n")];
    blocks.extend(plan.definitions.iter().map(|it| definition(plan, it)));
    blocks.extend(plan.addresses.iter().map(|it| address(plan, it)));
    blocks.extend(plan.protocols.iter().map(|it| protocol(plan, it)));
    if blocks.len() == 1 {
        blocks.push("export {};\n".to_owned());
    }
    blocks.extend(plan.addresses.iter().any(|it| !it.steps.is_empty()).then(|| HELPERS.to_owned()));
    blocks.join("\n")
}

pub(super) fn string(text: &str) -> String {
    Value::from(text).to_string()
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

fn key(name: &str) -> String {
    match name {
        // As a plain key, it would set an object's prototype.
        "__proto__" => format!("[{}]", string(name)),
        _ if is_identifier(name) => name.to_owned(),
        _ => string(name),
    }
}

pub(super) fn comment(text: Option<&str>, indent: &str) -> String {
    let line = text.map(|text| one_line(text).replace("*/", "*\\/").replace('@', "\\@"));
    line.map(|line| format!("{indent}/** {line} */\n")).unwrap_or_default()
}

pub(super) fn join(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    items.into_iter().collect::<Vec<_>>().join(separator)
}

fn type_of(plan: &Plan, of: &Type) -> String {
    type_in("", plan, of)
}

/// A type whose definitions are reached through `module`.
pub(super) fn type_in(module: &str, plan: &Plan, of: &Type) -> String {
    let type_of = |plan, of| type_in(module, plan, of);
    match of {
        Type::Any => "unknown".to_owned(),
        Type::Null => "null".to_owned(),
        Type::Boolean => "boolean".to_owned(),
        Type::Integer32 | Type::Integer | Type::Number => "number".to_owned(),
        Type::Text => "string".to_owned(),
        Type::Among(_, values) => join(values.iter().map(Value::to_string), " | "),
        Type::Nullable(inner) => format!("{} | null", type_of(plan, inner)),
        Type::Within(inner, _) => type_of(plan, inner),
        Type::List(inner) if matches!(**inner, Type::Nullable(_) | Type::Among(..)) => {
            format!("({})[]", type_of(plan, inner))
        }
        Type::List(inner) => format!("{}[]", type_of(plan, inner)),
        Type::Tuple(items) => {
            format!("[{}]", join(items.iter().map(|item| type_of(plan, item)), ", "))
        }
        Type::Map(inner) => format!("{{ [key: string]: {} }}", type_of(plan, inner)),
        Type::Named(index) => format!("{module}{}", plan.definitions[*index].name),
    }
}

fn definition(plan: &Plan, definition: &Definition) -> String {
    let name = &definition.name;
    let alias = |of: String| format!("export type {name} = {of};\n");
    let guard = |of: &str, test: String| {
        format!("\nexport function is{name}(text: string): {of} {{\n  return {test};\n}}\n")
    };
    let item = match &definition.body {
        Body::Alias(of) => alias(type_of(plan, of)),
        Body::Text(_) => alias("string".to_owned()),
        Body::Union(alternatives) => {
            alias(join(alternatives.iter().map(|of| type_of(plan, of)), " | "))
        }
        Body::Enum(values) => {
            let values = || values.iter().map(|value| string(value));
            alias(join(values(), " | "))
                + &guard(
                    &format!("text is {name}"),
                    format!("[{}].includes(text)", join(values(), ", ")),
                )
        }
        Body::Token(domain) => alias("string".to_owned()) + &guard("boolean", token_test(domain)),
        Body::Struct(fields, others) => {
            format!("export interface {name} {{\n{}}}\n", members(plan, fields, others))
        }
    };
    comment(definition.description.as_deref(), "") + &item
}

fn token_test(domain: &Domain) -> String {
    let Domain::Text { alphabet, min, max, prefix } = domain else { return "true".to_owned() };
    let fixed = prefix.chars().count();
    let rest =
        format!("/^[{}]{{{},{}}}$/", alphabet.class(), min.saturating_sub(fixed), max - fixed);
    match prefix.encode_utf16().count() {
        0 => format!("{rest}.test(text)"),
        units => format!("text.startsWith({}) && {rest}.test(text.slice({units}))", string(prefix)),
    }
}

fn members(plan: &Plan, fields: &[Field], others: &Others) -> String {
    let member = |field: &Field| {
        let (doc, optional) =
            (comment(field.description.as_deref(), "  "), if field.required { "" } else { "?" });
        format!("{doc}  {}{optional}: {};\n", key(&field.name), type_of(plan, &field.of))
    };
    // An index signature must take in the named fields too, so it can say no more than this.
    let index = if matches!(others, Others::Kept(_)) || fields.is_empty() {
        "  [key: string]: unknown;\n"
    } else {
        ""
    };
    fields.iter().map(member).collect::<String>() + index
}

fn protocol(plan: &Plan, protocol: &Protocol) -> String {
    let requests = protocol.requests.iter().map(|(name, (body, replies))| {
        let reply = match replies.as_slice() {
            [] => "unknown".to_owned(),
            replies => join(replies.iter().map(|of| type_of(plan, of)), " | "),
        };
        format!("    {}: {{ body: {}; reply: {reply} }};\n", key(name), type_of(plan, body))
    });
    let one_way = |messages: &IndexMap<String, Type>| -> String {
        messages
            .iter()
            .map(|(name, of)| format!("    {}: {};\n", key(name), type_of(plan, of)))
            .collect()
    };
    let groups = [
        ("requests", requests.collect()),
        ("sends", one_way(&protocol.sends)),
        ("pushes", one_way(&protocol.pushes)),
    ];
    let groups = groups.map(|(group, members)| match members.as_str() {
        "" => format!("  {group}: object;\n"),
        _ => format!("  {group}: {{\n{members}  }};\n"),
    });
    let doc = comment(protocol.description.as_deref(), "");
    format!("{doc}export interface {} {{\n{}}}\n", protocol.name, groups.concat())
}

fn address(plan: &Plan, address: &Address) -> String {
    let mut lines = vec![format!("address: {},", string(&address.text))];
    lines.extend(address.filter.iter().map(|filter| format!("filter: {},", string(filter))));
    if !address.filters.is_empty() {
        let filters = address
            .filters
            .iter()
            .map(|(name, filter)| format!("{}: {}", key(name), string(filter)));
        lines.push(format!("filters: {{ {} }},", join(filters, ", ")));
    }
    let mut parameters = String::new();
    if !address.steps.is_empty() {
        let fields = address
            .parameters
            .iter()
            .map(|(name, index)| format!("  {}: {};\n", key(name), plan.definitions[*index].name));
        parameters =
            format!("export interface {} {{\n{}}}\n\n", address.name, fields.collect::<String>());
        lines.extend(methods(plan, address));
    }
    let (doc, name) = (comment(Some(&address.description), ""), address.name.to_lower_camel_case());
    format!("{parameters}{doc}export const {name} = {{\n  {}\n}} as const;\n", lines.join("\n  "))
}

fn methods(plan: &Plan, address: &Address) -> Vec<String> {
    let (mut pieces, mut tests, mut fields) =
        (vec![string(&address.start)], Vec::new(), Vec::new());
    for (position, (index, after)) in address.steps.iter().enumerate() {
        let Some((name, definition)) = address.parameters.get_index(*index) else { continue };
        let guard = format!("is{}", plan.definitions[*definition].name);
        let access =
            if is_identifier(name) { format!(".{name}") } else { format!("[{}]", string(name)) };
        pieces.extend([
            format!("checked({}, parameters{access}, {guard})", string(name)),
            string(after),
        ]);
        match address.steps[..position].iter().position(|(earlier, _)| earlier == index) {
            Some(first) => tests.push(format!("part{position} !== part{first}")),
            None => {
                tests.push(format!("part{position} === undefined || !{guard}(part{position})"));
                fields.push(format!("{}: part{position}", key(name)));
            }
        }
    }
    pieces.retain(|piece| piece != "\"\"");
    let mut separators: Vec<_> = address.steps.iter().map(|(_, after)| string(after)).collect();
    let (start, end) = (string(&address.start), separators.pop().unwrap_or_default());
    let parts = join((0..address.steps.len()).map(|position| format!("part{position}")), ", ");
    let mut lines = vec![
        "/** The subject with these parameters. Throws a `RangeError` if one is not allowed. */"
            .to_owned(),
        format!("render(parameters: {}): string {{", address.name),
        "  return [".to_owned(),
    ];
    lines.extend(pieces.iter().map(|piece| format!("    {piece},")));
    lines.extend(
        [
            "  ].join(\"\");",
            "},",
            "/** The parameters of a subject, if it is one of this channel. */",
        ]
        .map(str::to_owned),
    );
    lines.push(format!("parse(subject: string): {} | undefined {{", address.name));
    lines.push(format!(
        "  const [{parts}] = between(subject, {start}, [{}], {end});",
        separators.join(", ")
    ));
    lines.extend(tests.iter().map(|test| format!("  if ({test}) return undefined;")));
    lines.extend([format!("  return {{ {} }};", fields.join(", ")), "},".to_owned()]);
    lines
}

//! Whether all that one schema sends, another accepts.
//!
//! One thing is assumed: an object that names its fields, and says nothing of others, is sent with
//! no others. Without that, adding an optional field could never be compatible.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::shape::Opaque;
use super::{Case, Kind, Shape, Validator};
use crate::limits::MAX_DEPTH;
use crate::source::{Node, escape};

/// The answer, from best to worst. All but the first say where and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    Yes,
    Unknown(String),
    /// The structure fits, but some values are out of bounds.
    OutOfBounds(String),
    No(String),
}

/// Keywords that are compared by their meaning, or that have none for validation.
const UNDERSTOOD: &str = "type enum const allOf anyOf oneOf properties required additionalProperties \
    items additionalItems minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength \
    minItems maxItems title description examples example deprecated externalDocs $comment $id \
    $schema definitions $defs";

pub(crate) fn fit<'t>(sent: &Shape<'t>, accepted: &Shape<'t>) -> Fit {
    Comparison::default().shapes(sent, accepted)
}

#[derive(Default)]
struct Comparison<'t> {
    path: Vec<String>,
    /// Pairs that fit, or are being compared: a recursive schema fits unless a finite part fails.
    assumed: IndexSet<(Shape<'t>, Shape<'t>)>,
    failed: HashMap<(Shape<'t>, Shape<'t>), Fit>,
}

impl<'t> Comparison<'t> {
    fn here(&self, what: impl std::fmt::Display) -> String {
        match self.path.as_slice() {
            [] => format!("the value {what}"),
            path => format!("`/{}` {what}", path.join("/")),
        }
    }

    fn undecided(&self, why: impl std::fmt::Display) -> Fit {
        Fit::Unknown(self.here(format!("cannot be compared: {why}")))
    }

    fn within(&mut self, key: &str, sent: &Shape<'t>, accepted: &Shape<'t>) -> Fit {
        self.path.push(escape(key));
        let fit = self.shapes(sent, accepted);
        self.path.pop();
        fit
    }

    fn shapes(&mut self, sent: &Shape<'t>, accepted: &Shape<'t>) -> Fit {
        let pair = (sent.clone(), accepted.clone());
        if let Some(known) = self.failed.get(&pair) {
            return known.clone();
        }
        let (mark, is_new) = self.assumed.insert_full(pair.clone());
        if !is_new || *accepted == Shape::any() || sent.says_the_same(accepted) {
            return Fit::Yes;
        }
        let fit = match (sent.cases(), accepted.cases()) {
            _ if self.path.len() > MAX_DEPTH => self.undecided("it is nested too deep"),
            (Err(Opaque(_, why)), _) | (_, Err(Opaque(_, why))) => self.undecided(why),
            (Ok(cases), Ok(options)) => worst(cases.iter().map(|case| match finite_values(case) {
                Some(values) => self.values(&values, case, sent, accepted, &options),
                None => self.case_among(case, &options),
            })),
        };
        if fit != Fit::Yes {
            // What was concluded from assuming this pair goes with it.
            self.assumed.truncate(mark);
            self.failed.insert(pair, fit.clone());
        }
        fit
    }

    fn values(
        &self,
        values: &[Value],
        case: &Case<'t>,
        sent: &Shape<'t>,
        accepted: &Shape<'t>,
        options: &[Case<'t>],
    ) -> Fit {
        let (sender, receiver) = match [sent, accepted].map(|it| Validator::only_for(it, values)) {
            [Ok(sender), Ok(receiver)] => (sender, receiver),
            [Err(why), _] | [_, Err(why)] => return self.undecided(why),
        };
        let mut refused = None;
        for value in values {
            match [&sender, &receiver].map(|it| it.validate(value)) {
                [Err(why), _] | [_, Err(why)] if why.is_too_large => return self.undecided(why),
                [Ok(()), Err(_)] => refused = refused.or(Some(value)),
                _ => {}
            }
        }
        // A default changes what an absent value means, which no validator sees.
        let defaults =
            |case: &Case<'t>| case.keyword("default").map(Node::to_json).collect::<Vec<_>>();
        match refused {
            Some(value) => Fit::No(self.here(format!("may be `{value}`, which is not accepted"))),
            None if options.iter().all(|it| defaults(it) != defaults(case)) => {
                self.undecided("its `default` differs")
            }
            None => Fit::Yes,
        }
    }

    fn case_among(&mut self, case: &Case<'t>, options: &[Case<'t>]) -> Fit {
        let meets = |option: &&Case<'t>| {
            (option.kind.includes(case.kind) || case.kind.includes(option.kind))
                && !are_tagged_apart(case, option)
        };
        let mut candidates: Vec<_> = options.iter().filter(meets).collect();
        if candidates.is_empty() {
            candidates.extend(options.iter().find(|option| option.kind == case.kind));
        }
        let best = candidates.iter().map(|option| self.cases(case, option)).min();
        let contested = candidates.len() > 1;
        match best {
            None => {
                Fit::No(self.here(format!("may be of type {}, which is not accepted", case.kind)))
            }
            Some(Fit::Yes) if contested && candidates.iter().any(|option| option.exclusive) => {
                self.undecided("it may match more than one branch of a `oneOf`")
            }
            Some(Fit::OutOfBounds(_)) if contested => {
                self.undecided("it is spread over several alternatives")
            }
            Some(fit) => fit,
        }
    }

    fn cases(&mut self, sent: &Case<'t>, accepted: &Case<'t>) -> Fit {
        if !accepted.kind.includes(sent.kind) {
            return Fit::No(self.here("may have a fraction, which is not accepted"));
        }
        let structure = match sent.kind {
            _ if accepted.values.is_some() => {
                Fit::OutOfBounds(self.here("may be none of the listed values"))
            }
            Kind::Object => self.objects(sent, accepted),
            Kind::Array => {
                self.arrays(sent, accepted).max(self.bounds(sent, accepted, "minItems", "maxItems"))
            }
            Kind::String => self.bounds(sent, accepted, "minLength", "maxLength"),
            _ => self.numbers(sent, accepted),
        };
        // A keyword that is not understood is harmless only if the sender obeys the very same.
        let differs = |keyword: &Node<'t>| {
            let depends_on_siblings =
                matches!(keyword.name(), "patternProperties" | "if" | "then" | "else");
            let obeys = |part: &Node<'t>| match keyword.parent().filter(|_| depends_on_siblings) {
                Some(whole) => part.says_the_same(whole),
                None => part.written(keyword.name()).is_some_and(|own| own.says_the_same(*keyword)),
            };
            !sent.parts.iter().any(obeys)
        };
        let keywords = accepted.parts.iter().flat_map(|part| part.children());
        let mut obscure = keywords.filter(|it| {
            !it.name().starts_with("x-") && !UNDERSTOOD.split(' ').any(|known| known == it.name())
        });
        obscure
            .find(differs)
            .map_or(Fit::Yes, |it| self.undecided(format!("its `{}` differs", it.name())))
            .max(structure)
    }

    fn objects(&mut self, sent: &Case<'t>, accepted: &Case<'t>) -> Fit {
        if let Some(name) = accepted.required().difference(&sent.required()).next() {
            return Fit::No(self.here(format!("may lack `{name}`, which is required")));
        }
        let mut names = sent.field_names();
        let others = sent
            .other_fields()
            .or_else(|| sent.keyword("properties").next().is_none().then(Shape::any));
        let mut fit = Fit::Yes;
        if let Some(others) = &others {
            names.extend(accepted.field_names());
            fit = self.within("*", others, &accepted.other_fields().unwrap_or_else(Shape::any));
        }
        worst(names.iter().map(|name| self.within(name, &sent.field(name), &accepted.field(name))))
            .max(fit)
    }

    fn arrays(&mut self, sent: &Case<'t>, accepted: &Case<'t>) -> Fit {
        let longest = sent.most("maxItems").unwrap_or(f64::INFINITY);
        let indices = (0..=sent.positions().max(accepted.positions()))
            .filter(|index| (*index as f64) < longest);
        worst(
            indices.map(|index| {
                self.within(&index.to_string(), &sent.item(index), &accepted.item(index))
            }),
        )
    }

    fn bounds(&self, sent: &Case<'t>, accepted: &Case<'t>, least: &str, most: &str) -> Fit {
        let too_short =
            accepted.least(least).filter(|bound| sent.least(least).unwrap_or(0.0) < *bound);
        let too_long =
            accepted.most(most).filter(|bound| sent.most(most).is_none_or(|own| own > *bound));
        let broken = too_short.map(|bound| (least, bound)).or(too_long.map(|bound| (most, bound)));
        broken.map_or(Fit::Yes, |(keyword, bound)| {
            Fit::OutOfBounds(self.here(format!("may break `{keyword}: {bound}`")))
        })
    }

    fn numbers(&self, sent: &Case<'t>, accepted: &Case<'t>) -> Fit {
        worst([("minimum", "exclusiveMinimum", 1.0), ("maximum", "exclusiveMaximum", -1.0)].map(
            |(closed, open, sign)| {
                // The least allowed value, with an upper bound mirrored into a lower one.
                let least = |case: &Case<'t>| {
                    let bounds = |keyword| {
                        case.keyword(keyword).filter_map(Node::number).map(move |it| it * sign)
                    };
                    let least = bounds(closed)
                        .chain(bounds(open).map(f64::next_up))
                        .fold(f64::NEG_INFINITY, f64::max);
                    if sent.kind == Kind::Integer { least.ceil() } else { least }
                };
                let written = |case: &Case<'t>| -> HashSet<_> {
                    [closed, open]
                        .into_iter()
                        .flat_map(|it| case.keyword(it))
                        .map(|it| (it.name(), it.scalar()))
                        .collect()
                };
                match least(accepted) {
                    bound if least(sent) < bound => {
                        Fit::OutOfBounds(self.here(format!("may be past the {closed}")))
                    }
                    bound
                        if least(sent) == bound
                            && bound.abs() >= 2f64.powi(53)
                            && written(sent) != written(accepted) =>
                    {
                        self.undecided("its bounds are too large to tell apart")
                    }
                    _ => Fit::Yes,
                }
            },
        ))
    }
}

fn worst(fits: impl IntoIterator<Item = Fit>) -> Fit {
    fits.into_iter().max().unwrap_or(Fit::Yes)
}

fn finite_values(case: &Case<'_>) -> Option<Vec<Value>> {
    case.values.clone().or_else(|| match case.kind {
        Kind::Null => Some(vec![Value::Null]),
        Kind::Boolean => Some(vec![json!(true), json!(false)]),
        _ => None,
    })
}

/// Whether a field that `sent` always has tells it from `other`, as a discriminator does.
pub(crate) fn are_tagged_apart<'t>(sent: &Case<'t>, other: &Case<'t>) -> bool {
    let tags = |case: &Case<'t>, name: &str| -> Option<Vec<Value>> {
        let cases = case.field(name).cases().ok()?;
        let texts = cases.into_iter().map(|case| case.values.filter(|_| case.kind == Kind::String));
        Some(texts.collect::<Option<Vec<_>>>()?.concat())
    };
    sent.kind == Kind::Object
        && sent.required().iter().any(|name| {
            tags(sent, name)
                .zip(tags(other, name))
                .is_some_and(|(ours, theirs)| !ours.iter().any(|it| theirs.contains(it)))
        })
}

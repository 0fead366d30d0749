//! What a schema asks of a number, a text or a list, beyond its type.

use std::ops::Bound::{self, Excluded, Included, Unbounded};

use serde_json::Number;

use super::plan::Type;
use crate::schema::Case;
use crate::source::Node;

#[derive(Clone, PartialEq)]
pub(super) struct Rules {
    /// Of a number, or of the length of a text or a list.
    pub range: Range,
    pub patterns: Vec<String>,
    /// What to say when they are broken.
    pub error: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Range {
    /// From one to the other, both included. There is no bound where the type has its own.
    Whole(Option<i128>, Option<i128>),
    Real(Bound<f64>, Bound<f64>),
    Empty,
}

impl Rules {
    /// There are none if every value of the type will do.
    pub fn new(of: &Type, case: &Case<'_>) -> Option<Rules> {
        let numbers = |min: i64, max: i64| {
            let least = whole(case, "minimum", f64::ceil)
                .chain(whole(case, "exclusiveMinimum", f64::floor).map(|it| it.saturating_add(1)));
            let most = whole(case, "maximum", f64::floor)
                .chain(whole(case, "exclusiveMaximum", f64::ceil).map(|it| it.saturating_sub(1)));
            Range::whole(least.max(), most.min(), min, max)
        };
        let lengths = |least, most| {
            let [least, most] = [least, most].map(|keyword| whole(case, keyword, f64::round));
            Range::whole(least.max(), most.min(), 0, u32::MAX.into())
        };
        let (range, noun, unit) = match of {
            Type::Integer32 => (numbers(i32::MIN.into(), i32::MAX.into()), "a number", ""),
            Type::Integer => (numbers(i64::MIN, i64::MAX), "a number", ""),
            Type::Number => (Range::real(case), "a number", ""),
            Type::Text => (lengths("minLength", "maxLength"), "text", " characters"),
            Type::List(_) => (lengths("minItems", "maxItems"), "a list", " items"),
            _ => return None,
        };
        let patterns = case.keyword("pattern").filter(|_| *of == Type::Text);
        let patterns: Vec<_> = patterns.filter_map(Node::text).map(str::to_owned).collect();
        let expected = match range.in_words() {
            Some(words) if words.ends_with(" 1") => {
                format!("expected {words}{}", unit.trim_end_matches('s'))
            }
            Some(words) => format!("expected {words}{unit}"),
            None if patterns.is_empty() => return None,
            None => format!("expected {noun}"),
        };
        let expected = patterns.iter().fold(expected, |text, it| format!("{text}, matching {it}"));
        let error = case.keyword("x-error").find_map(Node::text).map_or(expected, str::to_owned);
        Some(Rules { range, patterns, error })
    }
}

/// A keyword's arguments. Whole ones stay exact, which they would not as an `f64`.
fn whole(case: &Case<'_>, keyword: &str, round: fn(f64) -> f64) -> impl Iterator<Item = i128> {
    let convert = move |it: &Number| it.as_i128().or_else(|| Some(round(it.as_f64()?) as i128));
    case.keyword(keyword).filter_map(move |it| convert(it.scalar()?.as_number()?))
}

impl Range {
    fn whole(least: Option<i128>, most: Option<i128>, min: i64, max: i64) -> Range {
        let (min, max) = (i128::from(min), i128::from(max));
        let (least, most) = (least.filter(|it| *it > min), most.filter(|it| *it < max));
        if least.unwrap_or(min) > most.unwrap_or(max) {
            Range::Empty
        } else {
            Range::Whole(least, most)
        }
    }

    fn real(case: &Case<'_>) -> Range {
        let tighter = |closed: Option<f64>, open: Option<f64>, sign: f64| match (closed, open) {
            (_, Some(open)) if closed.is_none_or(|it| open * sign >= it * sign) => Excluded(open),
            _ => closed.map_or(Unbounded, Included),
        };
        let least = tighter(case.least("minimum"), case.least("exclusiveMinimum"), 1.0);
        let most = tighter(case.most("maximum"), case.most("exclusiveMaximum"), -1.0);
        match (least, most) {
            (Included(low), Included(high)) if low == high => Range::Real(least, most),
            (Included(low) | Excluded(low), Included(high) | Excluded(high)) if low >= high => {
                Range::Empty
            }
            _ => Range::Real(least, most),
        }
    }

    /// "1 to 5" or "more than 0", unless it has no bound.
    fn in_words(self) -> Option<String> {
        let closed = |bound: Option<i128>| bound.map_or(Unbounded, |it| Included(it.to_string()));
        let (least, most) = match self {
            Range::Whole(least, most) => (closed(least), closed(most)),
            Range::Real(least, most) => {
                (least.map(|it| it.to_string()), most.map(|it| it.to_string()))
            }
            Range::Empty => return Some("nothing".to_owned()),
        };
        let words = match (least, most) {
            (Included(least), Included(most)) => return Some(format!("{least} to {most}")),
            (least, most) => [("at least", "more than", least), ("at most", "less than", most)],
        };
        let words = words.into_iter().filter_map(|(closed, open, bound)| match bound {
            Included(it) => Some(format!("{closed} {it}")),
            Excluded(it) => Some(format!("{open} {it}")),
            Unbounded => None,
        });
        words.reduce(|least, most| format!("{least} and {most}"))
    }
}

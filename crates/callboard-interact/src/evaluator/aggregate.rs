//! The standard reducers.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde_json::{Number, Value};

use super::Reduction;
use crate::json::as_text;

/// Makes one value of results, each with the name of its branch.
///
/// A result with nothing at the pointer adds nothing. `first` is the one that came first.
pub(super) fn aggregate<'a>(
    reduction: &Reduction,
    results: impl Iterator<Item = (&'a str, &'a Value)>,
    first: Option<&Value>,
) -> Result<Value, &'static str> {
    let pointer = match reduction {
        Reduction::Collect | Reduction::Port => {
            return Ok(results.map(|(branch, result)| (branch, result.clone())).collect());
        }
        Reduction::First => return Ok(first.cloned().unwrap_or_default()),
        Reduction::Sum(pointer)
        | Reduction::Min(pointer)
        | Reduction::Max(pointer)
        | Reduction::Mean(pointer)
        | Reduction::Tally(pointer) => pointer,
    };
    let found = results.filter_map(|(_, result)| result.pointer(pointer));
    if let Reduction::Tally(_) = reduction {
        let mut counts = BTreeMap::<_, u64>::new();
        found.for_each(|value| *counts.entry(as_text(value)).or_default() += 1);
        return Ok(counts.into_iter().collect());
    }
    let numbers: Vec<_> = found.filter_map(Value::as_number).collect();
    let or_null = |number: Option<&Number>| Ok(number.cloned().map_or(Value::Null, Value::Number));
    let total = match reduction {
        Reduction::Min(_) => return or_null(numbers.into_iter().min_by(|a, b| compare(a, b))),
        Reduction::Max(_) => return or_null(numbers.into_iter().max_by(|a, b| compare(a, b))),
        Reduction::Mean(_) if numbers.is_empty() => return Ok(Value::Null),
        Reduction::Mean(_) => Number::from_f64(float_sum(&numbers) / numbers.len() as f64),
        _ => match numbers.iter().map(|it| it.as_i128()).sum::<Option<i128>>() {
            Some(whole) => Number::from_i128(whole),
            None => Number::from_f64(float_sum(&numbers)),
        },
    };
    total.map(Value::Number).ok_or("the sum is too large for a JSON number")
}

fn float_sum(numbers: &[&Number]) -> f64 {
    numbers.iter().filter_map(|it| it.as_f64()).sum()
}

/// Exact between integers, which a float may not tell apart.
pub(super) fn compare(a: &Number, b: &Number) -> Ordering {
    match a.as_i128().zip(b.as_i128()) {
        Some((a, b)) => a.cmp(&b),
        None => a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal),
    }
}

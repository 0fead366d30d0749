//! Finds the filters that match a subject, without looking at the others.

use std::collections::BTreeMap;

/// Values, each under a filter.
#[doc(hidden)]
#[derive(Debug)]
pub struct FilterIndex<T> {
    /// Those whose filter ends here.
    values: Vec<T>,
    by_token: BTreeMap<String, FilterIndex<T>>,
}

impl<T> Default for FilterIndex<T> {
    fn default() -> Self {
        FilterIndex { values: Vec::new(), by_token: BTreeMap::new() }
    }
}

impl<T> FilterIndex<T> {
    /// Adds a value. A filter may have any number.
    pub fn insert(&mut self, filter: &str, value: T) {
        let tokens = filter.split('.').map(str::to_owned);
        tokens.fold(self, |at, token| at.by_token.entry(token).or_default()).values.push(value);
    }

    /// Removes the chosen values of one filter.
    pub fn remove(&mut self, filter: &str, is_chosen: impl Fn(&T) -> bool) {
        let (token, rest) = first_token(filter);
        let Some(below) = self.by_token.get_mut(token) else { return };
        match rest {
            Some(rest) => below.remove(rest, is_chosen),
            None => below.values.retain(|value| !is_chosen(value)),
        }
        if below.values.is_empty() && below.by_token.is_empty() {
            self.by_token.remove(token);
        }
    }

    /// The values whose filters match. A wildcard in `subject` is matched only by wildcards.
    pub fn matching(&self, subject: &str) -> Vec<&T> {
        let mut found = Vec::new();
        self.find(Some(subject), &mut found);
        found
    }

    fn find<'a>(&'a self, subject: Option<&str>, found: &mut Vec<&'a T>) {
        let Some((token, rest)) = subject.map(first_token) else {
            return found.extend(&self.values);
        };
        let literal = Some(token).filter(|token| !matches!(*token, "*" | ">"));
        for (token, rest) in
            literal.map(|it| (it, rest)).into_iter().chain([("*", rest), (">", None)])
        {
            if let Some(below) = self.by_token.get(token) {
                below.find(rest, found);
            }
        }
    }
}

impl<F: AsRef<str>, T> FromIterator<(F, T)> for FilterIndex<T> {
    fn from_iter<I: IntoIterator<Item = (F, T)>>(entries: I) -> Self {
        let mut index = FilterIndex::default();
        entries.into_iter().for_each(|(filter, value)| index.insert(filter.as_ref(), value));
        index
    }
}

fn first_token(subject: &str) -> (&str, Option<&str>) {
    subject.split_once('.').map_or((subject, None), |(token, rest)| (token, Some(rest)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn matches(filter: &str, subject: &str) -> bool {
        let mut tokens = subject.split('.');
        for wanted in filter.split('.') {
            match tokens.next() {
                Some(_) if wanted == ">" => return true,
                Some(token) if wanted == "*" || wanted == token => {}
                _ => return false,
            }
        }
        tokens.next().is_none()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..<_>::default() })]

        #[test]
        fn it_finds_what_trying_each_filter_would_and_keeps_nothing_of_those_removed(
            filters in prop::collection::vec("([ab*][.]){0,2}[ab*>]", 0..24),
            subject in "([ab*][.]){0,3}[ab*>]",
        ) {
            let mut index: FilterIndex<_> = filters.iter().zip(0..).collect();
            for (removed, filter) in filters.iter().enumerate() {
                let mut found: Vec<_> = index.matching(&subject).into_iter().copied().collect();
                found.sort_unstable();
                let expected = (removed..filters.len()).filter(|at| matches(&filters[*at], &subject));
                prop_assert_eq!(found, expected.collect::<Vec<_>>());
                index.remove(filter, |value| *value == removed);
            }
            prop_assert!(index.by_token.is_empty());
        }
    }
}

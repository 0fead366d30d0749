//! Which sets of subjects meet, and which cover another.

use std::collections::BTreeMap;

use super::{Domain, Subject, Token};

impl Subject {
    /// A concrete subject that is in both sets. The answer is exact.
    pub fn overlap(&self, other: &Subject) -> Option<String> {
        let length = self.tokens.len().max(other.tokens.len());
        let fits =
            |it: &Subject| it.tokens.len() == length || it.tokens.last() == Some(&Token::Rest);
        if !fits(self) || !fits(other) {
            return None;
        }
        // Positions that a repeated parameter ties together get one class, and so one value.
        let mut classes: Vec<usize> = (0..length).collect();
        for tokens in [&self.tokens, &other.tokens] {
            for (position, token) in tokens.iter().enumerate() {
                if let Token::Parameter(..) = token {
                    let first = tokens.iter().position(|earlier| earlier == token)?;
                    let (kept, merged) = (classes[first], classes[position]);
                    classes
                        .iter_mut()
                        .filter(|class| **class == merged)
                        .for_each(|class| *class = kept);
                }
            }
        }
        let values = classes.iter().map(|class| {
            let positions = (0..length).filter(|position| classes[*position] == *class);
            common_value(
                positions.flat_map(|at| [self.tokens.get(at), other.tokens.get(at)]).flatten(),
            )
        });
        Some(values.collect::<Option<Vec<_>>>()?.join("."))
    }

    /// Whether each of its subjects matches one of `filters`, which have no parameters.
    pub fn is_covered_by(&self, filters: &[Subject]) -> bool {
        is_covered(&self.tokens, filters.iter().map(Subject::tokens).collect())
    }
}

fn common_value<'a>(tokens: impl Iterator<Item = &'a Token>) -> Option<String> {
    let (mut literal, mut domains) = (None, Vec::<&Domain>::new());
    for token in tokens {
        match token {
            Token::Literal(text) if *literal.get_or_insert(text) != text => return None,
            Token::Parameter(_, domain) => domains.push(domain),
            _ => {}
        }
    }
    match literal {
        Some(text) => domains.iter().all(|domain| domain.contains(text)).then(|| text.clone()),
        None => Domain::common_value(&domains),
    }
}

fn is_covered(tokens: &[Token], filters: Vec<&[Token]>) -> bool {
    let Some((token, later)) = tokens.split_first() else {
        return filters.iter().any(|filter| filter.is_empty());
    };
    if filters.is_empty() || filters.contains(&&[Token::Rest][..]) {
        return !filters.is_empty();
    }
    // `None` stands for a value that no filter names.
    let covers = |value: Option<&String>| {
        let passing = filters.iter().filter_map(|filter| match filter.split_first()? {
            (Token::Literal(text), _) if Some(text) != value => None,
            (_, later) => Some(later),
        });
        is_covered(later, passing.collect())
    };
    match token {
        Token::Literal(text) => covers(Some(text)),
        Token::Parameter(_, domain) => match &**domain {
            Domain::Enum(values) => {
                let is_named =
                    |value: &String| filters.iter().any(|it| literal_at(it, 0) == Some(value));
                if values.iter().all(is_named) {
                    values.iter().map(Some).all(covers)
                } else {
                    covers(None)
                }
            }
            Domain::Text { .. } => covers(None),
        },
        Token::Any => covers(None),
        Token::Rest => false,
    }
}

fn literal_at(tokens: &[Token], position: usize) -> Option<&String> {
    match tokens.get(position)? {
        Token::Literal(text) => Some(text),
        _ => None,
    }
}

/// For each subject, an earlier one that it overlaps and may not, and a subject that they share.
///
/// Subjects are split by their literal tokens first, so that most pairs are never compared.
pub(crate) fn overlaps(
    subjects: &[&Subject],
    must_differ: impl Fn(usize, usize) -> bool,
) -> Vec<Option<(usize, String)>> {
    let mut search = Search { subjects, must_differ, found: vec![None; subjects.len()] };
    let all: Vec<usize> = (0..subjects.len()).collect();
    search.pair(&all, &all, 0);
    search.found
}

struct Search<'a, F> {
    subjects: &'a [&'a Subject],
    must_differ: F,
    found: Vec<Option<(usize, String)>>,
}

/// Subjects by their token at one position.
#[derive(Default)]
struct Split<'a> {
    ended: Vec<usize>,
    rest: Vec<usize>,
    variable: Vec<usize>,
    literal: BTreeMap<&'a str, Vec<usize>>,
}

impl<'a, F: Fn(usize, usize) -> bool> Search<'a, F> {
    /// Pairs subjects that may agree before `position`.
    fn pair(&mut self, later: &[usize], earlier: &[usize], position: usize) {
        if later.iter().max() <= earlier.iter().min() || earlier.is_empty() {
            return;
        }
        let (left, right) = (self.split(later, position), self.split(earlier, position));
        self.compare(&left.ended, &right.ended);
        self.compare(&left.rest, earlier);
        self.compare(later, &right.rest);
        for (text, group) in &left.literal {
            self.pair(group, right.literal.get(text).map_or(&[], Vec::as_slice), position + 1);
        }
        let literals =
            |split: &Split<'_>| split.literal.values().flatten().copied().collect::<Vec<_>>();
        self.pair(&literals(&left), &right.variable, position + 1);
        self.pair(
            &left.variable,
            &[right.variable.as_slice(), &literals(&right)].concat(),
            position + 1,
        );
    }

    fn split(&self, indices: &[usize], position: usize) -> Split<'a> {
        let mut split = Split::default();
        for &index in indices {
            let group = match self.subjects[index].tokens.get(position) {
                None => &mut split.ended,
                Some(Token::Rest) => &mut split.rest,
                Some(Token::Literal(text)) => split.literal.entry(text).or_default(),
                Some(_) => &mut split.variable,
            };
            group.push(index);
        }
        split
    }

    fn compare(&mut self, later: &[usize], earlier: &[usize]) {
        for &index in later {
            if self.found[index].is_none() {
                let mut others = earlier
                    .iter()
                    .filter(|&&other| other < index && (self.must_differ)(index, other));
                self.found[index] = others.find_map(|&other| {
                    Some((other, self.subjects[index].overlap(self.subjects[other])?))
                });
            }
        }
    }
}

use std::fmt;

use indexmap::IndexSet;
use serde::Deserialize;

use crate::text::names;

/// The values that one token of a subject may take.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Domain {
    /// One of these.
    Enum(IndexSet<String>),
    /// A prefix, and then characters of an alphabet.
    Text {
        /// What follows the prefix.
        alphabet: Alphabet,
        /// The fewest characters, the prefix included.
        min: usize,
        /// The most characters, the prefix included.
        max: usize,
        /// What every value starts with. It may be empty.
        prefix: String,
    },
}

/// A set of characters. Each holds those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Alphabet {
    /// `0-9a-f`.
    Hex,
    /// `a-z0-9_-`.
    Lower,
    /// `A-Za-z0-9_-`.
    #[default]
    Ascii,
}

impl Alphabet {
    /// Its characters, as the inside of a regular expression's `[...]`.
    pub(crate) fn class(self) -> &'static str {
        match self {
            Alphabet::Hex => "0-9a-f",
            Alphabet::Lower => "a-z0-9_-",
            Alphabet::Ascii => "A-Za-z0-9_-",
        }
    }

    /// Whether it has this character.
    pub fn contains(self, character: char) -> bool {
        match character {
            '0'..='9' | 'a'..='f' => true,
            'g'..='z' | '_' | '-' => self >= Alphabet::Lower,
            'A'..='Z' => self == Alphabet::Ascii,
            _ => false,
        }
    }
}

/// The domain of a parameter that declares none: 1 to 128 characters of [`Alphabet::Ascii`].
impl Default for Domain {
    fn default() -> Self {
        Domain::Text {
            alphabet: Alphabet::Ascii,
            min: 1,
            max: Domain::DEFAULT_MAX,
            prefix: String::new(),
        }
    }
}

impl Domain {
    pub(crate) const DEFAULT_MAX: usize = 128;

    /// Whether `token` is one of its values.
    pub fn contains(&self, token: &str) -> bool {
        match self {
            Domain::Enum(values) => values.contains(token),
            Domain::Text { alphabet, min, max, prefix } => {
                (*min..=*max).contains(&token.chars().count())
                    && token
                        .strip_prefix(prefix.as_str())
                        .is_some_and(|rest| rest.chars().all(|it| alphabet.contains(it)))
            }
        }
    }

    /// A value that is in all of `domains`, if there is one.
    pub(crate) fn common_value(domains: &[&Domain]) -> Option<String> {
        let in_all = |token: &String| domains.iter().all(|domain| domain.contains(token));
        let (mut longest_prefix, mut length) = ("", 1);
        for domain in domains {
            match domain {
                Domain::Enum(values) => return values.iter().find(|it| in_all(it)).cloned(),
                Domain::Text { min, prefix, .. } => {
                    length = length.max(*min);
                    longest_prefix = std::cmp::max_by_key(longest_prefix, prefix, |it| it.len());
                }
            }
        }
        // Any common value starts with the longest prefix, and `a` is in every alphabet.
        Some(format!("{longest_prefix:a<length$}")).filter(in_all)
    }

    /// Whether each of its values is also one of `other`.
    pub fn is_within(&self, other: &Domain) -> bool {
        let (alphabet, min, max, prefix) = match self {
            Domain::Enum(values) => return values.iter().all(|value| other.contains(value)),
            Domain::Text { alphabet, min, max, prefix } => (*alphabet, *min, *max, prefix),
        };
        let fixed = prefix.chars().count();
        let lengths = [min.max(fixed), max];
        let mut characters = ('-'..='z').filter(|it| alphabet.contains(*it));
        if let Domain::Enum(values) = other {
            let size = characters.count() as f64;
            let all: f64 =
                (lengths[0]..=max).map(|length| size.powi((length - fixed) as i32)).sum();
            return values.iter().filter(|value| self.contains(value)).count() as f64 == all;
        }
        // Between two alphabets only the extreme lengths and single characters can differ.
        characters.all(|filler| {
            let padded =
                |length: usize| prefix.chars().chain(std::iter::repeat(filler)).take(length);
            lengths.iter().all(|&length| other.contains(&padded(length).collect::<String>()))
        })
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Domain::Enum(values) => f.write_str(&names(values, "or")),
            Domain::Text { alphabet, min, max, prefix } => {
                let length = if min == max { min.to_string() } else { format!("{min} to {max}") };
                match prefix.as_str() {
                    "" => write!(f, "{length} characters of `{}`", alphabet.class()),
                    _ => write!(f, "{length} characters: `{prefix}`, then `{}`", alphabet.class()),
                }
            }
        }
    }
}

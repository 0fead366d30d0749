//! NATS subjects whose tokens are typed.

mod domain;
mod overlap;

use std::fmt;
use std::sync::Arc;

pub use domain::{Alphabet, Domain};
pub(crate) use overlap::overlaps;

use crate::limits::MAX_TOKENS;

/// A set of concrete subjects: a channel's address, or a filter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    tokens: Vec<Token>,
}

/// What stands between two dots.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// This text.
    Literal(String),
    /// `{name}`: a value of the domain. Where a name is repeated, so is its value.
    Parameter(String, Arc<Domain>),
    /// `*`: any one token.
    Any,
    /// A final `>`: one or more tokens.
    Rest,
}

/// Why text is not a subject, or a subject cannot be rendered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SubjectError {
    /// Two dots meet, or one is at an end.
    #[error("it has an empty token")]
    EmptyToken,
    /// It has white space or a control character.
    #[error("it has white space or a control character")]
    Space,
    /// A parameter or a wildcard is only part of this token.
    #[error("`{0}` mixes text with a parameter or a wildcard")]
    MixedToken(String),
    /// Something follows `>`.
    #[error("`>` is not its last token")]
    RestNotLast,
    /// It has more than [`MAX_TOKENS`] tokens.
    #[error("it has more than {MAX_TOKENS} tokens")]
    TooLong,
    /// It has a wildcard, so it cannot be published to.
    #[error("it has a wildcard")]
    Wildcard,
    /// This parameter was given no value.
    #[error("`{0}` has no value")]
    Unbound(String),
    /// This parameter was given a value that is not in its domain.
    #[error("`{0}` must be {1}")]
    OutsideDomain(String, Arc<Domain>),
}

impl Subject {
    /// Reads an address, asking `domain_of` about each of its parameters.
    pub fn new(
        address: &str,
        mut domain_of: impl FnMut(&str) -> Arc<Domain>,
    ) -> Result<Subject, SubjectError> {
        let mut tokens = Vec::new();
        for text in address.split('.') {
            let name = text.strip_prefix('{').and_then(|it| it.strip_suffix('}'));
            let token = match (text, name) {
                _ if tokens.last() == Some(&Token::Rest) => return Err(SubjectError::RestNotLast),
                _ if tokens.len() == MAX_TOKENS => return Err(SubjectError::TooLong),
                ("*", _) => Token::Any,
                (">", _) => Token::Rest,
                (_, Some(name)) if check_literal(name).is_ok() => {
                    Token::Parameter(name.to_owned(), domain_of(name))
                }
                _ => check_literal(text).map(|()| Token::Literal(text.to_owned()))?,
            };
            tokens.push(token);
        }
        Ok(Subject { tokens })
    }

    /// Its tokens.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Whether it has `*` or `>`.
    pub(crate) fn has_wildcard(&self) -> bool {
        self.tokens.iter().any(|token| matches!(token, Token::Any | Token::Rest))
    }

    /// The concrete subject in which each parameter has the value that `value_of` gives it.
    pub fn render<'a>(
        &self,
        value_of: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<String, SubjectError> {
        let texts = self.tokens.iter().map(|token| match token {
            Token::Literal(text) => Ok(text.as_str()),
            Token::Parameter(name, domain) => match value_of(name) {
                Some(value) if domain.contains(value) => Ok(value),
                Some(_) => Err(SubjectError::OutsideDomain(name.clone(), domain.clone())),
                None => Err(SubjectError::Unbound(name.clone())),
            },
            Token::Any | Token::Rest => Err(SubjectError::Wildcard),
        });
        Ok(texts.collect::<Result<Vec<_>, _>>()?.join("."))
    }

    /// The name and value of each parameter, if `concrete` is one of its subjects.
    pub fn parse<'a>(&self, concrete: &'a str) -> Option<Vec<(&str, &'a str)>> {
        let mut values: Vec<(&str, &str)> = Vec::new();
        let mut texts = concrete.split('.');
        for token in &self.tokens {
            let text = texts.next().filter(|text| !text.is_empty())?;
            match token {
                Token::Literal(literal) if literal == text => {}
                Token::Parameter(name, domain) if domain.contains(text) => {
                    match values.iter().find(|(earlier, _)| earlier == name) {
                        Some((_, value)) if *value != text => return None,
                        Some(_) => {}
                        None => values.push((name, text)),
                    }
                }
                Token::Any => {}
                Token::Rest => return texts.all(|text| !text.is_empty()).then_some(values),
                _ => return None,
            }
        }
        texts.next().is_none().then_some(values)
    }

    /// The subscription that gets all its subjects: each parameter becomes `*`.
    pub fn filter(&self) -> Subject {
        self.filter_but_for("")
    }

    /// The same for subscribers that each have their own value of one parameter.
    pub(crate) fn filter_but_for(&self, kept: &str) -> Subject {
        let widen = |token: &Token| match token {
            Token::Parameter(name, _) if name != kept => Token::Any,
            other => other.clone(),
        };
        Subject { tokens: self.tokens.iter().map(widen).collect() }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts = self.tokens.iter().map(|token| match token {
            Token::Literal(text) => text.clone(),
            Token::Parameter(name, _) => format!("{{{name}}}"),
            Token::Any => "*".to_owned(),
            Token::Rest => ">".to_owned(),
        });
        f.write_str(&texts.collect::<Vec<_>>().join("."))
    }
}

/// Whether `text` can be one token of a concrete subject.
pub(crate) fn check_literal(text: &str) -> Result<(), SubjectError> {
    if text.is_empty() {
        Err(SubjectError::EmptyToken)
    } else if text.contains(|it: char| it.is_whitespace() || it.is_control()) {
        Err(SubjectError::Space)
    } else if text.contains(['.', '{', '}', '*', '>']) {
        Err(SubjectError::MixedToken(text.to_owned()))
    } else {
        Ok(())
    }
}

/// Splits an address of any protocol into each parameter's name with the text before it, and the
/// text after the last.
pub(crate) fn placeholders(mut address: &str) -> (Vec<(&str, &str)>, &str) {
    let mut found = Vec::new();
    while let Some((before, (name, after))) =
        address.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        found.push((before, name));
        address = after;
    }
    (found, address)
}

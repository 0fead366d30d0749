//! AsyncAPI contracts that also say who is asked, and when that is done.

pub use callboard_contract::{
    Alphabet, Bundle, Change, Code, Contract, Diagnostic, Diff, Domain, Error, Explanation,
    Generated, Impact, Report, Schema, Severity, Subject, SubjectError, Target, Token, UnknownName,
    UnusableSchema, Validator, Violation, build, limits, model, profile_schema,
};

//! Interaction contracts: AsyncAPI documents that also say who is asked, and when that is done.
//!
//! [`Contract::load`] checks a document and gives its [`model`], or a [`Report`] of all that is
//! wrong with it. Everything else starts from that model, so nothing runs on an unchecked contract.

mod bundle;
mod check;
mod diff;
mod docs;
mod explain;
mod findings;
mod generate;
pub mod limits;
pub mod model;
mod report;
mod schema;
mod source;
mod structure;
mod subject;
mod text;

pub use bundle::Bundle;
pub use check::{Error, read_document};
pub use diff::{Change, Diff, Impact};
pub use explain::{Explanation, UnknownName};
pub use findings::{Code, Severity};
pub use generate::{Generated, Target, build};
pub use model::Contract;
pub use report::{Diagnostic, Report};
pub use schema::{Schema, UnusableSchema, Validator, Violation};
pub use structure::profile_schema;
pub use subject::{Alphabet, Domain, Subject, SubjectError, Token};

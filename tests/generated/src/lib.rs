//! The code that is generated from some contracts, so that it is linted and can be run.

/// The folder that has a folder of generated files for each contract.
pub const FOLDER: &str = env!("OUT_DIR");

macro_rules! generated {
    ($($name:ident),*) => {$(
        #[allow(missing_docs, reason = "a schema need have no description")]
        pub mod $name {
            pub mod contract {
                include!(concat!(env!("OUT_DIR"), "/", stringify!($name), "/contract.rs"));
            }
            pub mod interactions {
                include!(concat!(env!("OUT_DIR"), "/", stringify!($name), "/interactions.rs"));
            }
        }
    )*};
}

generated!(review, patterns, exchanges, awkward);

#[cfg(doctest)]
#[doc = include_str!("../../../docs/generated-calls.md")]
struct Manual;

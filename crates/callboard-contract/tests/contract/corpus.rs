//! Other people's documents, against the official parser's verdicts.

use std::path::PathBuf;

use callboard_contract::{Code, Contract, Error};

use crate::bundling::assert_bundles_alike;
use crate::toolchain::Project;

#[test]
#[ignore = "needs ASYNCAPI_CORPUS: a folder of documents, with their verdicts in verdicts.tsv"]
fn every_verdict_is_shared_and_every_valid_document_works_throughout() {
    let folder = PathBuf::from(std::env::var_os("ASYNCAPI_CORPUS").expect("ASYNCAPI_CORPUS"));
    let verdicts = std::fs::read_to_string(folder.join("verdicts.tsv")).unwrap();
    let mut valid = Vec::new();
    for row in verdicts.lines().skip(1) {
        let [file, verdict, ..] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        match Contract::load(folder.join(file)) {
            Ok(contract) => {
                assert_eq!(verdict, "valid", "{file}");
                assert_bundles_alike(file, &contract);
                assert!(
                    contract.to_html().contains("<h1>") && contract.to_markdown().starts_with("# ")
                );
                valid.push((file.replace(|it: char| !it.is_ascii_alphanumeric(), "_"), contract));
            }
            Err(Error::Invalid(report)) => {
                let is_older = report.diagnostics[0].message.starts_with("AsyncAPI 2.");
                assert!(
                    verdict == "invalid"
                        || is_older && report.diagnostics[0].code == Code::UnsupportedVersion,
                    "{file}: {report}"
                );
            }
            Err(unreadable) => panic!("{unreadable}"),
        }
    }
    let samples = Project::new("corpus", &valid).check();
    println!("{} valid documents, {samples} values passed between the languages", valid.len());
    assert!(samples >= valid.len());
}

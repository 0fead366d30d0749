//! A folder with the example contracts, in which the command is run.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

pub const REVIEW: &str = include_str!("../../../../contracts/review.yaml");

pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        fs::create_dir(folder.0.path().join("contracts")).unwrap();
        folder.write("contracts/review.yaml", REVIEW);
        folder
            .write("contracts/patterns.yaml", include_str!("../../../../contracts/patterns.yaml"));
        folder.write(
            "contracts/directory.yaml",
            include_str!("../../../../contracts/directory.yaml"),
        );
        folder.write("wrong.yaml", &REVIEW.replace("quorum: 2", "quorum: 0"));
        folder
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::write(self.0.path().join(file), text).unwrap();
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap()
    }

    /// Runs a command that must end with `status`, and gives its standard output and error.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> [String; 2] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_callboard"));
        let output = command.args(arguments.split(' ')).current_dir(&self.0).output().unwrap();
        let texts = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(status), "{arguments}: {texts:?}");
        texts
    }
}

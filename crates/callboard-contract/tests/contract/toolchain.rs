//! Generated code for many contracts, as one Rust crate and one TypeScript project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use callboard_contract::{Contract, Target};
use callboard_servers::NodeTools;
use serde_json::{Value, json};

use crate::in_crate;

const MANIFEST: &str = r#"[package]
name = "generated"
edition = "2024"

[dependencies]
regress = "0"
serde = { version = "1", features = ["derive"] }
serde_json = "1"

[workspace]
"#;

const RELAY: &str = "
#[track_caller]
fn relay<T: serde::Serialize + serde::de::DeserializeOwned>(line: Option<&str>) {
    let value: T = serde_json::from_str(line.unwrap()).unwrap();
    println!(\"{}\", serde_json::to_string(&value).unwrap());
}";

pub struct Project {
    folder: PathBuf,
    /// A type, as `module.Name`, and a value of it.
    samples: Vec<(String, Value)>,
}

impl Project {
    pub fn new(name: &str, contracts: &[(impl AsRef<str>, Contract)]) -> Project {
        let mut project = Project {
            folder: Path::new(env!("CARGO_TARGET_TMPDIR")).join(name),
            samples: Vec::new(),
        };
        _ = fs::remove_dir_all(project.folder.join("src"));
        fs::create_dir_all(project.folder.join("src/bin")).unwrap();
        let (mut library, mut index) = (String::new(), String::new());
        for (module, contract) in contracts {
            let module = module.as_ref();
            let [rust, typescript] =
                [Target::Rust, Target::TypeScript].map(|it| contract.generate(it).unwrap());
            project.write(&format!("src/{module}.rs"), &rust.text);
            project.write(&format!("src/{module}.ts"), &typescript.text);
            library += &format!("pub mod {module};\n");
            index += &format!("export * as {module} from \"./{module}.js\";\n");
            for ((channel, key), name) in &rust.payload_types {
                let payload = &contract.channels[channel].messages[key].payload;
                let (schema, validator) =
                    (payload.to_json().unwrap(), payload.validator().unwrap());
                let values = (0..2)
                    .map(|choice| sample(&schema, &schema, choice, 0))
                    .filter(|it| validator.validate(it).is_ok());
                project.samples.extend(values.map(|value| (format!("{module}.{name}"), value)));
            }
        }
        project.write("Cargo.toml", MANIFEST);
        project.write("src/lib.rs", &library);
        project.write("src/all.ts", &index);
        project.copy("../../Cargo.lock", "Cargo.lock");
        NodeTools::install(&in_crate("../..")).unwrap().lend_to(&project.folder).unwrap();
        project.copy("tests/toolchain/eslint.config.js", "eslint.config.js");
        project.copy("tests/toolchain/tsconfig.json", "src/tsconfig.json");
        project
    }

    pub fn add_usage(&self) {
        self.copy("tests/toolchain/usage.rs", "src/bin/usage.rs");
        self.copy("tests/toolchain/usage.ts", "src/usage.ts");
    }

    /// Lints all, and has TypeScript send each sample to Rust and type what comes back.
    pub fn check(&self) -> usize {
        let calls: String = self
            .samples
            .iter()
            .map(|(name, _)| {
                format!("relay::<generated::{}>(lines.next());\n", name.replace('.', "::"))
            })
            .collect();
        let input = "let text = std::fs::read_to_string(\"sent.jsonl\").unwrap();\nlet mut lines = text.lines();";
        self.write("src/bin/relay.rs", &format!("{RELAY}\nfn main() {{\n{input}\n{calls}}}\n"));
        self.write_typed("src/send.ts", self.samples.iter().map(|(_, value)| value));
        self.run("npx tsc --project src");
        self.write("sent.jsonl", &self.run("node src/built/send.js"));
        self.run("cargo clippy --quiet -- -D warnings");
        let relayed: Vec<Value> = self
            .run("cargo run --quiet --bin relay")
            .lines()
            .map(|it| it.parse().unwrap())
            .collect();
        self.write_typed("src/back.ts", relayed.iter());
        self.run("npx tsc --project src");
        self.run("npx eslint src/*.ts eslint.config.js");
        let returned = self.run("node src/built/back.js");
        assert_eq!(returned.lines().count(), self.samples.len());
        for (line, (name, sent)) in returned.lines().zip(&self.samples) {
            assert_eq!(line.parse::<Value>().unwrap(), *sent, "{name}");
        }
        if self.folder.join("src/usage.ts").exists() {
            self.run("node src/built/usage.js");
            self.run("cargo run --quiet --bin usage");
        }
        self.samples.len()
    }

    fn write_typed<'a>(&self, file: &str, values: impl Iterator<Item = &'a Value>) {
        let line = |((name, _), value): (&(String, Value), _)| {
            format!("console.log(JSON.stringify({value} satisfies all.{name}));\n")
        };
        let lines: String = self.samples.iter().zip(values).map(line).collect();
        self.write(file, &format!("import type * as all from \"./all.js\";\n{lines}"));
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.folder.join(file), text).unwrap();
    }

    fn copy(&self, from: &str, to: &str) {
        fs::copy(in_crate(from), self.folder.join(to)).unwrap();
    }

    fn run(&self, line: &str) -> String {
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(&self.folder);
        let output = command
            .env("CARGO_TARGET_DIR", self.folder.with_file_name("generated-target"))
            .output();
        let output = output.unwrap_or_else(|error| panic!("`{program}` is needed: {error}"));
        let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert!(
            output.status.success(),
            "`{line}` failed in {}:\n{out}{errors}",
            self.folder.display()
        );
        out.into_owned()
    }
}

/// A value that is likely to satisfy a schema, with every field that it names.
fn sample(root: &Value, schema: &Value, choice: usize, depth: usize) -> Value {
    let inner = |schema| sample(root, schema, choice, depth + 1);
    let pick = |keyword: &str| schema[keyword].as_array().map(|all| &all[choice % all.len()]);
    if let Some(pointer) = schema["$ref"].as_str() {
        return sample(root, root.pointer(&pointer[1..]).unwrap(), choice, depth);
    }
    if let Some(value) = schema.get("const").or(pick("enum")) {
        return value.clone();
    }
    let fields = schema["properties"].as_object().into_iter().flatten().filter(|_| depth < 5);
    let mut object: serde_json::Map<_, _> =
        fields.map(|(name, it)| (name.clone(), inner(it))).collect();
    let parts =
        schema["allOf"].as_array().into_iter().flatten().chain(pick("oneOf")).chain(pick("anyOf"));
    for part in parts.filter(|_| depth < 5).map(inner) {
        let Value::Object(fields) = part else { return part };
        object.extend(fields);
    }
    match (pick("type").unwrap_or(&schema["type"]).as_str(), &schema["items"]) {
        (Some("string"), _) => {
            "a".repeat(schema["minLength"].as_u64().unwrap_or(1) as usize).into()
        }
        (Some("integer"), _) => schema["minimum"].as_i64().unwrap_or(1).into(),
        (Some("number"), _) => (schema["minimum"].as_f64().unwrap_or(0.0) + 0.25).into(),
        (Some("boolean"), _) => true.into(),
        (Some("null"), _) => Value::Null,
        (Some("array"), Value::Array(tuple)) => tuple.iter().map(inner).collect(),
        (Some("array"), items) if depth < 5 => json!([inner(items)]),
        (Some("array"), _) => json!([]),
        _ => object.into(),
    }
}

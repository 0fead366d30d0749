//! Diagnostics, and the forms in which they are printed.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;
use serde_json::json;

use crate::findings::{Code, Finding, Findings, Severity};
use crate::source::Tree;
use crate::text::{counted, printable};

/// One finding, at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// Its kind.
    pub code: Code,
    /// Whether it stops the contract from being used.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// The file's path, as it was reached.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
    /// What to do about it.
    pub help: String,
    #[serde(skip)]
    excerpt: String,
    #[serde(skip)]
    underlined: Range<usize>,
}

/// Every finding of a check, in the order of the source. It displays as rustc's errors do.
#[derive(Clone, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    /// The findings.
    pub diagnostics: Vec<Diagnostic>,
}

impl Report {
    pub(crate) fn new(tree: &Tree, found: Findings) -> Report {
        let mut findings = found.list;
        findings.sort();
        findings.dedup_by(|a, b| (a.span, &a.message) == (b.span, &b.message));
        let mut diagnostics = Vec::new();
        for in_file in findings.chunk_by(|a, b| a.span.file == b.span.file) {
            let file = &tree.files[in_file[0].span.file];
            let mut cursor = Cursor { text: &file.text, offset: 0, line: 1, column: 1 };
            let name = file.path.display().to_string();
            diagnostics.extend(in_file.iter().map(|finding| cursor.locate(finding, &name)));
        }
        Report { diagnostics }
    }

    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.count(Severity::Error) > 0
    }

    fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|it| it.severity == severity).count()
    }

    /// "2 errors, 1 warning".
    pub fn summary(&self) -> String {
        let [errors, warnings] = [Severity::Error, Severity::Warning].map(|it| self.count(it));
        format!("{}, {}", counted(errors, "error"), counted(warnings, "warning"))
    }

    /// The text that it displays as, with a terminal's colours.
    pub fn to_colored(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        self.diagnostics.iter().map(|diagnostic| diagnostic.render(renderer) + "\n\n").collect()
    }

    /// One object: `{"diagnostics": [...]}`.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// A SARIF 2.1.0 log, for code scanning.
    pub fn to_sarif(&self) -> String {
        let codes: std::collections::BTreeSet<_> =
            self.diagnostics.iter().map(|it| it.code).collect();
        let rules: Vec<_> = codes.iter().map(|code| json!({ "id": code })).collect();
        let results = self.diagnostics.iter().map(|it| {
            json!({
                "ruleId": it.code,
                "level": it.severity,
                "message": { "text": format!("{}\nhelp: {}", it.message, it.help) },
                "locations": [{ "physicalLocation": {
                    "artifactLocation": { "uri": crate::text::uri_part(&it.file.replace('\\', "/")) },
                    "region": { "startLine": it.line, "startColumn": it.column },
                } }],
            })
        });
        let driver =
            json!({ "name": "callboard", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
        let results: Vec<_> = results.collect();
        let run = json!({
            "tool": { "driver": driver },
            "columnKind": "unicodeCodePoints",
            "results": results,
        });
        format!("{:#}\n", json!({ "version": "2.1.0", "runs": [run] }))
    }

    /// Workflow commands, which GitHub Actions shows on a pull request's lines.
    pub fn to_github(&self) -> String {
        let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let command = |it: &Diagnostic| {
            let Diagnostic { severity, line, column, code, .. } = it;
            let file = data(&it.file).replace(':', "%3A").replace(',', "%2C");
            let text = data(&format!("{}\nhelp: {}", it.message, it.help));
            format!("::{severity} file={file},line={line},col={column},title={code}::{text}\n")
        };
        self.diagnostics.iter().map(command).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(&Renderer::plain()).trim_end())
    }
}

/// The same as `Display`, so that `unwrap` and `?` in `main` print something to act on.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl Diagnostic {
    fn render(&self, renderer: &Renderer) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let origin =
            annotate_snippets::Origin::path(&self.file).line(self.line).char_column(self.column);
        let mut snippet = Snippet::source(&self.excerpt)
            .line_start(self.line)
            .annotation(AnnotationKind::Primary.span(self.underlined.clone()));
        let mut group = annotate_snippets::Group::with_title(
            level.primary_title(&self.message).id(self.code.to_string()),
        );
        // The renderer counts the column in the excerpt, which is wrong once that has been cut.
        if self.excerpt[..self.underlined.start].chars().count() + 1 == self.column {
            snippet = snippet.path(&self.file);
        } else {
            group = group.element(origin);
        }
        renderer.render(&[group.element(snippet).element(Level::HELP.message(&self.help))])
    }
}

/// Moves forward through a file, so that placing all its findings reads it once.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    column: usize,
}

impl Cursor<'_> {
    /// How much of a line is shown on each side. Minified JSON is all one line.
    const REACH: usize = 160;

    fn locate(&mut self, finding: &Finding, file: &str) -> Diagnostic {
        let text = self.text;
        let start = text.floor_char_boundary(finding.span.start).max(self.offset);
        for (at, character) in text[self.offset..start].char_indices() {
            let ends_line = character == '\n'
                || character == '\r' && !text[self.offset + at..].starts_with("\r\n");
            (self.line, self.column) =
                if ends_line { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        self.offset = start;
        let before = &text[text.floor_char_boundary(start.saturating_sub(Self::REACH))..start];
        let before = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let after = &text[start..text.floor_char_boundary(start + Self::REACH)];
        let after = after.split(['\n', '\r']).next().unwrap_or_default();
        let length = after.floor_char_boundary(finding.span.end.saturating_sub(start));
        Diagnostic {
            code: finding.code,
            severity: finding.severity,
            message: printable(&finding.message),
            file: file.to_owned(),
            line: self.line,
            column: self.column,
            help: printable(&finding.help),
            excerpt: format!("{before}{after}"),
            underlined: before.len()..before.len() + length,
        }
    }
}

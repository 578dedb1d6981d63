//! The pages of a knowledge base.

use crate::parts;

/// Each is a concept, then the index beside it.
pub const PAGES: &[&str] = &[
    "---\ntype: Note\ntitle: \"A\"\ntags: [a, b]\ntimestamp: 2026-01-02T03:04:05Z\n---\n# A\n[b](/b.md#c) [[d|e]] \
     ![i](<a%20b.png>)\n\n[r]: ../x.md\n```\n[no](no.md)\n```\n¦# Index\n* [A](a.md) - text\n",
    "\u{feff}---\r\ntype: x\r\nsources:\r\n  - resource: ./a.md\r\n---\r\ntoken = ghp_0123456789\r\n¦---\nokf_version: \"0.1\"\n---\n",
];

/// Any page can be checked, and each finding names its file.
pub fn pages_are_linted(input: &str) {
    let base = tempfile::tempdir().expect("a temporary folder");
    for (name, text) in ["a.md", "index.md"].into_iter().zip(parts::<2>(input)) {
        std::fs::write(base.path().join(name), text).expect("a new file");
    }
    let findings = terret_kb::lint(base.path()).expect("a base with damaged pages can still be checked");
    assert!(findings.iter().all(|finding| finding.file.is_some()));
}

use std::fs;

use terret_clients::Registry;

use super::*;

const CLAUDE: &str = r#"{"type":"call-started","sessionId":"s","name":"Skill","input":{"skill":"deploy"}}
{"type":"user","uuid":"u1","cwd":"/src/app/src","timestamp":"2026-03-01T10:00:00Z","message":{"content":"<command-name>/db:reset</command-name>"}}
{"type":"assistant","timestamp":"2026-03-02T10:00:00Z","message":{"content":[{"type":"tool_use","id":"t1","name":"Skill","input":{"skill":"deploy"}}]}}
{"type":"api-request-blob","message":{"content":[{"type":"tool_use","id":"t9","name":"Skill","input":{"skill":"deploy"}}]}}
{"type":"assistant","timestamp":"2026-03-03T10:00:00Z","message":{"content":[{"type":"tool_use","id":"t2","name":"Agent","input":{"subagent_type":"reviewer"}}]}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t3","name":"Agent","input":{"prompt":"no type"}}]}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t4","name":"Skill","inp"#;

const CODEX: &str = r#"{"type":"session_meta","payload":{"cwd":"/src/app"}}
{"type":"response_item","payload":{"type":"message","id":"m1","role":"user","content":[{"text":"<skill>\n<name>typed</name>\n<path>/a/typed/SKILL.md</path>"}]}}
{"type":"response_item","payload":{"type":"message","role":"developer","content":[{"text":"- idle: (file: r1/idle/SKILL.md)"}]}}
{"type":"response_item","payload":{"type":"function_call","name":"exec_command","call_id":"c1","arguments":"{\"cmd\":\"type .agents\\\\skills\\\\deploy\\\\SKILL.md skills/*/SKILL.md\"}"}}
{"type":"response_item","payload":{"type":"custom_tool_call","name":"apply_patch","call_id":"c2","input":"*** Update File: skills/edited/SKILL.md"}}
{"type":"response_item","payload":{"type":"function_call","name":"spawn_agent","call_id":"c3","arguments":"{\"agent_type\":\"reviewer\"}"}}
"#;

fn read(client: &str, files: &[(&str, &str)], window: Window<'_>) -> History {
    let home = tempfile::tempdir().unwrap();
    for (path, text) in files {
        fs::create_dir_all(home.path().join(path).parent().unwrap()).unwrap();
        fs::write(home.path().join(path), text).unwrap();
    }
    history(&Registry::default().client(client).unwrap(), |path| home.path().join(path.as_str()), window).unwrap()
}

fn claude(text: &str, window: Window<'_>) -> History {
    read("claude", &[(".claude/projects/p/a.jsonl", text)], window)
}

fn counts(history: &History) -> Vec<String> {
    history.uses.iter().map(|(item, tally)| format!("{item} {}", tally.count)).collect()
}

fn within(project: &str) -> Window<'_> {
    Window { project: Some(Path::new(project)), since: None }
}

#[test]
fn only_the_conversations_own_rows_count() {
    for text in [CLAUDE.to_owned(), format!("\u{feff}{}", CLAUDE.replace('\n', "\r\n"))] {
        let history = claude(&text, within("/src/app"));
        assert_eq!(counts(&history), ["skill/db:reset 1", "skill/deploy 1", "agent/reviewer 1"]);
        assert_eq!((history.transcripts, history.unreadable), (1, 0));
    }
}

#[test]
fn other_projects_and_earlier_days_are_left_out() {
    let elsewhere = claude(CLAUDE, within("/src/ap"));
    assert_eq!((elsewhere.uses.len(), elsewhere.transcripts, elsewhere.unreadable), (0, 0, 0));
    let recent = claude(CLAUDE, Window { project: None, since: "2026-03-03T00:00:00Z".parse().ok() });
    assert_eq!(counts(&recent), ["agent/reviewer 1"]);
}

#[test]
fn a_forked_session_repeats_no_use() {
    let files = [(".codex/sessions/2026/rollout-a.jsonl", CODEX), (".codex/sessions/2026/rollout-b.jsonl", CODEX)];
    let history = read("codex", &files, within("/src/app"));
    assert_eq!(counts(&history), ["skill/deploy 1", "skill/typed 1", "agent/reviewer 1"]);
}

#[test]
fn a_call_that_is_written_again_counts_once() {
    let row = r#"{"type":"gemini","toolCalls":[{"id":"1","name":"activate_skill","args":{"name":"deploy"}}]}"#;
    let log = format!("{row}\n{row}\n");
    let files = [(".gemini/tmp/app/chats/session-1.jsonl", &*log), (".gemini/tmp/app/.project_root", "/src/app")];
    assert_eq!(counts(&read("gemini", &files, within("/src/app"))), ["skill/deploy 1"]);
    assert!(read("gemini", &files, within("/other")).uses.is_empty());
}

#[test]
fn logs_that_name_no_folder_count_for_every_project() {
    let kiro = r#"{"kind":{"BuiltIn":{"FileRead":{"operations":[{"path":"/a/skills/old/SKILL.md"},{"path":"/a/b.md"}]}}}}
{"payload":{"type":"tool_call","toolCallId":"1","toolName":"disclose_context","args":{"name":"new"}}}
{"payload":{"type":"message","content":"see /a/skills/idle/SKILL.md"}}"#;
    let history = read("kiro", &[(".kiro/sessions/cli/a.jsonl", kiro)], within("/src/app"));
    assert_eq!((counts(&history), history.every_project), (vec!["skill/new 1".into(), "skill/old 1".into()], true));
    let calls = r#"[{"name":"view_file","args":{"AbsolutePath":"/a/skills/deploy/SKILL.md"}},
        {"name":"invoke_subagent","args":{"Subagents":[{"TypeName":"scout"}]}}]"#;
    let row = format!(r#"{{"type":"PLANNER_RESPONSE","tool_calls":{}}}"#, calls.replace('\n', ""));
    let file = ".gemini/antigravity-cli/brain/1/.system_generated/logs/transcript.jsonl";
    assert_eq!(counts(&read("antigravity", &[(file, &row)], within("/src/app"))), ["skill/deploy 1", "agent/scout 1"]);
}

#[test]
fn a_changed_format_is_reported_and_not_taken_for_silence() {
    let huge = CLAUDE.replacen("\"deploy\"}}]", &format!("\"deploy\",\"args\":\"{}\"}}}}]", "x".repeat(3 << 20)), 1);
    for (text, reason) in [
        (CLAUDE.replace("\"skill\"", "\"skillName\""), "has no `input.skill`"),
        (CLAUDE.replace("\"cwd\"", "\"dir\""), "where the session ran"),
        (format!("{CLAUDE}\n").replace("assistant", "model").repeat(9), "no row is a turn"),
        ("\u{1}\u{2} packed".to_owned(), "no row is a turn"),
        (huge, "over 2 MiB"),
        (format!("{CLAUDE}\n"), "is not JSON"),
    ] {
        let history = claude(&text, within("/src/app"));
        assert_eq!((history.transcripts, history.unreadable), (0, 1), "{reason}");
        assert!(history.warnings[0].message.contains(reason), "{:?}", history.warnings);
    }
}

#[test]
fn a_session_without_an_answer_is_no_fault() {
    for text in ["", r#"{"type":"queue-operation","sessionId":"s"}"#] {
        assert_eq!(claude(text, Window::default()).unreadable, 0);
    }
}

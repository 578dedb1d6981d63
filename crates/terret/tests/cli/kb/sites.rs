//! Pages as site generators and note-taking tools have them.

use serde_json::json;

use super::{Client, base};

#[test]
fn a_move_leaves_alone_what_is_no_path_from_the_page() {
    let text = "<a :href=\"item.url\">a</a> [b](@site/b.md) ![c](~/c.png) [d](www.example.com)\n\n\
        <pre>&lt;img src=\"e.png\"&gt; f[0](g.h)</pre>\n\n\
        <Tab>\n    ```js\n    one()\n\n    calls[0](event.data)\n    ```\n</Tab>\n";
    let sandbox = base(&format!("-- x/a.mdx --\n{text}"));
    Client::of(&sandbox).change("concept_move", "x/a.mdx", json!({"to": "y/a"}));
    assert_eq!(sandbox.read("y/a.mdx"), text);
}

#[test]
fn a_move_rewrites_links_within_components_and_tags() {
    let text = "<Note>\nSee [a](x/a.md), not `[a](./a.md)`\n</Note>\n\n<p>[a](x/a.md)</p>\n\n\
        <Tabs>\n  <Tab>\n\n    [a](x/a.md)\n    <Card href=\"x/a\" />\n\n  </Tab>\n</Tabs>\n\n\
        <div>\n<a title=\"1 > 0\"\n  href=x/a.md>a</a>\n</div>\n";
    let image = "<img srcset=\"i.png, j.png 2x\">\n";
    let sandbox = base(&format!("-- b.mdx --\n{text}-- x/a.md --\n{image}-- x/i.png --\n-- x/j.png --\n"));
    assert_eq!(Client::of(&sandbox).change("concept_move", "x/a", json!({"to": "y/a"}))["findings"], json!([]));
    assert_eq!(sandbox.read("b.mdx"), text.replace("x/a", "y/a"));
    assert_eq!(sandbox.read("y/a.md"), "<img srcset=\"../x/i.png, ../x/j.png 2x\">\n");
}

#[test]
fn a_name_may_have_an_apostrophe_or_a_wide_space() {
    let sandbox = base("-- a.md --\n---\nup: '[[b]]'\n---\n[b](b.md) [[b]]\n\n[b]: b.md\n-- b.md --\nText\n");
    let (mut client, before) = (Client::of(&sandbox), sandbox.read("a.md"));
    let name = "Ann's\u{3000}page";
    assert_eq!(client.change("concept_move", "b", json!({"to": name}))["findings"], json!([]));
    assert!(sandbox.read("a.md").contains("up: '[[Ann''s\u{3000}page]]'"));
    client.change("concept_move", name, json!({"to": "b"}));
    assert_eq!(sandbox.read("a.md"), before);
}

#[test]
fn a_wikilink_keeps_its_definition() {
    let text = "[[old]] [[old#Top|it]]\n\n[old]: old.md \"Title\"\n[old#Top|it]: old.md#top\n";
    let sandbox = base(&format!("-- a.md --\n{text}-- old.md --\n# Top\n"));
    Client::of(&sandbox).change("concept_move", "old", json!({"to": "new"}));
    assert_eq!(sandbox.read("a.md"), text.replace("old", "new"));
}

#[test]
fn a_folder_is_renamed_with_its_index() {
    let sandbox =
        base("-- a.md --\n[g](guide/)\n-- guide/index.md --\nRead [this](b.md).\n-- guide/b.md --\n[up](./)\n");
    let mut client = Client::of(&sandbox);
    for name in ["index", "b"] {
        let moved = client.change("concept_move", &format!("guide/{name}"), json!({"to": format!("manual/{name}")}));
        assert_eq!(moved["findings"], json!([]));
    }
    assert_eq!(sandbox.read("a.md"), "[g](manual/)\n");
    assert_eq!(sandbox.read("manual/index.md"), "Read [this](b.md).\n");
    let to_root = json!({"id": "manual/index", "to": "index", "if_match": client.hash("manual/index")});
    assert_eq!(client.refusal("concept_move", to_root), "invalid-id");
}

#[test]
fn toml_frontmatter_stays_at_the_top() {
    let text = "+++\n# A comment\ntitle = \"Hugo\"\n+++\nText\n";
    let sandbox = base(&format!("-- a.md --\n{text}"));
    sandbox.run("kb lint --fix").ok().says("in YAML");
    let mut client = Client::of(&sandbox);
    let read = client.call("concept_read", json!({"id": "a"}));
    assert_eq!(read["title"], "Hugo");
    let patch = json!({"id": "a", "if_match": read["content_hash"], "frontmatter": {"type": "Note"}});
    assert_eq!(client.refusal("concept_patch", patch), "invalid-frontmatter");
    assert_eq!(sandbox.read("a.md"), text);
}

#[test]
fn a_heading_s_anchor_finds_it_and_is_no_part_of_it() {
    let sandbox = base("-- a.md --\n# 简介 {#intro}\n## 用法 {#usage}\nText\n## GET /users/{id}\n");
    let mut client = Client::of(&sandbox);
    for section in ["#usage", "用法", "用法 {#usage}"] {
        let read = client.call("concept_read", json!({"id": "a", "section": section}));
        assert_eq!([&read["title"], &read["body"]], ["简介", "## 用法 {#usage}\nText\n"]);
    }
    assert_eq!(
        client.call("concept_read", json!({"id": "a", "outline": true}))["outline"][2]["heading"],
        "GET /users/{id}"
    );
}

#[test]
fn a_write_keeps_the_next_heading_and_mixed_line_endings() {
    let sandbox = base("-- a.md --\n# A\none\n\nB\n=\ntwo\n\n# C\n");
    let mut client = Client::of(&sandbox);
    client.change("concept_write", "a", json!({"section": "A", "body": "# A\n1"}));
    client.change("concept_write", "a", json!({"section": "B", "body": "# B\n<hr>\n\n<div>2</div>"}));
    assert_eq!(sandbox.read("a.md"), "# A\n1\n\n# B\n<hr>\n\n<div>2</div>\n\n# C\n");

    std::fs::write(sandbox.path("a.md"), "one\r\ntwo\n").unwrap();
    sandbox.git("commit --quiet --all --message mixed").ok();
    client.change("concept_write", "a", json!({"body": "one\r\ntwo\nthree\n"}));
    assert_eq!(sandbox.read("a.md"), "one\r\ntwo\nthree\n");
}

#[test]
fn a_password_in_a_command_is_refused_and_a_rule_for_passwords_is_not() {
    let sandbox = base("");
    let mut client = Client::of(&sandbox);
    for body in
        ["curl \\\n  -u ann:q7Lm2Xv9 example.com", "curl --user 'ann:q7Lm2Xv9' x", "mysql -u ann -pq7Lm2Xv9 app"]
    {
        let write = json!({"id": "a", "frontmatter": {"type": "Note"}, "body": body});
        assert_eq!(client.refusal("concept_write", write), "secret", "{body}");
    }
    client.create(
        "a",
        "Password: 8-character minimum\n\ndocker run -u app:group10 -p3306:3306/tcp x\nmysql -p shop2026\n",
    );
}

#[test]
fn a_snippet_is_no_definition_of_a_link() {
    let sandbox = base("-- a.md --\n# A\n\nPublish it.\n\n[b]: b.md \"Publish to the web\"\n");
    let found = Client::of(&sandbox).call("search", json!({"query": "publish web"}));
    assert_eq!(found["hits"][0]["snippet"], "Publish it.");
}

use serde_json::json;

use super::{Client, each};

#[test]
fn a_question_finds_every_page_with_a_word_of_it_and_phrases_and_all_words_come_first() {
    let sandbox = crate::sandbox(
        "-- some.md --\n# Pool\n\nThe pool, the pool, the pool.\n\
         -- all.md --\n# Limits\n\nA pool has a size, and each connection takes memory from the machine that it runs on.\n\
         -- phrase.md --\n# Sizes\n\nThe connection pool has a size, and each takes memory from the machine that it runs on.\n\
         -- none.md --\n# Lunch\n\nHow do I order my lunch?\n",
    );
    let mut client = Client::of(&sandbox);
    assert_eq!(client.search("how do I set up my connection pool?")[0], "phrase");
    assert_eq!(client.search("my connection pools"), ["phrase", "all", "some"]);
    assert_eq!(client.search("\"each connection\" size pool")[..2], ["all", "phrase"]);
    assert_eq!(client.search("how do I"), ["none"]);
    let mut matched = |query| client.call("search", json!({"query": query}))["matched"].take();
    assert_eq!([matched("pool size"), matched("pool memo"), matched("pool lunch")], ["all", "prefixes", "any"]);
}

#[test]
fn words_are_stemmed_in_the_language_of_their_page() {
    let sandbox = crate::sandbox(
        "-- de.md --\nDie Häuser werden mit dem Kran gebaut.\n\
         -- ru.md --\nКопия базы хранится на сервере.\n\
         -- es.md --\nLos usuarios pagaron con las tarjetas que tenían.\n\
         -- fr.md --\n---\nlang: fr-CA\n---\nChevaux\n\
         -- en.md --\nThe jobs die when they are running out of memory.\n\
         -- en2.md --\nThis is all that we have.\n",
    );
    let mut client = Client::of(&sandbox);
    let queries = [
        ("Was ist mit dem Haus?", "de"),
        ("где копии", "ru"),
        ("pagar", "es"),
        ("cheval", "fr"),
        ("runs", "en"),
        ("die", "en"),
    ];
    for (query, id) in queries {
        assert!(client.search(query).iter().take(2).any(|hit| hit == id), "{query}");
    }
}

#[test]
fn a_hit_names_a_section_that_can_be_read() {
    let filler = "Some words.\n".repeat(3000);
    let sandbox =
        crate::sandbox(&format!("-- a.md --\n# Guide\n## Steps\n{filler}## Steps\nRotate the keys.\n## End\nKeys.\n"));
    let mut client = Client::of(&sandbox);
    let hit = client.call("search", json!({"query": "rotating keys"}))["hits"][0].take();
    assert_eq!([&hit["section"], &hit["snippet"]], ["Steps (2)", "Rotate the keys."]);
    let read = client.call("concept_read", json!({"id": "a", "section": hit["section"]}));
    assert_eq!(read["body"], "## Steps\nRotate the keys.\n");
}

#[test]
fn several_bases_merge_by_score() {
    let sandbox = crate::sandbox(
        "-- big/a.md --\nA key, in passing.\n-- big/b.md --\nOther.\n-- big/c.md --\nOther.\n-- big/d.md --\nOther.\n\
         -- small/e.md --\n# Rotate the signing key\n-- small/f.md --\nWe rotate each key.\n",
    );
    let mut client = Client::start(sandbox.command().args(["kb", "serve", "big", "small"]), json!({}));
    let found = client.call("search", json!({"query": "when do we rotate the signing key?"}));
    assert_eq!(each(&found["hits"], "id"), ["e", "f", "a"]);
}

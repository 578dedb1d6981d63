//! Tells a literal credential from a harmless literal, in configuration and in prose.
//!
//! A value in configuration is there to be used, so its name nearly settles the matter. Prose is full of samples, so
//! there the value must look real too.

mod assignments;
mod tokens;
mod values;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

use crate::server::{Piece, pieces};
use values::{Bounds, Setting};

/// What [`redact`] puts in place of a credential.
pub const REDACTED: &str = "REDACTED";

/// The key path, from `key` down, of the first literal in `value` that looks like a credential.
pub fn find(key: &str, value: &Value) -> Option<Vec<String>> {
    let below = match value {
        Value::String(text) => is_credential(key, text).then(Vec::new),
        Value::Object(map) => map.iter().find_map(|(key, value)| find(key, value)),
        Value::Array(items) => (0..items.len()).find_map(|at| {
            // `--token VALUE`
            let flag = at.checked_sub(1).and_then(|before| items[before].as_str()).filter(|flag| flag.starts_with('-'));
            find(flag.unwrap_or_default(), &items[at]).map(|_| Vec::new())
        }),
        _ => None,
    };
    below.map(|path| [vec![key.to_owned()], path].concat())
}

/// Whether `text`, the value of something called `name`, holds a literal credential. A default counts as a literal.
pub fn is_credential(name: &str, text: &str) -> bool {
    let literal = |piece| match piece {
        Piece::Text(text) | Piece::Variable { default: Some(text), .. } => text,
        Piece::Variable { .. } => "${}",
    };
    let text: String = pieces(text).into_iter().map(literal).collect();
    has_token(&text)
        || text.contains("PRIVATE KEY-----")
        || values::is_secret(
            name,
            assignments::without_scheme(text.trim_start()).trim_end(),
            Setting::Configuration,
            Bounds::Clear,
        )
        || !assignments::find(&text, Setting::Configuration).is_empty()
}

/// Whether the text holds a private key, or a word in the shape of a well-known issuer's token.
pub fn has_token(text: &str) -> bool {
    // The documented sample of an AWS key is what people test such a check with.
    tokens::find(text)
        .into_iter()
        .any(|span| text[span.clone()].starts_with("AKIA") || !values::is_stand_in(&text[span]))
}

/// Like [`has_token`], but not for one that somebody typed as an illustration.
pub fn has_issued_token(text: &str) -> bool {
    tokens::find(text).into_iter().any(|span| tokens::looks_issued(&text[span]))
}

/// The places of the credentials in prose, in order and without overlap.
pub fn in_prose(text: &str) -> Vec<Range<usize>> {
    places(text, Setting::Prose)
}

fn places(text: &str, setting: Setting) -> Vec<Range<usize>> {
    if text.contains('\r') && !text.contains('\n') {
        return places(&text.replace('\r', "\n"), setting);
    }
    let mut spans = tokens::find(text);
    spans.retain(|span| !tokens::is_sample(&text[span.clone()]));
    spans.extend(assignments::find(text, setting));
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, earlier| {
        let overlaps = next.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(next.end);
        }
        overlaps
    });
    spans
}

/// Prose without its credentials.
pub fn redact(text: &str) -> Cow<'_, str> {
    without(text, in_prose(text))
}

/// The text of a settings file without its credentials.
pub fn redact_settings(text: &str) -> Cow<'_, str> {
    without(text, places(text, Setting::Configuration))
}

fn without(text: &str, spans: Vec<Range<usize>>) -> Cow<'_, str> {
    let (mut shown, mut done) = (String::new(), 0);
    for span in spans {
        shown.extend([&text[done..span.start], REDACTED]);
        done = span.end;
    }
    if done == 0 { Cow::Borrowed(text) } else { Cow::Owned(shown + &text[done..]) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const RANDOM: &str = "q7Lm2Xv9Rt4Kp8Zw";

    #[test]
    fn credentials_are_found_wherever_they_stand_in_configuration() {
        for value in [
            json!({"ANY": format!("ghp_{}", "a1B2".repeat(9))}),
            json!({"Authorization": "Bearer 9f8e7d6c5b4a"}),
            json!({"DB": "postgres://app:s3cr3tpw@db/x"}),
            json!({"API_KEY": "${KEY:-9f8e7d6c5b4a}"}),
            json!({"HEADERS": format!(r#"{{"Authorization": "Bearer {RANDOM}"}}"#)}),
            json!({"DB_PASS": "q7Lm2Xv9"}),
            json!({"MYSQL_PWD": "q7Lm2Xv9"}),
            json!({"DB_PASSWORD": "q7Lm2Xv9$"}),
            json!({"DB_PASSWORD": "-q7Lm2Xv9Rt4K"}),
            json!({"AWS_SECRET_ACCESS_KEY": format!("/{RANDOM}{RANDOM}+Ab3/x9")}),
            json!({"DB_PASSWORD": "correct horse 9x"}),
            json!({"DB_PASSWORD": "sunshine"}),
            json!({"DB_PASSWORD": "k9yourZ81x"}),
            json!({"DB": "postgres://app:s3c/r3tPw9@host"}),
            json!({"DSN": "host=db user=app password=q7Lm2Xv9"}),
            json!({"DSN": "Server=db;Uid=app;Pwd=q7Lm2Xv9;"}),
            json!(["--api-key", "9f8e7d6c5b4a"]),
            json!(["--key", RANDOM]),
            json!(["--header", format!("Authorization:Bearer {RANDOM}")]),
            json!(["--config", format!(r#"{{"apiKey":"{RANDOM}"}}"#)]),
            json!(["-c", format!("server --token {RANDOM}")]),
            json!("https://example.org/mcp?a=1&token=9f8e7d6c5b4a"),
        ] {
            assert!(find("k", &value).is_some(), "{value}");
        }
    }

    #[test]
    fn references_and_ordinary_values_pass_in_configuration() {
        for value in [
            json!({"Authorization": "Bearer ${TOKEN}", "API_KEY": "${input:key}", "TOKEN": "YOUR_TOKEN_HERE"}),
            json!({"LOG_LEVEL": "debug", "MAX_TOKENS": "100000", "SSH_KEY": "~/.ssh/id", "SORT_KEY": "name"}),
            json!({"PWD": "/home/me/Project2", "BYPASS": "Level2Cache", "TLS_KEY": "C:\\keys\\Server2.pem"}),
            json!({"HEADERS": r#"{"Authorization": "Bearer ${TOKEN}"}"#, "PASSWORD": "%DB_PASSWORD%"}),
            json!(["-y", "sk-learn-documentation-server", "postgres://postgres:postgres@localhost/db"]),
            json!(["--key", "customerId2", "--token", "--verbose2", "ssh://git@example.com:2222/a"]),
            json!("TOKEN=$(cat token.txt) run --password \"$PASSWORD\"; echo token=$1"),
        ] {
            assert_eq!(find("k", &value), None, "{value}");
        }
    }

    #[test]
    fn prose_loses_its_credentials_and_nothing_else() {
        let token = format!("ghp_{}", "a1".repeat(18));
        for (around, secret) in [
            ("é=¦。", token.as_str()),
            ("https://me:¦@example.org", &token),
            ("postgres://app:¦@db/x", "Xk29fj3kSl2"),
            ("redis://:¦@cache:6379", "p@ss9word!x"),
            ("export DB_PASSWORD=¦", "hunter2"),
            ("password = \"¦\" # mine", "Tr0ub4dor&3"),
            ("- **Password:** `¦`", "Winter2026!"),
            ("The password: ¦.", "correct-horse-7"),
            ("{\"client_secret\": \"¦\"}", RANDOM),
            ("curl -H 'Authorization: Bearer ¦'", RANDOM),
            ("mysql --password ¦ app", RANDOM),
            ("password = \"¦\"", "correct horse 9x"),
            ("passphrase: '¦' # mine", "purple monkey dishwasher"),
            ("password = \"¦\"", "Pässw0rt9x"),
            ("Passwort: ¦ (neu)", "Grüße2026"),
            ("DB_PASSWORD=¦", "k9yourZ81x"),
            ("DB_PASSWORD='¦'", "k9<Z\"81x"),
            ("postgres://app:¦@host/db", "s3c/r3tPw9"),
            ("| Setting | Value |\n|---|---|\n| Admin password | ¦ |\n", "Xk29fj3k"),
            ("|User|Password|Note|\r\n|--|:-:|--|\r\n|deploy|`¦`|rotated2026|\r\n", "Xk29fj3k"),
            ("<server><password>¦</password></server>", "Xk29fj3k"),
            ("<wsse:Password Type=\"text\">\n  <![CDATA[¦]]>\n</wsse:Password>", "Xk29fj3k"),
            ("<add key=\"ClearTextPassword\" value=\"¦\" />", "Xk29fj3k"),
            ("- name: DB_PASSWORD\n  value: ¦\n", "Xk29fj3k"),
            ("| Host | Passwords (prod) |\n|---|---|\n| [[a\\|b]] | ¦ |\n", "Xk29fj3k"),
            ("<tr><td>Password</td>\n<td>¦</td></tr>", "Xk29fj3k"),
            ("<property name=\"password\">¦</property>", "Xk29fj3k"),
            ("<name>db.password</name>\n  <value>¦</value>", "Xk29fj3k"),
            ("<Password\n a=\"b\">¦</Password>", "Xk29fj3k"),
            ("CREATE USER app WITH PASSWORD '¦';", "Xk29fj3k"),
            ("create user app identified by '¦';", "Xk29fj3k"),
            ("define('DB_PASSWORD', '¦');", "Xk29fj3k"),
            ("source.setPassword(\"¦\");", "Xk29fj3k"),
            ("$config['password'] = '¦';", "Xk29fj3k"),
            ("const password: string = \"¦\";", "Xk29fj3k"),
            ("Password (prod):\u{a0}¦", "Xk29fj3k"),
            ("password:: ¦", "Xk29fj3k"),
            ("DB_PW ?= ¦", "Xk29fj3k"),
            ("DB_PASSWORD_PROD=¦", "Xk29fj3k"),
            ("password2: “¦”", "Xk29fj3k"),
            ("<b>Password:</b> <code>¦</code>", "Xk29fj3k"),
            ("Mot de passe : ¦", "Xk29fj3k"),
            ("Connect-Db -Password \"¦\"", "Xk29fj3k"),
            ("password: ¦", "83749261"),
            ("API key: ¦", RANDOM),
            ("SECRET_KEY_BASE=¦", RANDOM),
            ("# A\rpassword: ¦\rnext\r", "sunshine"),
            ("-----BEGIN PRIVATE KEY-----¦\n\nIt is cut short.\n\n|-----|", &format!("\n{}\nAb1=", "Ab1/".repeat(16))),
            ("password：¦", "Xk29fj3k"),
            ("数据库密码：¦。", "Xk29fj3k"),
            ("DB_PASSWORD=¦ ./run", "sunshine"),
            ("password: ¦\nuser: app", "BlueGiraffeTango"),
            ("amqp://app:¦@queue", "correcthorse"),
            ("https://¦", &format!("hooks.slack.com/services/T024BE7LD/B01N5QX2R/{RANDOM}{RANDOM}")),
            ("use ¦.", &format!("glimt-{RANDOM}{RANDOM}")),
            ("a -----BEGIN RSA PRIVATE KEY-----¦-----END", &format!("\n{}\n", "Ab1/".repeat(16))),
        ] {
            assert_eq!(redact(&around.replace('¦', secret)), around.replace('¦', REDACTED));
        }
    }

    #[test]
    fn talk_about_credentials_stays() {
        for talk in [
            "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx AKIAIOSFODNN7EXAMPLE ASIA-pacific-region-plan-2026",
            "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
            "https://user:password@host postgres://app:${DB_PASSWORD}@db https://me:<token>@host http://host:8080/a@b",
            "password: password123, PASSWORD=mysecretpassword, token: abc123, password=********",
            "password = os.environ[\"PW2\"]; token = base64.b64encode(raw); secret: ${{ secrets.S3_KEY }}",
            "Password: required. The token: see [OAuth2](auth.md). secret: db-creds-v2 password: argon2id",
            "api_key: YOUR_API_KEY_2, password: ENC[AES256_GCM,data:q7Lm2Xv9], DB_PASSWORD: /secrets/db2.sops.yaml#a",
            "password: \"Must have 8 characters\", `password=` or `token=` and \"Password: \" + name + \"!\"",
            "Password: rotated monthly\npassword: required\npassword = hashedPassword\nlogin(password=given)",
            "| Password | Meaning |\n|---|---|\n| see vault | x |\n\n| password | string | Chosen at signup |",
            "<password>${env.PW}</password> mysql -u <user> -p <password> database2 </br> 密码：请联系管理员",
            "amqp://rabbit:rabbit@queue docker://node:22-alpine@sha256:0a http://host:port/a@b PASSWORD=yourpw2",
            "https://www.youtube.com/redirect?redir_token=q7Lm2Xv9Rt4Kp8Zw&q=a [password]: page2.html",
            "<string name=\"password\">Contraseña</string> <td>Password</td><td>Mandatory</td> ['password', 'line2a']",
            "the password 'field' and getPassword('db2main'), password: 12345678, Password::Hash2Type",
            "It is identified by 'namespace'. auth.resetPassword('ann2@corp.io')\npass2: resolve",
            "--- PASS: TestParse2Files, nextPageToken: q7Lm2Xv9Rt4Kp8Zw, password: REDACTED, Token::Ed25519Signature",
        ] {
            assert_eq!(redact(talk), talk);
        }
    }
}

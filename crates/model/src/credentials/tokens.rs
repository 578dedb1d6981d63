//! Credentials that show what they are: private keys, and tokens with their issuer's prefix.

use std::collections::HashSet;
use std::ops::Range;

/// Prefixes, each group with the least length of the rest. The formats are those that gitleaks' rules describe.
const ISSUERS: [(&str, usize); 8] = [
    ("AKIA ASIA ABIA ACCA xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", 16),
    ("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ sq0atp-", 16),
    ("glpat- gldt- glft- glrt- glcbt- glptt- glsoat- gloas- glagent- GR1348941 LTAI sk-", 20),
    ("ghp_ gho_ ghr_ ghs_ ghu_ github_pat_ npm_ hf_ api_org_ AIza ntn_ lin_api_ pnu_ pul- dapi", 30),
    ("shpat_ shpca_ shppa_ shpss_ glc_ glsa_ pscale_tkn_ pscale_pw_ pscale_oauth_ sntrys_ sntryu_", 30),
    ("dop_v1_ doo_v1_ dor_v1_ dp.pt. fo1_ pplx- rubygems_ sgp_ PMAK- HRKU- AKCp xkeysib- ops_eyJ", 40),
    ("AGE-SECRET-KEY-1 pypi-AgE SG. hvs. hvb. ABSK", 50),
    // A JSON Web Token.
    ("eyJ", 60),
];
const SHORTEST: usize = 20;
/// The start of the claims of the JSON Web Token that every tutorial shows.
const SAMPLE_CLAIMS: &str = ".eyJzdWIiOiIxMjM0NTY3ODkw";

/// Their places, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        let word = rest.iter().take_while(|byte| is_token_byte(**byte)).count();
        let span = match &rest[..word] {
            b"-----BEGIN" => private_key(&text[at..]),
            _ if word >= SHORTEST || (word > 0 && rest.get(word) == Some(&b'.')) => token(&text[at..]),
            _ => None,
        };
        found.extend(span.as_ref().map(|span| at + span.start..at + span.end));
        at += span.map_or(word + 1, |span| span.end);
    }
    found
}

fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

/// The token that `text` starts with.
fn token(text: &str) -> Option<Range<usize>> {
    let start = text.as_bytes().get(..SHORTEST)?;
    if !start.iter().all(|byte| is_token_byte(*byte) || *byte == b'.') {
        return None;
    }
    let (prefix, least) = ISSUERS.iter().find_map(|(prefixes, least)| {
        prefixes.split(' ').find(|prefix| text.starts_with(prefix)).map(|prefix| (prefix, *least))
    })?;
    let has_dots = prefix == "eyJ" || prefix.ends_with('.');
    let length = text.bytes().take_while(|byte| is_token_byte(*byte) || (has_dots && *byte == b'.')).count();
    let rest = text[prefix.len()..length].trim_end_matches('.');
    let has = |kind: fn(&u8) -> bool| rest.as_bytes().iter().any(kind);
    let fits = match prefix {
        "AKIA" | "ASIA" | "ABIA" | "ACCA" => !has(u8::is_ascii_lowercase) && !rest.contains(['_', '-']),
        "eyJ" => rest.matches('.').count() >= 2,
        // Words that are joined by hyphens or underscores are a name.
        _ => {
            let is_mixed = has(u8::is_ascii_digit) || (has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase));
            is_mixed
                && rest.split(['-', '_']).any(|part| part.len() >= 10 && !part.bytes().all(|b| b.is_ascii_lowercase()))
        }
    };
    (fits && rest.len() >= least).then_some(0..prefix.len() + rest.len())
}

/// The content of the PEM private key that `text` starts with.
fn private_key(text: &str) -> Option<Range<usize>> {
    let header = &text[..text.floor_char_boundary(60)];
    let kind = header.find("PRIVATE KEY")?;
    let start = kind + header[kind..].find("-----")? + "-----".len();
    let end = text[start..].find("-----").map_or(text.len(), |length| start + length);
    let is_base64 =
        |run: &str| run.len() >= 60 && run.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=".contains(&b));
    text[start..end].split([' ', '\r', '\n', '\\']).any(is_base64).then_some(start..end)
}

/// Whether a token says that it is none.
pub fn is_sample(token: &str) -> bool {
    let is_key = token.contains(|c: char| c.is_whitespace() || c == '\\');
    !is_key && ["EXAMPLE", "xxxxx", "XXXXX", SAMPLE_CLAIMS].iter().any(|sign| token.contains(sign))
}

/// Whether a token is as varied as a random one.
pub fn looks_issued(token: &str) -> bool {
    let is_key = token.contains(char::is_whitespace);
    let is_typed = token.starts_with("eyJ") || ["12345", "abcde", "test"].iter().any(|sign| token.contains(sign));
    is_key || (!is_typed && !is_sample(token) && token.chars().collect::<HashSet<_>>().len() >= 14)
}

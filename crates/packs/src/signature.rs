//! Signed manifests: an SSHSIG over every file of a pack and its revision.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use ssh_key::{Algorithm, PublicKey, SshSig};
use terret_model::{Code, Diagnostic, Failure, RelPath, Result};
use terret_tree::Tree;

use crate::files::{self, Digests, MANIFEST, SIGNATURE};
use crate::layout::{Purpose, detect};
use crate::origin::Origin;
use crate::spec::Spec;

/// Keeps a signature made for anything else, such as a commit, from counting.
const NAMESPACE: &str = "terret-pack";
const HEADER: &str = "terret-pack 1\nrevision ";

/// What signing a pack gave.
pub struct Signed {
    pub revision: u64,
    pub files: usize,
    /// The public key that users of the pack pin.
    pub key: String,
}

/// A signature that holds.
pub(crate) struct Verified {
    pub revision: u64,
    /// The one of the pinned keys that made it.
    pub key: String,
}

/// The files that the pack's manifest lists, whether or not its signature holds.
pub(crate) fn listed(origin: &mut Origin) -> Digests {
    let manifest = origin.peek_text(&origin.manifest_folder().join(MANIFEST));
    manifest.as_deref().and_then(parse).map(|(_, digests)| digests).unwrap_or_default()
}

/// Checks that one of `lines` signed everything read from `origin`, and that nothing signed is missing.
pub(crate) fn verify(origin: &mut Origin, lines: &[String]) -> Result<Verified> {
    let keys = lines.iter().map(|key| public_key(key)).collect::<Result<Vec<_>>>()?;
    let (taken, folder) = (origin.digests().clone(), origin.manifest_folder());
    let (Some(manifest), Some(signature)) =
        (origin.text(&folder.join(MANIFEST))?, origin.text(&folder.join(SIGNATURE))?)
    else {
        return Err(refuse(Code::PackUnsigned, "a key is pinned, but the pack is not signed".into()));
    };
    let signature = SshSig::from_pem(signature.trim()).ok();
    let signed_by = |key: &PublicKey| signature.iter().any(|it| key.verify(NAMESPACE, manifest.as_bytes(), it).is_ok());
    let Some(((revision, signed), signer)) = parse(&manifest).zip(keys.iter().position(signed_by)) else {
        return Err(refuse(Code::PackSignature, format!("no pinned key signed this `{MANIFEST}`")));
    };
    if let Some(path) = taken.keys().find(|path| !signed.contains_key(*path)) {
        return Err(refuse(Code::PackSignature, format!("`{path}` was added after the pack was signed")));
    }
    for (path, digest) in &signed {
        if !origin.has(path) {
            return Err(refuse(Code::PackSignature, format!("`{path}` was removed after the pack was signed")));
        }
        let unchanged = match taken.get(path) {
            Some(found) => found == digest,
            None => files::digest(&origin.read(path)?) == *digest,
        };
        if !unchanged {
            return Err(refuse(Code::PackSignature, format!("`{path}` was changed after the pack was signed")));
        }
    }
    Ok(Verified { revision, key: key_line(&lines[signer])? })
}

/// Stages a manifest and its signature in the pack at the root of `tree`. The revision rises when the files change.
pub fn sign(tree: &mut Tree, key_file: &Path, revision: Option<u64>) -> Result<Signed> {
    let mut origin = Origin::folder(tree.system(), tree.root())?.knowing(None);
    detect::read(&mut origin, &Spec::default(), Purpose::Signing)?;
    let (digests, folder) = (origin.digests().clone(), origin.manifest_folder());
    let last = origin.text(&folder.join(MANIFEST))?.as_deref().and_then(parse);
    let least = last.map_or(1, |(revision, signed)| revision.saturating_add(u64::from(signed != digests)));
    let revision = revision.unwrap_or(least);
    if revision < least || i64::try_from(revision).is_err() {
        let problem =
            Diagnostic::error(Code::PackRevision, format!("users of the pack would refuse revision {revision}"));
        return Err(problem.hint(format!("leave out `--revision` to get {least}")).into());
    }
    let manifest = format!("{HEADER}{revision}\n{}", files::listing(&digests));
    let signature = ssh_keygen(key_file, &manifest)?;
    let signer =
        SshSig::from_pem(signature.trim()).and_then(|it| PublicKey::from(it.public_key().clone()).to_openssh());
    let key = signer.unwrap_or_default();
    public_key(&key)?;
    tree.stage_text(&folder.join(MANIFEST), &manifest)?;
    tree.stage_text(&folder.join(SIGNATURE), &signature)?;
    Ok(Signed { revision, files: digests.len(), key })
}

/// A public key as `terret.toml` holds it: without the comment, which often names a person and a machine.
pub fn key_line(line: &str) -> Result<String> {
    public_key(line)?;
    Ok(line.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
}

fn public_key(line: &str) -> Result<PublicKey> {
    PublicKey::from_openssh(line.trim()).ok().filter(|key| key.algorithm() == Algorithm::Ed25519).ok_or_else(|| {
        let hint = "a key is the `ssh-ed25519 AAAA…` line of a .pub file; `ssh-keygen -t ed25519` makes one";
        Diagnostic::error(Code::PackKey, "this is not an Ed25519 public key").hint(hint).into()
    })
}

fn parse(manifest: &str) -> Option<(u64, Digests)> {
    let mut lines = manifest.strip_prefix(HEADER)?.lines();
    let revision = lines.next()?.parse().ok()?;
    let entry = |line: &str| line.split_once('\t').and_then(|(sum, path)| Some((RelPath::new(path).ok()?, sum.into())));
    Some((revision, lines.map(entry).collect::<Option<_>>()?))
}

/// `ssh-keygen` does the signing, so agents and passphrases work and terret never sees a private key.
fn ssh_keygen(key_file: &Path, manifest: &str) -> Result<String> {
    let failed = |reason: String| {
        let hint = "give an Ed25519 private key, or the .pub file of one in your SSH agent; OpenSSH must be installed";
        Diagnostic::error(Code::PackKey, format!("ssh-keygen cannot sign: {reason}"))
            .file(key_file.display())
            .hint(hint)
    };
    #[allow(clippy::disallowed_methods, reason = "no sync signs")]
    let mut command = Command::new("ssh-keygen");
    command.args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"]).arg(key_file);
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = terret_tree::logged(command).spawn().map_err(|error| failed(error.to_string()))?;
    // If it stops reading, its own complaint says why.
    let _ = child.stdin.take().map(|mut input| input.write_all(manifest.as_bytes()));
    let output = child.wait_with_output().map_err(|error| failed(error.to_string()))?;
    if !output.status.success() {
        return Err(failed(String::from_utf8_lossy(&output.stderr).trim().to_owned()).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn refuse(code: Code, message: String) -> Failure {
    Diagnostic::error(code, message).hint("ask the pack's author to run `terret sign`, and check `keys`").into()
}

//! SSH signatures of plugins (SSHSIG), which stock `ssh-keygen -Y verify` checks too.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use ssh_key::{Fingerprint, HashAlg, PublicKey, SshSig};

use crate::problem::refusal;

/// What the signature is for, so that none made for another purpose passes.
pub const NAMESPACE: &str = "fieldlake-plugin";

/// A key's fingerprint, as `ssh-keygen -l` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signer(String);

impl Signer {
    fn of(key: &PublicKey) -> Self {
        Self(key.fingerprint(HashAlg::Sha256).to_string())
    }
}

impl std::fmt::Display for Signer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

/// A fingerprint, a public key, or the file of one.
impl FromStr for Signer {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(fingerprint @ Fingerprint::Sha256(_)) = text.parse() {
            return Ok(Self(fingerprint.to_string()));
        }
        let key = std::fs::read_to_string(text).unwrap_or_else(|_| text.into());
        let key = PublicKey::from_openssh(key.trim()).map_err(|_| {
            anyhow!("expected a fingerprint such as SHA256:47DEQ…, or a public key's file (.pub)")
        })?;
        Ok(Self::of(&key))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub signer: Signer,
    /// As `ssh-keygen` wrote it.
    #[serde(rename = "signature")]
    pub text: String,
}

impl Signature {
    /// Tells who signed these bytes, and not whether to trust them.
    pub fn check(text: &str, bytes: &[u8]) -> Result<Self> {
        let signature = SshSig::from_pem(text.replace('\r', ""))
            .map_err(|error| anyhow!("its signature cannot be read: {error}"))?;
        let key = PublicKey::from(signature.public_key().clone());
        key.verify(NAMESPACE, bytes, &signature)
            .map_err(|_| anyhow!("its signature is not one of these bytes"))?;
        Ok(Self { signer: Signer::of(&key), text: text.into() })
    }

    /// Signs through `ssh-keygen`, which knows agents, passphrases and hardware keys.
    pub fn make(key: &Path, bytes: &[u8]) -> Result<Self> {
        let mut message = tempfile::tempfile()?;
        message.write_all(bytes)?;
        std::io::Seek::rewind(&mut message)?;
        let mut command = Command::new("ssh-keygen");
        command.args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"]).arg(key);
        let signed = command.stdin(message).stderr(Stdio::inherit()).output().map_err(|error| {
            let hint = "install OpenSSH: on Debian and Ubuntu, `sudo apt install openssh-client`";
            refusal(format!("cannot run ssh-keygen: {error}"), hint)
        })?;
        ensure!(signed.status.success(), "ssh-keygen could not sign with {}", key.display());
        Self::check(&String::from_utf8_lossy(&signed.stdout), bytes)
            .with_context(|| format!("the key {} is of no use", key.display()))
    }
}

//! Keeping claims that the gateway does not use from failing a sign-in.
//!
//! The library refuses a token in which any standard claim has an unexpected type. So it is given a copy with only the
//! claims in use, and the signature is checked here, against the token as the provider sent it.

use anyhow::{Context, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use openidconnect::core::{CoreIdToken, CoreIdTokenVerifier, CoreJsonWebKey, CoreJwsSigningAlgorithm};
use openidconnect::{ClientSecret, JsonWebKey, JwsSigningAlgorithm};
use serde_json::{Map, Value};

const USED: [&str; 9] = ["iss", "sub", "aud", "azp", "exp", "iat", "nonce", "email", "email_verified"];

/// `None` if `json` is not an object.
pub(super) fn only_used(json: &[u8]) -> Option<Vec<u8>> {
    let mut claims: Map<String, Value> = serde_json::from_slice(json).ok()?;
    claims.retain(|name, _| USED.contains(&name.as_str()));
    if let Some(Value::String(verified)) = claims.get_mut("email_verified") {
        verified.make_ascii_lowercase();
    }
    serde_json::to_vec(&claims).ok()
}

/// An ID token as the provider sent it.
pub(super) struct Original {
    signed: String,
    signature: Vec<u8>,
}

impl Original {
    /// Takes it out of the token endpoint's reply, and leaves the copy in its place.
    pub(super) fn take_from(body: &mut Vec<u8>) -> Option<Original> {
        let mut reply: Value = serde_json::from_slice(body).ok()?;
        let (signed, signature) = reply["id_token"].as_str()?.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let claims = URL_SAFE_NO_PAD.encode(only_used(&URL_SAFE_NO_PAD.decode(claims).ok()?)?);
        let original = Original { signed: signed.into(), signature: URL_SAFE_NO_PAD.decode(signature).ok()? };
        reply["id_token"] = format!("{header}.{claims}.{signature}").into();
        *body = reply.to_string().into_bytes();
        Some(original)
    }

    /// `copy` has the same header, which names the algorithm and the key. `algorithms` are those the provider lists.
    pub(super) fn verify(
        &self,
        copy: &CoreIdToken,
        verifier: &CoreIdTokenVerifier<'_>,
        algorithms: &[CoreJwsSigningAlgorithm],
        secret: Option<&ClientSecret>,
    ) -> anyhow::Result<()> {
        let algorithm = copy.signing_alg()?;
        ensure!(algorithms.contains(algorithm), "the provider does not list {algorithm:?}, which signed the ID token");
        let key = if algorithm.uses_shared_secret() {
            let secret = secret.context("the ID token is signed with a client secret, and the gateway has none")?;
            CoreJsonWebKey::new_symmetric(secret.secret().clone().into_bytes())
        } else {
            copy.signing_key(verifier)?.clone()
        };
        Ok(key.verify_signature(algorithm, self.signed.as_bytes(), &self.signature)?)
    }
}

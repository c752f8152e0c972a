//! Talking to the OpenID provider. Its address comes from the operator, so the controllers' address guard does not
//! apply.

use std::cell::Cell;
use std::io;

use anyhow::{Context, ensure};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreJwsSigningAlgorithm, CoreProviderMetadata,
    CoreUserInfoClaims,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    Scope, TokenResponse,
};
use serde::{Deserialize, Serialize};

use super::claims::{Original, only_used};
use crate::config::limits::bytes;
use crate::config::{AuthMethod, Issuer, OidcSettings, Settings};
use crate::crypto::Digest;
use crate::smartzone::{self, Route};

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

pub(super) struct Provider<'a> {
    client: Client,
    algorithms: Vec<CoreJwsSigningAlgorithm>,
    secret: Option<ClientSecret>,
    settings: &'a Settings,
    is_down: Cell<bool>,
}

/// What ties the provider's answer to the browser that asked.
#[derive(Serialize, Deserialize)]
pub(super) struct Challenge {
    pub(super) state: String,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

pub(super) struct Person {
    pub(super) identity: Digest,
    /// `None` if the provider gives none, or says that it has not verified it.
    pub(super) email: Option<String>,
}

impl<'a> Provider<'a> {
    /// Asks each time, so that a change of the provider's keys needs no handling.
    pub(super) async fn discover(
        oidc: &OidcSettings,
        callback: String,
        settings: &'a Settings,
    ) -> anyhow::Result<Self> {
        let issuer = IssuerUrl::new(oidc.issuer.0.clone())?;
        let metadata = CoreProviderMetadata::discover_async(issuer, &|request| send(request, settings)).await?;
        let auth_type = match oidc.auth_method.unwrap_or_else(|| offered_method(&metadata)) {
            AuthMethod::ClientSecretBasic => AuthType::BasicAuth,
            AuthMethod::ClientSecretPost => AuthType::RequestBody,
        };
        let secret = oidc.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose().into()));
        let algorithms = metadata.id_token_signing_alg_values_supported().clone();
        let client =
            CoreClient::from_provider_metadata(metadata, ClientId::new(oidc.client_id.clone()), secret.clone());
        let client = client.set_auth_type(auth_type).set_redirect_uri(RedirectUrl::new(callback)?);
        Ok(Provider { client, algorithms, secret, settings, is_down: Cell::new(false) })
    }

    /// Whether the last request of `finish` got a server error, or no answer.
    pub(super) fn is_down(&self) -> bool {
        self.is_down.get()
    }

    async fn ask(&self, request: HttpRequest) -> io::Result<HttpResponse> {
        let reply = send(request, self.settings).await;
        self.is_down.set(!reply.as_ref().is_ok_and(|reply| !reply.status().is_server_error()));
        reply
    }

    /// Where to send the browser.
    pub(super) fn begin(&self) -> (url::Url, Challenge) {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let request = self.client.authorize_url(flow, CsrfToken::new_random, Nonce::new_random);
        let (url, state, nonce) = request.add_scope(Scope::new("email".into())).set_pkce_challenge(challenge).url();
        (url, Challenge { state: state.into_secret(), nonce, verifier })
    }

    pub(super) async fn finish(&self, code: String, challenge: Challenge) -> anyhow::Result<Person> {
        let original = &Cell::new(None);
        let http = |request| async move {
            let mut reply = self.ask(request).await?;
            original.set(Original::take_from(reply.body_mut()));
            io::Result::Ok(reply)
        };
        let exchange = self.client.exchange_code(AuthorizationCode::new(code))?;
        let tokens = exchange.set_pkce_verifier(challenge.verifier).request_async(&http).await?;
        let id_token = tokens.id_token().context("the provider sent no ID token")?;
        // Providers add audiences of their own, such as a project. The gateway must still be one, and the nonce and
        // `azp` show that the token was not issued to another.
        let verifier = self.client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let original = original.take().context("the provider's ID token cannot be read")?;
        original.verify(id_token, &verifier, &self.algorithms, self.secret.as_ref())?;
        // The signature, which has just been checked, does not fit the copy.
        let claims = id_token.claims(&verifier.insecure_disable_signature_check(), &challenge.nonce)?;
        let is_ours = claims.authorized_party().is_none_or(|party| party == self.client.client_id());
        ensure!(is_ours, "the ID token was issued to another client");
        let mut email = claims.email().cloned();
        let mut verified = claims.email_verified();
        // The standard puts the email here, though most providers copy it into the ID token.
        if email.is_none() {
            let request = self.client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()))?;
            let http = |request| async move {
                io::Result::Ok(self.ask(request).await?.map(|body| only_used(&body).unwrap_or(body)))
            };
            let info: CoreUserInfoClaims = request.request_async(&http).await?;
            email = info.email().cloned();
            verified = info.email_verified();
        }
        Ok(Person {
            identity: Digest::of(format!("{}\0{}", claims.issuer().as_str(), claims.subject().as_str())),
            email: email.filter(|_| verified != Some(false)).map(String::from),
        })
    }
}

/// A provider that lists no method takes `client_secret_basic`.
fn offered_method(metadata: &CoreProviderMetadata) -> AuthMethod {
    let offers = |method| metadata.token_endpoint_auth_methods_supported().is_some_and(|all| all.contains(&method));
    match offers(CoreClientAuthMethod::ClientSecretPost) && !offers(CoreClientAuthMethod::ClientSecretBasic) {
        true => AuthMethod::ClientSecretPost,
        false => AuthMethod::ClientSecretBasic,
    }
}

async fn send(request: HttpRequest, settings: &Settings) -> io::Result<HttpResponse> {
    let limits = &settings.limits;
    let (head, body) = request.into_parts();
    let exchange = async {
        let url = url::Url::parse(&head.uri.to_string())?;
        ensure!(Issuer::is_private(&url), "the provider names an endpoint without https");
        // Plain HTTP is for loopback, and must not leave the machine by way of a proxy.
        let route = match url.scheme() {
            "https" => Route::outbound(url.host_str().unwrap_or_default(), settings),
            _ => Route::default(),
        };
        let target = &url[url::Position::BeforePath..url::Position::AfterQuery];
        let mut request = smartzone::request(head.method.as_str().parse()?, &url, target, route, limits.oidc_request);
        for (name, value) in &head.headers {
            request = request.insert_header((name.as_str(), value.as_bytes()));
        }
        let mut reply = request.send_body(body).await.map_err(|error| anyhow::anyhow!("{error}"))?;
        let mut response = openidconnect::http::Response::builder().status(reply.status().as_u16());
        for (name, value) in reply.headers() {
            response = response.header(name.as_str(), value.as_bytes());
        }
        Ok(response.body(reply.body().limit(bytes(limits.oidc_reply_size)).await?.to_vec())?)
    };
    tokio::time::timeout(limits.oidc_request, exchange).await?.map_err(io::Error::other)
}

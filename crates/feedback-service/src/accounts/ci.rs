//! Trading a CI job's identity token for a short-lived token of one repository.

use feedback_core::identity::{Account, CiClaims, token_hash};
use feedback_core::{Digest, Role, Time, text};
use feedback_store::{TokenKind, TokenRecord, TrustRecord};
use feedback_wire::{CiExchange, CiTrust, ErrorCode, List, NewCiTrust, NewToken, Token};
use serde::Deserialize;

use super::DEFAULT_ORG;
use super::tokens::{new_record, new_secret, view};
use crate::audit::Audit;
use crate::error::parse_id;
use crate::{Accounts, Admin, Error, Result, now};

/// A token lasts as long as its job may, within these.
const SHORTEST: chrono::Duration = chrono::Duration::hours(1);
const LONGEST: chrono::Duration = chrono::Duration::hours(6);

impl Accounts {
    pub async fn ci_trusts(&self, admin: &Admin) -> Result<List<CiTrust>> {
        let items = self.resources.store.read(&admin.org).ci_trusts().await?;
        Ok(List { items, next_cursor: None }.map(trust_view))
    }

    /// `origin` is this server's address as the admin called it.
    pub async fn add_ci_trust(
        &self,
        admin: &Admin,
        request: NewCiTrust,
        origin: Option<String>,
    ) -> Result<CiTrust> {
        let NewCiTrust { kind, repo, repository_id, issuer, audience } = request;
        let options = &self.resources.options;
        let wanted = issuer.as_deref().unwrap_or(kind.public_issuer());
        let issuer = options.ci_issuers.iter().find(|issuer| issuer.is(wanted));
        let issuer = issuer.ok_or_else(|| {
            Error::invalid("issuer", "the operator must allow it, with --ci-issuer")
        })?;
        let own_address =
            options.public_url.clone().or(origin).map(|url| url.trim_end_matches('/').to_owned());
        let audience = audience.map(String::from).or(own_address);
        let audience = audience.ok_or_else(|| Error::invalid("audience", "is missing"))?;

        let mut tx = self.resources.store.write(admin.org.id).await?;
        let (issuer, repository_id) = (issuer.url().to_owned(), repository_id.to_string());
        if tx
            .ci_trusts()
            .await?
            .iter()
            .any(|one| one.issuer == issuer && one.repository_id == repository_id)
        {
            return Err(Error::new(
                ErrorCode::AlreadyExists,
                "that repository's jobs are already trusted",
            ));
        }
        let repo = tx.ensure_repo(&repo).await?;
        let trust = TrustRecord { id: tx.new_id(), kind, issuer, audience, repository_id, repo };
        tx.add_ci_trust(trust.clone()).await?;
        let trust = trust_view(trust);
        Audit::new("ci_trust.create", &trust.id).after(&trust).write(&mut tx, &admin.actor).await?;
        tx.commit().await?;
        Ok(trust)
    }

    pub async fn remove_ci_trust(&self, admin: &Admin, id: &str) -> Result<()> {
        let (mut tx, id) =
            (self.resources.store.write(admin.org.id).await?, parse_id(id, "trust")?);
        let trust = tx.ci_trusts().await?.into_iter().find(|one| one.id == id);
        let trust = trust_view(trust.ok_or_else(|| Error::not_found("trust"))?);
        tx.delete_ci_trust(id).await?;
        Audit::new("ci_trust.delete", id).before(trust).write(&mut tx, &admin.actor).await?;
        Ok(tx.commit().await?)
    }

    pub async fn exchange_ci_token(&self, request: CiExchange) -> Result<Token> {
        // The same words for every stranger, so that none learns what is trusted.
        let untrusted = || {
            Error::unauthenticated(
                "no admin has trusted this repository's CI jobs for this audience",
            )
        };
        let id_token = request.id_token.trim();
        let found =
            self.resources.org_in_path(request.org_id.as_deref().unwrap_or(DEFAULT_ORG)).await;
        let (org, config) = found
            .map_err(|error| if error.code == ErrorCode::NotFound { untrusted() } else { error })?;
        let issuers = &self.resources.options.ci_issuers;
        let issuer =
            issuers.iter().find(|issuer| issuer.is_named_by(id_token)).ok_or_else(untrusted)?;
        let mut trusts = self.resources.store.read(&org).ci_trusts().await?;
        trusts.retain(|trust| issuer.is(&trust.issuer));
        trusts.first().ok_or_else(untrusted)?;
        let audiences = Vec::from_iter(trusts.iter().map(|trust| trust.audience.as_str()));
        let verified = issuer.verify(id_token, &audiences).await?;

        let claims = CiClaims::deserialize(&verified).map_err(|_| untrusted())?;
        let named = verified["aud"]
            .as_array()
            .map_or(std::slice::from_ref(&verified["aud"]), Vec::as_slice);
        let trust = trusts.iter().find(|trust| {
            claims.repository(trust.kind) == Some(&trust.repository_id)
                && named.iter().any(|one| *one == trust.audience)
        });
        let trust = trust.ok_or_else(untrusted)?;
        let mandate = claims
            .mandate(trust.kind)
            .map_err(|why| Error::forbidden(format!("this job gets no token: {why}")))?;
        let proof_expires_at =
            Time::from_timestamp(verified["exp"].as_f64().unwrap_or(0.0) as i64, 0)
                .ok_or_else(untrusted)?;

        let mut tx = self.resources.store.write(org.id).await?;
        // Without its signature, of which there may be more than one valid spelling.
        let proof =
            Digest::of("identity token 1", id_token.rsplit_once('.').map(|(signed, _)| signed));
        if !tx.ci_trusts().await?.contains(trust) {
            return Err(untrusted());
        } else if !tx.spend_proof(proof, proof_expires_at).await? {
            return Err(Error::unauthenticated("the identity token has been used"));
        }
        let (secret, name) =
            (new_secret(), text::one_line(&format!("CI of {}", trust.repo.name), 250));
        let request = NewToken {
            name: name.parse().map_err(|cause| Error::invalid("repo", cause))?,
            role: Role::Analyzer,
            repos: Some(vec![trust.repo.name.clone()]),
            expires_at: Some(proof_expires_at.clamp(now() + SHORTEST, now() + LONGEST)),
        };
        let token = new_record(&mut tx, token_hash(&secret), request)?;
        let token = TokenRecord {
            kind: TokenKind::Ci(mandate),
            account: Account::token(trust.id),
            ..token
        };
        tx.save_token(&token).await?;
        tx.commit().await?;
        Ok(Token { token: Some(secret), ..view(token, &config.people) })
    }
}

fn trust_view(
    TrustRecord { id, kind, issuer, audience, repository_id, repo }: TrustRecord,
) -> CiTrust {
    CiTrust { id: id.to_string(), kind, repo: repo.name, repository_id, issuer, audience }
}

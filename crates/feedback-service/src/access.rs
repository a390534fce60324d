//! Who is calling, and what they may do.

use std::sync::Arc;

use feedback_core::identity::{Account, Mandate};
use feedback_core::{Feedback, RepoName, Role, Scope};
use feedback_store::{Org, PersonId, TokenId};
use feedback_wire::Me;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Who did something.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Actor {
    pub name: String,
    pub account: Option<Account>,
}

impl Actor {
    /// One of whom nothing but a name is known.
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), account: None }
    }

    /// For what the server does by itself.
    pub fn system() -> Self {
        Self::named(crate::audit::SYSTEM)
    }
}

/// Someone whose token has been checked.
#[derive(Debug, Clone)]
pub struct Caller {
    pub(crate) org: Org,
    pub(crate) actor: Actor,
    pub(crate) person: Option<PersonId>,
    pub(crate) role: Role,
    /// The only repositories that it may touch, if it is limited.
    pub(crate) repos: Option<Vec<RepoName>>,
    pub(crate) maintains: Vec<RepoName>,
    pub(crate) credential: Presented,
}

/// The token or session that a request came with.
#[derive(Debug, Clone)]
pub(crate) struct Presented {
    pub id: TokenId,
    pub is_session: bool,
    /// For a CI job's.
    pub mandate: Option<Mandate>,
}

/// Proof that a caller may decide rules and guidance where they mean to. No reviewer can have it.
pub(crate) struct Maintainer<'a>(&'a Caller);

impl std::ops::Deref for Maintainer<'_> {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        self.0
    }
}

impl Admin {
    pub(crate) fn everywhere(&self) -> Maintainer<'_> {
        Maintainer(self)
    }

    /// For what the server reads by itself.
    pub(crate) fn system(org: &Org) -> Self {
        Self(Arc::new(Caller {
            org: org.clone(),
            actor: Actor::system(),
            person: None,
            role: Role::Admin,
            repos: None,
            maintains: Vec::new(),
            credential: Presented { id: TokenId::NONE, is_session: false, mandate: None },
        }))
    }
}

impl Member {
    /// No repository means all of them, which takes an admin.
    pub(crate) fn maintainer_of(&self, repos: &[RepoName]) -> Result<Maintainer<'_>> {
        if self.describe().may_decide(repos) {
            return Ok(Maintainer(self));
        }
        Err(Error::forbidden(
            "this needs an admin, or a maintainer of each repository that it is for",
        ))
    }
}

/// Proof that a caller has at least the role numbered `ROLE`.
#[derive(Debug, Clone)]
pub struct Granted<const ROLE: usize>(Arc<Caller>);

pub type Viewer = Granted<{ Role::Viewer as usize }>;
pub type Analyzer = Granted<{ Role::Analyzer as usize }>;
pub type Member = Granted<{ Role::Member as usize }>;
pub type Admin = Granted<{ Role::Admin as usize }>;

impl<const ROLE: usize> Granted<ROLE> {
    /// The same caller under another role, if they have it.
    pub fn require<const OTHER: usize>(&self) -> Result<Granted<OTHER>> {
        Granted::check(self.0.clone())
    }

    /// The same caller with no more than `role`.
    pub fn at_most(&self, role: Role) -> Result<Self> {
        Self::check(Arc::new(Caller { role: self.role.min(role), ..Caller::clone(self) }))
    }

    pub(crate) fn check(caller: Arc<Caller>) -> Result<Self> {
        let needed = Role::ALL[ROLE];
        if caller.role < needed {
            return Err(Error::forbidden(format!(
                "this needs the {needed} role, and the token has {}",
                caller.role
            )));
        }
        Ok(Self(caller))
    }
}

impl<const ROLE: usize> std::ops::Deref for Granted<ROLE> {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.0
    }
}

impl Caller {
    pub fn describe(&self) -> Me {
        Me {
            org_id: self.org.name.clone(),
            name: self.actor.name.clone(),
            person_id: self.person.map(|id| id.to_string()),
            maintains: if self.role < Role::Member { Vec::new() } else { self.maintains.clone() },
            role: self.role,
            repos: self.repos.clone(),
        }
    }

    /// For routes that name the organisation in their path.
    pub fn belongs_to(&self, org: &str) -> Result<()> {
        if self.org.name == org { Ok(()) } else { Err(Error::not_found("organisation")) }
    }

    pub(crate) fn reaches(&self, repo: &RepoName) -> bool {
        self.repos.as_ref().is_none_or(|repos| repos.contains(repo))
    }

    pub(crate) fn must_reach(&self, repo: &RepoName) -> Result<()> {
        if self.reaches(repo) {
            Ok(())
        } else {
            Err(Error::forbidden(format!("the token does not reach {repo}")))
        }
    }

    /// A CI job speaks only for the branch or pull request that it runs on.
    pub(crate) fn must_speak_for(&self, scope: &Scope) -> Result<()> {
        if self.credential.mandate.as_ref().is_none_or(|mandate| mandate.covers(scope)) {
            return Ok(());
        }
        Err(Error::forbidden("this CI job's token is for another branch or pull request"))
    }

    /// Tells apart callers whose idempotency keys may be alike. A service's next token continues its last.
    pub(crate) fn key_space(&self) -> String {
        self.person.map_or_else(|| self.actor.name.clone(), |id| Account::person(id).to_string())
    }

    /// What names no repository is for all of them, which a limited token does not reach.
    pub(crate) fn must_write_for(&self, repo: Option<&RepoName>) -> Result<()> {
        match repo {
            Some(repo) => self.must_reach(repo),
            None if self.repos.is_none() => Ok(()),
            None => {
                Err(Error::invalid("repo", "a token that is limited to repositories must name one"))
            }
        }
    }

    pub(crate) fn may_read(&self, record: &Feedback) -> bool {
        self.repos.as_ref().is_none_or(|repos| record.may_be_read_in(repos))
    }

    /// The repositories that a list may show: the one asked for, within the token's reach.
    pub(crate) fn narrow(&self, asked: Option<RepoName>) -> Result<Option<Vec<RepoName>>> {
        match asked {
            Some(repo) => self.must_reach(&repo).map(|()| Some(vec![repo])),
            None => Ok(self.repos.clone()),
        }
    }
}

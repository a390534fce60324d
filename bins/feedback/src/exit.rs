//! Exit codes that a script can tell apart.

use std::process::ExitCode;

use feedback_client::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Other = 1,
    Usage = 2,
    Gate = 3,
    Unavailable = 4,
    Token = 5,
    Input = 6,
    Alerts = 7,
}

#[derive(Debug, thiserror::Error)]
#[error("{1}")]
struct Failure(Exit, String);

impl Exit {
    pub fn because(self, why: impl ToString) -> anyhow::Error {
        Failure(self, why.to_string()).into()
    }

    pub fn of(error: &anyhow::Error) -> Self {
        match (error.downcast_ref::<Failure>(), error.downcast_ref::<Error>()) {
            (Some(Failure(exit, _)), _) => *exit,
            (_, Some(Error::Unavailable(_))) => Self::Unavailable,
            (_, Some(Error::Refused(problem))) if matches!(problem.status, 401 | 403) => {
                Self::Token
            }
            (_, Some(Error::Refused(_))) => Self::Input,
            _ => Self::Other,
        }
    }
}

pub fn report(error: anyhow::Error) -> ExitCode {
    eprintln!("error: {error:#}");
    ExitCode::from(Exit::of(&error) as u8)
}

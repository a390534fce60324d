//! Rules, and the edits that people make to them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::lenient::present;
use crate::{Globs, Link, Name, Prose, RuleId, Severity};

/// Something that a reviewer looks for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct Rule {
    /// As findings name it.
    pub rule_id: RuleId,
    /// If people stored the rule, this replaces its findings' own, up to the ceiling.
    pub severity: Severity,
    /// A short name for it.
    pub title: Option<Name>,
    /// What the reviewer is to look for.
    pub description: Option<Prose>,
    /// Its category, such as `security`.
    pub lens: Option<Name>,
    /// If not, its findings are muted.
    #[serde(default = "enabled")]
    pub enabled: bool,
    /// Whether an undecided finding of this rule holds the gate.
    #[serde(default)]
    pub requires_review: bool,
    /// Its findings in these files are muted.
    #[serde(default)]
    pub excluded_paths: Globs,
}

fn enabled() -> bool {
    true
}

impl Rule {
    /// Enabled everywhere, with no need of review.
    pub fn new(rule_id: RuleId, severity: Severity) -> Self {
        Self {
            rule_id,
            severity,
            title: None,
            description: None,
            lens: None,
            enabled: true,
            requires_review: false,
            excluded_paths: Globs::default(),
        }
    }

    /// The rule after an edit. A person's own edit and an applied proposal both come through here.
    pub fn changed(&self, changes: RuleChanges) -> Self {
        let old = self.clone();
        Self {
            rule_id: old.rule_id,
            severity: changes.severity.unwrap_or(old.severity),
            title: changes.title.unwrap_or(old.title),
            description: changes.description.unwrap_or(old.description),
            lens: changes.lens.unwrap_or(old.lens),
            enabled: changes.enabled.unwrap_or(old.enabled),
            requires_review: changes.requires_review.unwrap_or(old.requires_review),
            excluded_paths: changes.excluded_paths.unwrap_or(old.excluded_paths),
        }
    }
}

/// An edit to a rule. A field that is left out stays; `null` clears a text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RuleChanges {
    /// The new severity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// `Some(None)` removes the title.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub title: Option<Option<Name>>,
    /// `Some(None)` removes the description.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub description: Option<Option<Prose>>,
    /// `Some(None)` removes the lens.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub lens: Option<Option<Name>>,
    /// Turns the rule on or off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// Whether its findings hold the gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requires_review: Option<bool>,
    /// Replaces all the excluded paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excluded_paths: Option<Globs>,
}

/// Makes each field from that field of two edits.
macro_rules! by_field {
    ($left:expr, $right:expr, |$a:ident, $b:ident| $value:expr) => {
        by_field!($left, $right, $a, $b, $value;
            severity title description lens enabled requires_review excluded_paths)
    };
    ($left:expr, $right:expr, $a:ident, $b:ident, $value:expr; $($field:ident)+) => {
        RuleChanges { $($field: { let ($a, $b) = (&$left.$field, &$right.$field); $value.cloned() }),+ }
    };
}

impl RuleChanges {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// This edit, followed by `later`.
    pub fn then(&self, later: &Self) -> Self {
        by_field!(self, later, |old, new| new.as_ref().or(old.as_ref()))
    }

    /// Its fields that `other` does not set.
    pub fn without(&self, other: &Self) -> Self {
        by_field!(self, other, |ours, theirs| ours.as_ref().filter(|_| theirs.is_none()))
    }

    /// Its fields that `other` sets too.
    pub fn within(&self, other: &Self) -> Self {
        by_field!(self, other, |ours, theirs| ours.as_ref().filter(|_| theirs.is_some()))
    }

    /// Its fields that would change `other`.
    pub fn differing_from(&self, other: &Self) -> Self {
        by_field!(self, other, |ours, theirs| ours.as_ref().filter(|_| ours != theirs))
    }
}

/// Every field of the rule.
impl From<Rule> for RuleChanges {
    fn from(rule: Rule) -> Self {
        Self {
            severity: Some(rule.severity),
            title: Some(rule.title),
            description: Some(rule.description),
            lens: Some(rule.lens),
            enabled: Some(rule.enabled),
            requires_review: Some(rule.requires_review),
            excluded_paths: Some(rule.excluded_paths),
        }
    }
}

/// What a scan says about one of its rules.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RuleDescription {
    /// A short name for it.
    pub title: Option<Name>,
    /// Where its tool documents it.
    pub help_uri: Option<Link>,
    /// Its tool's own labels.
    pub tags: Vec<Name>,
}

/// Each known rule's present severity: all that calibration is told about the rules.
pub type RuleSeverities<'a> = BTreeMap<&'a RuleId, Severity>;

/// The rules in force for a run. Feedback is no part of making one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ruleset<'a>(BTreeMap<&'a RuleId, Cow<'a, Rule>>);

impl<'a> Ruleset<'a> {
    /// The reviewer's `own` rules, overlaid by the `stored` ones. A stored rule that has no text
    /// keeps the reviewer's.
    pub fn overlay(own: &'a [Rule], stored: impl IntoIterator<Item = &'a Rule>) -> Self {
        let mut rules: BTreeMap<_, _> =
            own.iter().map(|rule| (&rule.rule_id, Cow::Borrowed(rule))).collect();
        for rule in stored {
            let overlaid = match rules.remove(&rule.rule_id) {
                None => Cow::Borrowed(rule),
                Some(below) => Cow::Owned(Rule {
                    title: rule.title.clone().or_else(|| below.title.clone()),
                    description: rule.description.clone().or_else(|| below.description.clone()),
                    lens: rule.lens.clone().or_else(|| below.lens.clone()),
                    ..rule.clone()
                }),
            };
            rules.insert(&rule.rule_id, overlaid);
        }
        Self(rules)
    }

    /// Overrides one rule. A rule that it lacks gets the highest severity, as any unknown one does.
    pub fn change(&mut self, id: &'a RuleId, changes: RuleChanges) {
        let unknown = || Cow::Owned(Rule::new(id.clone(), Severity::Critical));
        let changed = self.0.remove(id).unwrap_or_else(unknown).changed(changes);
        self.0.insert(id, Cow::Owned(changed));
    }

    /// The rule, enabled or not.
    pub fn get(&self, id: &RuleId) -> Option<&Rule> {
        self.0.get(id).map(AsRef::as_ref)
    }

    /// The rules to review with, by id.
    pub fn enabled(&self) -> impl Iterator<Item = &Rule> {
        self.0.values().map(AsRef::as_ref).filter(|rule| rule.enabled)
    }

    /// For applying the ceiling to whole rules.
    pub fn severities(&self) -> RuleSeverities<'a> {
        self.0.iter().map(|(id, rule)| (*id, rule.severity)).collect()
    }
}

/// Rules that were renamed: each former id, with the id that replaced it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub struct RuleAliases(pub BTreeMap<RuleId, RuleId>);

impl RuleAliases {
    /// The id after every renaming. All the ids of a cycle give the least of them.
    pub fn present_id<'a>(&'a self, id: &'a RuleId) -> &'a RuleId {
        let chain = || std::iter::successors(Some(id), |id| self.0.get(*id));
        let steps = self.0.len().min(32) + 1;
        let in_cycle = chain().skip(steps).take(steps).min();
        in_cycle.or_else(|| chain().last()).unwrap_or(id)
    }
}

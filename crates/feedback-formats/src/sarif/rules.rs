//! Finding a result's rule, and reading severity and lens from it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use feedback_core::finding::Level;
use feedback_core::{Name, RuleAliases, RuleDescription, RuleId, Severity, text};
use serde_json::Value;

use super::schema::{Component, Descriptor, Properties, Reference, Run, SarifResult, at, is};

const MAX_TAGS: usize = 20;

/// A run's rules, by id and by guid.
pub struct Rules<'a> {
    run: &'a Run<'a>,
    /// Keyed by component too, the driver being 0.
    by_name: HashMap<(usize, &'a str), &'a Descriptor>,
    in_any_component: HashMap<&'a str, &'a Descriptor>,
    overridden_levels: HashMap<&'a str, &'a str>,
}

impl<'a> Rules<'a> {
    pub fn of(run: &'a Run<'a>) -> Self {
        let (by_name, in_any_component, overridden_levels) = Default::default();
        let mut rules = Self { run, by_name, in_any_component, overridden_levels };
        for (number, component) in components(run).enumerate() {
            for rule in component.rules.iter().flatten() {
                for name in rule.id.iter().chain(&rule.guid) {
                    rules.by_name.entry((number, name)).or_insert(rule);
                    rules.in_any_component.entry(name).or_insert(rule);
                }
            }
        }
        let invocations = run.invocations.iter().flatten();
        for change in invocations
            .flat_map(|invocation| invocation.rule_configuration_overrides.iter().flatten())
        {
            let (id, _) = rules.resolve(None, None, Some(&change.descriptor));
            rules.overridden_levels.extend(id.zip(change.configuration.level.as_deref()));
        }
        rules
    }

    /// The result's rule id, and the rule's description if the file has one.
    pub fn find<'r>(&self, result: &'r SarifResult) -> (Option<&'r str>, Option<&'a Descriptor>)
    where
        'a: 'r,
    {
        self.resolve(result.rule_id.as_deref(), result.rule_index, result.rule.as_deref())
    }

    pub fn describe(&self, ids: BTreeSet<&RuleId>) -> BTreeMap<RuleId, RuleDescription> {
        let describe = |id: &RuleId| {
            let rule = self.in_any_component.get(id.as_str())?;
            let short = rule.short_description.as_ref().and_then(|short| short.text.as_deref());
            let title = short.or_else(|| rule.name.as_ref()?.as_str());
            let tags = rule.properties.iter().flat_map(tags).filter_map(|tag| tag.parse().ok());
            let help_uri = rule.help_uri.as_ref().and_then(Value::as_str);
            let description = RuleDescription {
                title: title.and_then(|title| text::one_line(title, 200).parse().ok()),
                help_uri: help_uri.and_then(|uri| uri.parse().ok()),
                tags: tags.take(MAX_TAGS).collect(),
            };
            Some((id.clone(), description))
        };
        ids.into_iter().filter_map(describe).collect()
    }

    pub fn renamed(&self) -> RuleAliases {
        let rules = components(self.run).flat_map(|component| component.rules.iter().flatten());
        let aliases = rules.flat_map(|rule| {
            // An id that a rule of the file still has was not given up.
            let former = rule.deprecated_ids.iter().flatten();
            let former = former.filter(|id| !self.in_any_component.contains_key(id.as_str()));
            former
                .filter_map(|former| Some((former.parse().ok()?, rule.id.as_ref()?.parse().ok()?)))
        });
        RuleAliases(aliases.collect())
    }

    fn resolve<'r>(
        &self,
        id: Option<&'r str>,
        index: Option<i64>,
        reference: Option<&'r Reference>,
    ) -> (Option<&'r str>, Option<&'a Descriptor>)
    where
        'a: 'r,
    {
        let id =
            id.or(reference.and_then(|rule| rule.id.as_deref())).filter(|id| !id.trim().is_empty());
        let (number, component) =
            self.component(reference.and_then(|rule| rule.tool_component.as_deref()));
        let named = |name: &str| {
            self.by_name.get(&(number, name)).or(self.in_any_component.get(name)).copied()
        };
        // Some tools write wrong indexes, so one is believed only if no id contradicts it.
        let indexed =
            at(&component.rules, index.or(reference.and_then(|rule| rule.index))).filter(|rule| {
                id.zip(rule.id.as_deref())
                    .is_none_or(|(id, own)| id.starts_with(&format!("{own}/")))
            });
        let rule = id.and_then(named).or_else(|| named(reference?.guid.as_deref()?)).or(indexed);
        (id.or(rule.and_then(|rule| rule.id.as_deref())), rule)
    }

    fn component(&self, reference: Option<&Reference>) -> (usize, &'a Component) {
        let found =
            reference.and_then(|wanted| match at(&self.run.tool.extensions, wanted.index) {
                Some(extension) => Some((usize::try_from(wanted.index?).ok()? + 1, extension)),
                None => components(self.run)
                    .enumerate()
                    .find(|(_, one)| one.guid.is_some() && one.guid == wanted.guid),
            });
        found.unwrap_or((0, &self.run.tool.driver))
    }

    /// From `security-severity`, or else from the level that it also gives.
    pub fn severity(
        &self,
        result: &SarifResult,
        id: &str,
        rule: Option<&Descriptor>,
    ) -> (Severity, Option<Level>) {
        let is_failure = result.kind.is_none() || is(&result.kind, "fail");
        let default = rule.and_then(|rule| rule.default_configuration.as_ref()?.level.as_deref());
        let inherited = if is_failure {
            self.overridden_levels.get(id).copied().or(default)
        } else {
            Some("none")
        };
        let level = result.level.as_deref().or(inherited).unwrap_or("warning");
        let level: Level = level.parse().unwrap_or(Level::Note);
        let scored =
            properties(result, rule).find_map(|found| score(found.security_severity.as_ref()?));
        scored.map_or((level.severity(), Some(level)), |severity| (severity, None))
    }
}

fn components<'a>(run: &'a Run<'_>) -> impl Iterator<Item = &'a Component> {
    std::iter::once(&run.tool.driver).chain(run.tool.extensions.iter().flatten())
}

fn properties<'a>(
    result: &'a SarifResult,
    rule: Option<&'a Descriptor>,
) -> impl Iterator<Item = &'a Properties> {
    result.properties.as_deref().into_iter().chain(rule.and_then(|rule| rule.properties.as_ref()))
}

/// A CVSS score as a number or a string, or a severity's name.
fn score(value: &Value) -> Option<Severity> {
    match value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()) {
        Some(9.0..) => Some(Severity::Critical),
        Some(7.0..) => Some(Severity::High),
        Some(4.0..) => Some(Severity::Medium),
        Some(score) => (score > 0.0).then_some(Severity::Low),
        None => value.as_str()?.parse().ok(),
    }
}

fn tags(found: &Properties) -> impl Iterator<Item = &str> {
    found.tags.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str)
}

/// Whether the rule is tagged as finding secrets. The two weaknesses are hard-coded credentials.
pub fn finds_secrets(result: &SarifResult, rule: Option<&Descriptor>) -> bool {
    properties(result, rule).flat_map(tags).any(|tag| {
        let tag = tag.to_ascii_lowercase();
        ["secret", "cwe-798", "cwe-259"].iter().any(|word| tag.contains(word))
    })
}

/// `security` if the rule is tagged or scored so, else its category.
pub fn lens(result: &SarifResult, rule: Option<&Descriptor>) -> Option<Name> {
    let is_security = |found: &Properties| {
        found.security_severity.is_some()
            || tags(found).any(|tag| tag.eq_ignore_ascii_case("security"))
    };
    if properties(result, rule).any(is_security) {
        return "security".parse().ok();
    }
    properties(result, rule)
        .find_map(|found| found.category.as_ref()?.as_str()?.to_lowercase().parse().ok())
}

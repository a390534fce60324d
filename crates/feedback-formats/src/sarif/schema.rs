//! The parts of SARIF 2.1.0 that we read. Real files break the schema, so nearly all is optional.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct Log<'a> {
    pub version: Option<String>,
    #[serde(borrow)]
    pub runs: Option<Vec<Run<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run<'a> {
    #[serde(default)]
    pub tool: Tool,
    /// Each is parsed in its turn, so that only one is in memory.
    #[serde(borrow)]
    pub results: Option<Vec<&'a RawValue>>,
    pub external_property_file_references: Option<ExternalFiles>,
    pub automation_details: Option<Automation>,
    pub invocations: Option<Vec<Invocation>>,
    pub artifacts: Option<Vec<Artifact>>,
    pub original_uri_base_ids: Option<BTreeMap<String, ArtifactLocation>>,
}

#[derive(Deserialize)]
pub struct ExternalFiles {
    pub results: Option<Vec<serde::de::IgnoredAny>>,
}

#[derive(Deserialize)]
pub struct Automation {
    pub id: Option<String>,
}

#[derive(Deserialize, Default)]
pub struct Tool {
    #[serde(default)]
    pub driver: Component,
    pub extensions: Option<Vec<Component>>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Component {
    pub name: Option<String>,
    pub version: Option<Value>,
    pub semantic_version: Option<Value>,
    pub guid: Option<String>,
    pub rules: Option<Vec<Descriptor>>,
    pub global_message_strings: Option<BTreeMap<String, Message>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub id: Option<String>,
    pub guid: Option<String>,
    pub deprecated_ids: Option<Vec<String>>,
    pub name: Option<Value>,
    pub help_uri: Option<Value>,
    pub short_description: Option<Message>,
    pub message_strings: Option<BTreeMap<String, Message>>,
    pub default_configuration: Option<Configuration>,
    pub properties: Option<Properties>,
}

#[derive(Deserialize)]
pub struct Configuration {
    pub level: Option<String>,
}

#[derive(Deserialize)]
pub struct Properties {
    #[serde(rename = "security-severity")]
    pub security_severity: Option<Value>,
    pub category: Option<Value>,
    pub tags: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    pub execution_successful: Option<bool>,
    pub working_directory: Option<ArtifactLocation>,
    pub rule_configuration_overrides: Option<Vec<Override>>,
    pub tool_execution_notifications: Option<Vec<Notification>>,
    pub tool_configuration_notifications: Option<Vec<Notification>>,
}

#[derive(Deserialize)]
pub struct Notification {
    pub level: Option<String>,
    pub locations: Option<Vec<Location>>,
}

#[derive(Deserialize)]
pub struct Override {
    pub descriptor: Reference,
    pub configuration: Configuration,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub id: Option<String>,
    pub index: Option<i64>,
    pub guid: Option<String>,
    pub tool_component: Option<Box<Reference>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SarifResult {
    pub rule_id: Option<String>,
    pub rule_index: Option<i64>,
    pub rule: Option<Box<Reference>>,
    pub kind: Option<String>,
    pub level: Option<String>,
    pub baseline_state: Option<String>,
    pub message: Option<Message>,
    pub locations: Option<Vec<Location>>,
    pub fingerprints: Option<BTreeMap<String, Value>>,
    pub partial_fingerprints: Option<BTreeMap<String, Value>>,
    pub suppressions: Option<Vec<Suppression>>,
    pub properties: Option<Box<Properties>>,
}

#[derive(Deserialize)]
pub struct Message {
    pub text: Option<String>,
    pub markdown: Option<String>,
    pub id: Option<String>,
    pub arguments: Option<Vec<Value>>,
}

#[derive(Deserialize)]
pub struct Suppression {
    pub status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub physical_location: Option<Box<PhysicalLocation>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PhysicalLocation {
    pub artifact_location: Option<ArtifactLocation>,
    pub region: Option<Region>,
}

#[derive(Deserialize)]
pub struct Artifact {
    pub location: Option<ArtifactLocation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ArtifactLocation {
    pub uri: Option<String>,
    pub uri_base_id: Option<String>,
    pub index: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Region {
    #[serde(default, deserialize_with = "feedback_core::lenient::line")]
    pub start_line: Option<u32>,
    #[serde(default, deserialize_with = "feedback_core::lenient::line")]
    pub end_line: Option<u32>,
    #[serde(default, deserialize_with = "feedback_core::lenient::line")]
    pub start_column: Option<u32>,
    pub snippet: Option<Snippet>,
}

#[derive(Deserialize)]
pub struct Snippet {
    pub text: Option<String>,
}

/// The element at a SARIF index, which is -1 when there is none.
pub fn at<T>(list: &Option<Vec<T>>, index: Option<i64>) -> Option<&T> {
    list.as_ref()?.get(usize::try_from(index?).ok()?)
}

/// Whether an enumerated property has this value, in any case.
pub fn is(value: &Option<String>, word: &str) -> bool {
    value.as_ref().is_some_and(|value| value.trim().eq_ignore_ascii_case(word))
}

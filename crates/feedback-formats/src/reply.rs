//! A model's reply: the shape that it is asked for, and finding that among its other words.

use feedback_core::{ReviewerKind, Severity};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::json::Unreadable;
use crate::{Findings, Scan};

/// A JSON Schema that strict structured output accepts: every field is required, and some may be null.
pub fn schema() -> Value {
    let required = |kind: &str, about: &str| json!({ "type": kind, "description": about });
    let optional =
        |kind: &str, about: &str| json!({ "type": [kind, "null"], "description": about });
    let object = |properties: Value| {
        let names = Vec::from_iter(properties.as_object().into_iter().flat_map(Map::keys).cloned());
        json!({ "type": "object", "properties": properties, "required": names, "additionalProperties": false })
    };
    let finding = object(json!({
        "path": optional("string", "The file, from the repository's root."),
        "line": optional("integer", "Its first line in the new version of the file."),
        "end_line": optional("integer", "Its last line."),
        "severity": { "type": "string", "enum": Severity::ALL },
        "title": optional("string", "A few words."),
        "message": required("string", "What is wrong, and why it matters."),
        "lens": optional("string", "correctness, security, performance, reliability, maintainability or style."),
        "confidence": optional("number", "From 0 to 1."),
        "suggestion": optional("string", "Code to replace exactly those lines."),
        "rule_id": optional("string", "The rule that it breaks. Do not invent one."),
        "ref": optional("string", "The ref of the earlier finding that it repeats."),
        "explained_by": optional("string", "The id of a precedent that states a fact which covers this very code."),
    }));
    object(json!({ "findings": { "type": "array", "items": finding } }))
}

/// Reads findings in any format: the whole output, or each block of it that looks like findings.
/// If one such block cannot be read, none is. Only findings are taken, so that a model cannot set
/// its own gate or coverage.
pub fn read(output: &[u8], root: Option<&str>) -> Result<Scan, Unreadable> {
    let text = unwrapped(&encoding_rs::UTF_8.decode(output).0)?;
    let mut whole = Scan::new(ReviewerKind::Model, None, Vec::new());
    let files = match Findings::read(text.as_bytes(), root) {
        Ok(file) => vec![file],
        Err(error) => {
            let blocks = blocks(&text);
            if blocks.is_empty() {
                let is_json = text.trim_start().starts_with(['{', '[']);
                return Err(if is_json {
                    error
                } else {
                    Unreadable::field("findings", "the output holds no JSON object with them")
                });
            }
            blocks
                .iter()
                .map(|block| Findings::read(block.as_bytes(), root))
                .collect::<Result<_, _>>()?
        }
    };
    for mut scan in files.into_iter().flat_map(|file| file.scans) {
        whole.findings.append(&mut scan.findings);
        whole.skipped.append(&mut scan.skipped);
        whole.complete &= scan.complete;
    }
    Ok(whole)
}

/// What the model said, out of the envelope of Claude Code's `--output-format json`.
fn unwrapped(text: &str) -> Result<String, Unreadable> {
    #[derive(Deserialize)]
    struct Envelope {
        is_error: bool,
        result: Option<String>,
        structured_output: Option<Box<RawValue>>,
    }
    match serde_json::from_str(text) {
        Ok(Envelope { is_error: true, result, .. }) => {
            Err(Unreadable::field("is_error", result.unwrap_or_default()))
        }
        Ok(Envelope { structured_output: Some(output), .. }) => Ok(output.get().to_owned()),
        Ok(Envelope { result, .. }) => Ok(result.unwrap_or_default()),
        Err(_) => Ok(text.to_owned()),
    }
}

/// The fenced blocks that look like findings, or else each such object in the prose.
fn blocks(text: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => open = Some(String::new()),
            Event::Text(part) => open.iter_mut().for_each(|block| block.push_str(&part)),
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    let keys = ["\"findings\"", "\"severity\"", "\"runs\"", "\"diagnostics\""];
    let has_findings = |block: &String| {
        block.trim_start().starts_with(['{', '[']) && keys.iter().any(|key| block.contains(key))
    };
    // An empty list is a clean review only if it is all the code that the reply holds.
    if matches!(&blocks[..], [only] if only.trim() == "[]") && !text.contains(keys[0]) {
        return blocks;
    }
    blocks.retain(has_findings);
    if !blocks.is_empty() {
        return blocks;
    }
    let starts = text
        .match_indices(keys[0])
        .filter_map(|(at, _)| text[..at].trim_end().strip_suffix('{').map(str::len));
    let object = |start: usize| {
        let value =
            <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(&text[start..]));
        value.map_or(&text[start..], RawValue::get).to_owned()
    };
    starts.take(MAX_OBJECTS).map(object).collect()
}

const MAX_OBJECTS: usize = 100;

#[test]
fn a_reply_may_begin_with_a_byte_order_mark() {
    let said = r#"One point. {"findings": [{"severity": "LOW", "message": "Naïve"}]}"#;
    let text = format!("\u{FEFF}{}", json!({ "is_error": false, "result": said }));
    let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.as_bytes(), &wide] {
        assert_eq!(&*read(bytes, None).unwrap().findings[0].message, "Naïve");
    }
}

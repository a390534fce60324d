//! Checking the fake and our client against GitHub's published OpenAPI description, so that they
//! cannot just agree with each other.
//!
//! A request must be whole. A reply may leave fields out, but each that it has must be described,
//! with that type and a listed value.

use std::sync::LazyLock;

use serde_json::Value;

use super::Exchange;

/// If the test tools are installed.
pub static DESCRIPTION: LazyLock<Option<Value>> = LazyLock::new(|| {
    let file = std::fs::read(crate::node_modules("@octokit/openapi/generated/api.github.com.json"))
        .ok()?;
    Some(serde_json::from_slice(&file).expect("JSON"))
});

fn resolve<'a>(description: &'a Value, node: &'a Value) -> &'a Value {
    node["$ref"]
        .as_str()
        .and_then(|pointer| description.pointer(&pointer[1..]))
        .map_or(node, |target| resolve(description, target))
}

fn operation<'a>(description: &'a Value, method: &str, path: &str) -> &'a Value {
    let fits = |template: &str| {
        template.split('/').count() == path.split('/').count()
            && template
                .split('/')
                .zip(path.split('/'))
                .all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
    };
    let method = method.to_lowercase();
    let routes = description["paths"]
        .as_object()
        .expect("paths")
        .iter()
        .filter(|(template, item)| fits(template) && item[&method].is_object());
    &routes
        .min_by_key(|(template, _)| template.matches('{').count())
        .unwrap_or_else(|| panic!("GitHub has no {method} {path}"))
        .1[&method]
}

pub fn check(
    description: &Value,
    Exchange { method, path, query, request, status, reply }: &Exchange,
) {
    if path == "/api/graphql" {
        return;
    }
    let operation = operation(description, method, path);
    for name in query {
        let mut parameters = operation["parameters"].as_array().into_iter().flatten();
        assert!(
            parameters.any(|parameter| resolve(description, parameter)["name"] == **name),
            "{method} {path} takes no {name}"
        );
    }
    let schema = |holder| &resolve(description, holder)["content"]["application/json"]["schema"];
    let mut problems = Vec::new();
    if !request.is_null() || operation["requestBody"]["required"] == true {
        problems
            .extend(validate(description, schema(&operation["requestBody"]), request, true).err());
    }
    if *status < 300 {
        problems.extend(
            validate(
                description,
                schema(&operation["responses"][status.to_string()]),
                reply,
                false,
            )
            .err(),
        );
    }
    assert!(problems.is_empty(), "{method} {path}: {problems:?}");
}

/// The first example of a successful reply.
pub fn example(method: &str, path: &str) -> Value {
    let description = DESCRIPTION.as_ref().expect("the description");
    let responses = &operation(description, method, path)["responses"];
    let examples = &resolve(description, responses.get("200").unwrap_or(&responses["201"]))["content"]
        ["application/json"]["examples"];
    resolve(
        description,
        examples.as_object().and_then(|all| all.values().next()).expect("an example"),
    )["value"]
        .clone()
}

/// Each way of matching the schema, as the list of plain schemas that together apply.
fn alternatives<'a>(description: &'a Value, schema: &'a Value) -> Vec<Vec<&'a Value>> {
    let schema = resolve(description, schema);
    let list = |name: &str| {
        schema[name]
            .as_array()
            .into_iter()
            .flatten()
            .flat_map(|part| alternatives(description, part))
    };
    let common: Vec<&Value> = list("allOf").flatten().chain([schema]).collect();
    let choices: Vec<_> = list("oneOf")
        .chain(list("anyOf"))
        .map(|choice| [choice, common.clone()].concat())
        .collect();
    if choices.is_empty() { vec![common] } else { choices }
}

fn validate(
    description: &Value,
    schema: &Value,
    value: &Value,
    must_be_whole: bool,
) -> Result<(), String> {
    let outcomes = alternatives(description, schema)
        .into_iter()
        .map(|parts| validate_parts(description, &parts, value, must_be_whole));
    outcomes.reduce(Result::or).expect("at least one")
}

fn validate_parts(
    description: &Value,
    parts: &[&Value],
    value: &Value,
    must_be_whole: bool,
) -> Result<(), String> {
    let said = |name: &'static str| parts.iter().filter_map(move |part| part.get(name));
    let kind = match value {
        Value::Null if said("nullable").any(|nullable| nullable == true) => return Ok(()),
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    if !said("type").any(|wanted| wanted == kind)
        || said("enum").filter_map(Value::as_array).any(|listed| !listed.contains(value))
    {
        return Err(format!("{value} is not what is described"));
    }
    let mut required =
        said("required").filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    if let Some(missing) = required.find(|name| must_be_whole && value.get(name).is_none()) {
        return Err(format!("{missing} is required"));
    }
    for item in value.as_array().into_iter().flatten() {
        said("items").try_for_each(|items| validate(description, items, item, must_be_whole))?;
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        let schema = said("properties")
            .find_map(|all| all.get(name))
            .or_else(|| said("additionalProperties").find(|rest| rest.is_object()));
        validate(
            description,
            schema.ok_or(format!("{name} is not described"))?,
            field,
            must_be_whole,
        )
        .map_err(|why| format!("{name}: {why}"))?;
    }
    Ok(())
}

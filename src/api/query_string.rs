//! How a query's fields are written in a URL, or in a body of JSON.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{DeserializeOwned, Error},
};
use serde_json::{Map, Value, json};

/// A struct whose fields are a route's parameters. A `bool` is a switch, a `Vec` is separated by commas, and anything
/// else is deserialized from text.
pub trait Query: Default + Serialize + DeserializeOwned {
    /// Refuses an unknown or repeated name: a mistyped condition must not pass for one that is met.
    fn from_query_string(query: &str) -> Result<Self, String> {
        Self::from_pairs(serde_urlencoded::from_str(query).map_err(|error| error.to_string())?)
    }

    /// The same for an object, in which a switch or a list may also be written as JSON does, and null is absent.
    fn from_json(body: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Fields(#[serde(with = "serde_with::rust::maps_duplicate_key_is_error")] BTreeMap<String, Value>);
        let Fields(fields) = serde_json::from_slice(body)
            .map_err(|error| format!("the body is not a JSON object with each name once: {error}"))?;
        // 1.30 would be read as 1.3.
        if let Some((name, _)) = fields.iter().find(|(_, value)| value.is_number()) {
            return Err(format!("{name}: write it as text, in quotes"));
        }
        let given = fields.iter().filter(|(_, value)| !value.is_null() && *value != "");
        Self::from_pairs(given.map(|(name, value)| (name.clone(), as_text(value))).collect())
    }

    /// The same for names and their texts.
    fn from_pairs(pairs: Vec<(String, String)>) -> Result<Self, String> {
        let (defaults, mut seen, mut given) = (json!(Self::default()), BTreeSet::new(), Map::new());
        for (name, text) in &pairs {
            if !seen.insert(name) {
                return Err(format!("{name} is given twice"));
            }
            let value = match (defaults.get(name), text.trim()) {
                (None, _) => return Err(format!("this route has no parameter {name:?}")),
                (Some(Value::Bool(_)), "" | "true" | "1") => json!(true),
                (Some(Value::Bool(_)), "false" | "0") => json!(false),
                (Some(Value::Bool(_)), _) => return Err(format!("{name}: must be true or false")),
                // Forms and templates write an absent value so.
                (_, "") => continue,
                (Some(Value::Array(_)), list) => {
                    list.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
                }
                (_, text) => json!(text),
            };
            // Each is tried alone, since serde does not name the field of a flattened struct in its error.
            Self::deserialize(json!({name: value})).map_err(|error| format!("{name}: {error}"))?;
            given.insert(name.clone(), value);
        }
        Self::deserialize(Value::Object(given)).map_err(|error| error.to_string())
    }

    /// Only what is set, so that an older server refuses a request only for an option that is really asked of it.
    fn to_pairs(&self) -> Vec<(String, String)> {
        let (defaults, fields) = (json!(Self::default()), json!(self));
        let set = fields.as_object().into_iter().flatten().filter(|(name, value)| defaults[name] != **value);
        set.map(|(name, value)| (name.clone(), as_text(value))).collect()
    }
}

/// Deserializes a parameter from text.
pub(super) fn parsed<'de, D: Deserializer<'de>, T, E: Display>(
    text: D,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>, D::Error> {
    parse(&String::deserialize(text)?).map(Some).map_err(D::Error::custom)
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

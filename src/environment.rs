//! Environment variables, and the flags that they stand in for.

/// The value of a variable, unless it is unset or blank.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().and_then(not_blank)
}

/// Templates set a value to nothing when they mean to leave it out, and tools often leave a line break on its end.
pub fn not_blank(text: String) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn is_on_cloud_run() -> bool {
    variable("K_SERVICE").is_some()
}

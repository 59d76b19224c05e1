//! Finding the first override whose `match` fits a target, among as many as a policy's file can hold.

use globset::{Candidate, Glob, GlobBuilder, GlobSet};

/// How many patterns are compiled together. One by one, thousands take seconds and hundreds of megabytes, and all
/// together they are too big for the regex engine.
const SET_SIZE: usize = 64;

/// The `match` of each override, in order.
#[derive(Clone, Debug, Default)]
pub(super) struct Matches(Vec<GlobSet>);

impl Matches {
    pub fn compile(globs: &[Glob]) -> Result<Self, globset::Error> {
        globs.chunks(SET_SIZE).map(GlobSet::new).collect::<Result<_, _>>().map(Self)
    }

    /// The place of the first that fits `name`, in any letter case.
    pub fn first(&self, name: &str) -> Option<usize> {
        let name = name.to_ascii_lowercase();
        let name = Candidate::new(&name);
        let first_in = |set: &GlobSet| set.matches_candidate(&name).into_iter().min();
        self.0.iter().enumerate().find_map(|(index, set)| Some(index * SET_SIZE + first_in(set)?))
    }
}

/// Checks one `match`.
pub(super) fn parse(pattern: Option<&str>) -> Result<Glob, String> {
    let pattern = pattern.filter(|pattern| pattern.starts_with("projects/") || pattern.starts_with('*'));
    let pattern = pattern.ok_or("must be a pattern for whole names, like \"projects/*/locations/*/clusters/ci-*\"")?;
    // So that any set of them fits the regex engine.
    if pattern.len() > 512 || pattern.matches('{').count() > 16 {
        return Err("is too long: the limits are 512 bytes and 16 braces".to_owned());
    }
    // Without this option, a plain name, prefix or suffix needs no regex at all.
    let has_capitals = pattern.contains(|c: char| c.is_ascii_uppercase());
    GlobBuilder::new(pattern).case_insensitive(has_capitals).build().map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compiled(patterns: &[&str]) -> Matches {
        let globs: Vec<_> = patterns.iter().map(|pattern| parse(Some(pattern)).unwrap()).collect();
        Matches::compile(&globs).unwrap()
    }

    #[test]
    fn the_earliest_wins_whatever_its_form_and_letter_case() {
        let name = "projects/acme/locations/us-east1/clusters/web";
        let forms = [name, "projects/acme/*", "projects/**", "*/web", "**/web", "**/w?b", "*/{api,web}", "*/[V-X]EB"];
        for first in 0..forms.len() {
            let matches = compiled(&[&["*/api", "projects/acme", "**/eb"], &forms[first..], &forms[..first]].concat());
            assert_eq!([name, &name.to_uppercase()].map(|name| matches.first(name)), [Some(3); 2], "{}", forms[first]);
        }
    }

    #[test]
    fn a_set_of_the_largest_patterns_compiles() {
        assert_eq!(compiled(&[&*"*".repeat(512); SET_SIZE]).first("projects/acme"), Some(0));
    }
}

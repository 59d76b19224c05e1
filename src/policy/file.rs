//! The policy as people write it, in TOML.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Deserializer, de::Error as _};

use super::{
    overrides::{self, Matches},
    receivers,
    values::{KubernetesMode, Policy, TargetPolicy},
};
use crate::model::{Reason, clip, parse_duration, parse_moment};

/// The values of `Operation.Type` in GKE's API. A deadline for anything else is a typo.
pub const OPERATION_TYPES: &[&str] = &[
    "AUTO_REPAIR_NODES",
    "AUTO_UPGRADE_NODES",
    "CREATE_CLUSTER",
    "CREATE_NODE_POOL",
    "DELETE_CLUSTER",
    "DELETE_NODE_POOL",
    "FLEET_FEATURE_UPGRADE",
    "REPAIR_CLUSTER",
    "RESIZE_CLUSTER",
    "SET_LABELS",
    "SET_MAINTENANCE_POLICY",
    "SET_MASTER_AUTH",
    "SET_NETWORK_POLICY",
    "SET_NODE_POOL_MANAGEMENT",
    "SET_NODE_POOL_SIZE",
    "UPDATE_CLUSTER",
    "UPGRADE_MASTER",
    "UPGRADE_NODES",
];

/// With a cluster's own 64, these fit a Pub/Sub message's 100 attributes.
const LABEL_LIMIT: usize = 16;

/// A policy that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {message}")]
pub struct PolicyError {
    place: String,
    message: String,
}

impl PolicyError {
    fn new(place: impl Into<String>, message: impl Into<String>) -> Self {
        Self { place: abridged(place.into()), message: abridged(message.into()) }
    }

    fn from_toml(text: &str, key: Option<String>, error: &toml::de::Error) -> Self {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let written = text.lines().nth(line - 1).unwrap_or_default().trim();
        // A secret may have been pasted where the name of its variable belongs.
        let may_hold_secret = written.starts_with("url") || written.starts_with("key") || written.contains("://");
        let written = written.split('=').next().filter(|_| may_hold_secret).unwrap_or(written);
        let place = key.unwrap_or_else(|| format!("{:?}", clip(written, 80)));
        Self::new(format!("{place} (line {line})"), error.message())
    }
}

/// Cuts the middle out of a long text. What makes it long is a quoted key or value, and what is wrong comes after that.
fn abridged(text: String) -> String {
    let length = text.chars().count();
    if length <= 800 {
        return text;
    }
    clip(&text, 80).chars().chain(text.chars().skip(length - 240)).collect()
}

impl Policy {
    /// Reads a policy. `quiet` replaces the top-level key of that name; an override's own still wins.
    pub fn parse(text: &str, quiet: Option<SignedDuration>) -> Result<Self, PolicyError> {
        Self::parse_with(text, quiet, None)
    }

    /// The same, and `kubernetes` replaces its key likewise.
    pub fn parse_with(
        text: &str,
        quiet: Option<SignedDuration>,
        kubernetes: Option<KubernetesMode>,
    ) -> Result<Self, PolicyError> {
        let text = text.trim_start_matches('\u{feff}');
        let document = toml::Deserializer::parse(text).map_err(|error| PolicyError::from_toml(text, None, &error))?;
        let mut top: Table = serde_path_to_error::deserialize(document)
            .map_err(|error| PolicyError::from_toml(text, Some(error.path().to_string()), error.inner()))?;
        if top.pattern.is_some() {
            return Err(PolicyError::new("match", "belongs under [[override]]"));
        }
        top.quiet = quiet.map(Length).or(top.quiet);
        top.kubernetes = kubernetes.or(top.kubernetes);
        let tables = std::mem::take(&mut top.overrides);
        let receivers = receivers::read(std::mem::take(&mut top.notify));
        let receivers = receivers.map_err(|(place, why)| PolicyError::new(place, why))?;
        let base = top.apply("", TargetPolicy::default())?;
        let overrides = tables.into_iter().enumerate().map(|(index, table)| {
            let at = format!("override[{index}].");
            if !table.overrides.is_empty() {
                return Err(PolicyError::new(format!("{at}override"), "overrides do not nest"));
            }
            if !table.notify.is_empty() {
                return Err(PolicyError::new(format!("{at}notify"), "belongs at the top level, with a selector"));
            }
            let glob = overrides::parse(table.pattern.as_deref())
                .map_err(|why| PolicyError::new(format!("{at}match"), why))?;
            Ok((glob, table.apply(&at, base.clone())?))
        });
        let (globs, overrides): (Vec<_>, _) = overrides.collect::<Result<_, _>>()?;
        let matches = Matches::compile(&globs).map_err(|error| PolicyError::new("override", error.to_string()))?;
        Ok(Self { base, receivers, overrides, matches })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    #[serde(rename = "match")]
    pattern: Option<String>,
    quiet: Option<Length>,
    recheck: Option<Length>,
    patrol: Option<Length>,
    #[serde(default)]
    deadline: DeadlineTable,
    accept: Option<Vec<KnownReason>>,
    mute_until: Option<Moment>,
    #[serde(default)]
    labels: BTreeMap<String, String>,
    ignore: Option<bool>,
    kubernetes: Option<KubernetesMode>,
    #[serde(default, rename = "override")]
    overrides: Vec<Table>,
    #[serde(default)]
    notify: Vec<toml::Table>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct DeadlineTable {
    status: Option<Length>,
    errors: Option<Length>,
    group: Option<Length>,
    churn: Option<Length>,
    unobservable: Option<Length>,
    #[serde(default)]
    operation: BTreeMap<String, Length>,
}

impl Table {
    /// Lays this table's keys over `policy`. `at` prefixes key names in errors.
    fn apply(self, at: &str, mut policy: TargetPolicy) -> Result<TargetPolicy, PolicyError> {
        let refuse = |key: &str, why: &str| Err(PolicyError::new(format!("{at}{key}"), why));
        let (written, deadline) = (self.deadline, &mut policy.deadline);
        for (key, length, value) in [
            ("quiet", self.quiet, &mut policy.quiet),
            ("recheck", self.recheck, &mut policy.recheck),
            ("patrol", self.patrol, &mut policy.patrol),
            ("deadline.status", written.status, &mut deadline.status),
            ("deadline.errors", written.errors, &mut deadline.errors),
            ("deadline.group", written.group, &mut deadline.group),
            ("deadline.churn", written.churn, &mut deadline.churn),
            ("deadline.unobservable", written.unobservable, &mut deadline.unobservable),
        ] {
            let Some(Length(length)) = length else { continue };
            if key != "quiet" && length < SignedDuration::from_millis(1) {
                return refuse(key, "must be at least 1ms");
            }
            *value = length;
        }
        for (kind, Length(length)) in written.operation {
            if kind == "default" {
                deadline.operation = length;
            } else if OPERATION_TYPES.contains(&kind.as_str()) {
                deadline.operation_by_type.insert(kind, length);
            } else {
                let why = format!("is not a GKE operation type; use default, {}", OPERATION_TYPES.join(", "));
                return refuse(&format!("deadline.operation.{kind}"), &why);
            }
        }
        policy.accept = self.accept.map_or(policy.accept, |known| known.into_iter().map(|KnownReason(r)| r).collect());
        if policy.accept.contains(&Reason::Unobservable) {
            return refuse("accept", "UNOBSERVABLE cannot be accepted: ready needs a read");
        }
        if policy.accept.contains(&Reason::KubernetesUnreachable) {
            return refuse("accept", "KUBERNETES_UNREACHABLE cannot be accepted: use kubernetes = \"warn\"");
        }
        policy.kubernetes = self.kubernetes.unwrap_or(policy.kubernetes);
        policy.labels.extend(self.labels);
        let is_sound = |(key, value): (&String, &String)| (1..=63).contains(&key.len()) && value.len() <= 255;
        if policy.labels.len() > LABEL_LIMIT || !policy.labels.iter().all(is_sound) {
            return refuse(
                "labels",
                &format!("at most {LABEL_LIMIT}, with keys of 1 to 63 bytes and values of up to 255"),
            );
        }
        policy.mute_until = self.mute_until.map(|Moment(moment)| moment).or(policy.mute_until);
        policy.ignore = self.ignore.unwrap_or(policy.ignore);
        Ok(policy)
    }
}

struct Length(SignedDuration);

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_duration(&scalar_text(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

struct KnownReason(Reason);

impl<'de> Deserialize<'de> for KnownReason {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar_text(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

struct Moment(Timestamp);

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = scalar_text(deserializer)?;
        parse_moment(&text).map(Self).ok_or_else(|| D::Error::custom(format!("{text:?} is not a date like 2027-04-01")))
    }
}

/// A value as written, quoted or not.
fn scalar_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        toml::Value::Datetime(moment) => moment.to_string(),
        other => other.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = r#"
quiet = "30s"
labels = { org = "acme" }
[deadline]
status = "1s"
errors = "2s"
group = "3s"
churn = "4s"
unobservable = "5s"
[deadline.operation]
default = "2h"
UPGRADE_MASTER = "1ms"

[[override]]
match = "projects/*/locations/*/clusters/ci-*"
quiet = "0s"
recheck = "1ms"
accept = ["NODE_POOL_UNHEALTHY"]
mute_until = 2027-04-01
labels = { team = "ci" }

[[override]]
match = "*/clusters/{ci,tmp}-*"
ignore = true
"#;

    fn for_cluster<'a>(policy: &'a Policy, name: &str) -> &'a TargetPolicy {
        policy.for_target(&format!("gke_acme_europe-west1_{name}").parse().unwrap())
    }

    #[test]
    fn the_first_matching_override_is_laid_over_the_top_level() {
        let policy = Policy::parse(EXAMPLE, None).unwrap();
        let ci = for_cluster(&policy, "ci-7");
        assert_eq!((ci.quiet.as_secs(), ci.recheck.as_millis(), ci.ignore), (0, 1, false));
        assert_eq!(ci.accept, [Reason::NodePoolUnhealthy]);
        assert_eq!(ci.mute_until.unwrap().to_string(), "2027-04-01T00:00:00Z");
        assert_eq!(ci.labels.keys().collect::<Vec<_>>(), ["org", "team"]);
        let d = &ci.deadline;
        assert_eq!([d.status, d.errors, d.group, d.churn, d.unobservable].map(|d| d.as_secs()), [1, 2, 3, 4, 5]);
        let kinds = [None, Some("UPGRADE_MASTER"), Some("CREATE_CLUSTER")];
        assert_eq!(kinds.map(|kind| d.for_operation(kind).as_secs()), [7_200, 0, 2_400]);
        assert!(for_cluster(&policy, "tmp-1").ignore);
        assert_eq!(for_cluster(&policy, "web").quiet.as_secs(), 30);
    }

    #[test]
    fn the_quiet_flag_replaces_only_the_top_level() {
        let policy = Policy::parse(EXAMPLE, Some(SignedDuration::from_secs(5))).unwrap();
        assert_eq!(["web", "tmp-1", "ci-1"].map(|name| for_cluster(&policy, name).quiet.as_secs()), [5, 5, 0]);
    }

    #[test]
    fn capitals_in_a_pattern_match_small_letters() {
        let policy = Policy::parse("[[override]]\nmatch = 'projects/Acme/*/CI-*'\nignore = true", None).unwrap();
        assert_eq!(["ci-7", "web"].map(|name| for_cluster(&policy, name).ignore), [true, false]);
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let saved = format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"));
        assert_eq!(Policy::parse(&saved, None).unwrap().base, Policy::parse(EXAMPLE, None).unwrap().base);
    }

    #[test]
    fn a_file_may_be_full_of_overrides() {
        let entry = |number| format!("[[override]]\nmatch = '*/c{number}'\nquiet = '{number}s'\n");
        let text: String = (0..20_000).map(entry).collect();
        let policy =
            Policy::parse(&format!("{text}[[override]]\nmatch = '*/clusters/c*'\nquiet = '7s'"), None).unwrap();
        let names = ["c0", "c63", "c64", "c19999", "c20000", "web"];
        assert_eq!(names.map(|name| for_cluster(&policy, name).quiet.as_secs()), [0, 63, 64, 19_999, 7, 60]);
    }

    #[test]
    fn a_huge_key_or_value_makes_a_short_message_that_still_says_what_is_wrong() {
        for (text, expected) in [
            ("quiet = \"HUGE\"", "is not a duration"),
            ("mute_until = \"HUGE\"", "is not a date"),
            ("ignore = \"HUGE\"", "expected a boolean"),
            ("accept = [\"HUGE\"]", "is not one of"),
            ("HUGE = 1", "expected one of"),
            ("deadline.operation.HUGE = \"1s\"", "is not a GKE operation type"),
            ("quiet = HUGE", "(line 1)"),
        ] {
            let error = Policy::parse(&text.replace("HUGE", &"x".repeat(100_000)), None).unwrap_err().to_string();
            assert!(error.len() < 1_000 && error.contains(expected), "{text}: {}", clip(&error, 1_000));
        }
    }

    #[test]
    fn every_mistake_names_its_key() {
        let long_pattern = format!("[[override]]\nmatch = \"{}\"", "*a".repeat(257));
        let many_braces = format!("[[override]]\nmatch = \"*{}\"", "{a,b}".repeat(17));
        let labels: Vec<_> = (0..=LABEL_LIMIT).map(|n| format!("labels.l{n} = \"\"")).collect();
        for (text, expected) in [
            ("\nqiuet = \"1s\"", "qiuet (line 2): unknown field"),
            ("quiet = 60", "quiet (line 1): \"60\" is not a duration"),
            ("quiet = 60s", "\"quiet = 60s\" (line 1)"),
            ("recheck = \"0s\"", "recheck: must be at least 1ms"),
            ("[deadline]\nstatus = \"soon\"", "deadline.status (line 2)"),
            ("[deadline.operation]\nCREATE_CLUSTR = \"1m\"", "deadline.operation.CREATE_CLUSTR: is not"),
            ("match = \"*\"", "match: belongs under"),
            ("[[override]]\nquiet = \"1s\"", "override[0].match: must be"),
            ("[[override]]\nmatch = \"ci-*\"", "override[0].match: must be"),
            ("[[override]]\nmatch = \"*[\"", "override[0].match: error parsing glob"),
            (&long_pattern, "override[0].match: is too long"),
            (&many_braces, "override[0].match: is too long"),
            ("[[override]]\nmatch = \"*\"\n[[override.override]]", "override[0].override: overrides do not nest"),
            ("[[override]]\nmatch = \"*\"\naccept = [\"UNOBSERVABLE\"]", "override[0].accept: UNOBSERVABLE"),
            ("accept = [\"ANYTHING\"]", "accept[0] (line 1): \"ANYTHING\" is not one of"),
            ("mute_until = \"April\"", "mute_until (line 1): \"April\" is not a date"),
            ("labels = { \"\" = \"x\" }", "labels: at most"),
            (&labels.join("\n"), "labels: at most"),
        ] {
            let error = Policy::parse(text, None).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{text}: {error}");
        }
        assert!(Policy::parse(&labels[1..].join("\n"), None).is_ok());
    }
}

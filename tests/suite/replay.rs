//! `allclear replay`: every way of saving the same logs gives the same report.

use std::io::Write;

use allclear::internal::{
    policy::Policy,
    replay::{self, Logs},
};
use assert_cmd::cargo::cargo_bin_cmd;
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::support::yaml;

const POOLS: &str = include_str!("../../examples/incidents/five-node-pools.jsonl");
const FAILURE: &str = include_str!("../../examples/incidents/unhealthy-nodes.jsonl");

/// Newest first, as Logging gives them.
fn entries() -> Vec<Value> {
    POOLS.lines().chain(FAILURE.lines()).rev().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn as_lines(entries: &[Value]) -> String {
    entries.iter().map(|entry| format!("{entry}\n")).collect()
}

fn as_array(entries: &[Value]) -> String {
    format!("{:#}\n", json!(entries))
}

fn as_replies(entries: &[Value]) -> String {
    let pages = entries.chunks(5).map(|page| format!("{:#}\n", json!({"entries": page, "nextPageToken": "next"})));
    pages.chain(["{}\n".to_owned()]).collect()
}

fn as_yaml(entries: &[Value]) -> String {
    entries.iter().map(yaml::document).collect()
}

fn as_csv(entries: &[Value]) -> String {
    let columns = "insertId logName operation.first operation.id operation.last protoPayload.serviceName \
        protoPayload.authenticationInfo.principalEmail protoPayload.metadata.operationType protoPayload.methodName \
        protoPayload.resourceName protoPayload.response.operationType protoPayload.status.code \
        protoPayload.status.message resource.labels severity timestamp";
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(columns.split(' ')).unwrap();
    for entry in entries {
        let cell = |column: &str| match column.split('.').fold(entry, |parent, name| &parent[name]) {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        table.write_record(columns.split(' ').map(cell)).unwrap();
    }
    String::from_utf8(table.into_inner().unwrap()).unwrap()
}

type Format = fn(&[Value]) -> String;
const FORMATS: [(&str, Format); 5] =
    [("lines", as_lines), ("array", as_array), ("replies", as_replies), ("yaml", as_yaml), ("csv", as_csv)];

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

fn load(files: &[impl AsRef<[u8]>]) -> anyhow::Result<Logs> {
    replay::load(files.iter().map(|file| ("logs".to_owned(), file.as_ref())), &Policy::default())
}

fn report(files: &[impl AsRef<[u8]>]) -> String {
    let mut out = Vec::new();
    replay::write_report(&load(files).unwrap(), &Policy::default(), &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn error(file: impl AsRef<[u8]>) -> String {
    format!("{:#}", load(&[file]).unwrap_err())
}

#[test]
fn the_report_of_the_example_incidents() {
    insta::assert_snapshot!(report(&[POOLS, FAILURE]));
}

#[test]
fn every_format_saved_in_every_way_gives_the_same_report() {
    let (entries, expected) = (entries(), report(&[POOLS, FAILURE]));
    for (name, format) in FORMATS {
        let (whole, newer, older) = (format(&entries), format(&entries[..11]), format(&entries[7..]));
        let windows = format!("\u{feff}{}", whole.replace('\n', "\r\n"));
        for (way, files) in [
            ("plain", vec![whole.clone().into_bytes()]),
            ("blank lines", vec![format!("\n \n{}", whole.replace('\n', "\n\n")).into()]),
            ("no last newline", vec![whole.trim_end().into()]),
            ("Windows", vec![windows.clone().into()]),
            ("PowerShell", vec![utf16(&windows, u16::to_le_bytes)]),
            ("UTF-16 with no mark", vec![utf16(&whole, u16::to_be_bytes)]),
            ("overlapping", vec![older.clone().into(), Vec::new(), newer.clone().into()]),
            ("appended", vec![format!("\u{feff}{newer}\u{feff}{older}").into()]),
            ("gzip, appended", vec![[gzip(&newer), gzip(&older)].concat()]),
        ] {
            assert_eq!(report(&files), expected, "{name}, {way}");
        }
    }
    assert_eq!(report(&[format!("# March\n{}", as_csv(&entries).replace(",13,", ",13.0,"))]), expected);
    assert_eq!(report(&[format!("sep=,\r\nMarch\r\n\r\n{}", as_csv(&entries))]), expected);
    assert_eq!(report(&[as_lines(&entries).replace("\"acme\"", "\" acme \"")]), expected);
    assert_eq!(report(&[as_yaml(&entries[..9]) + &as_array(&entries[9..])]), expected);
}

#[test]
fn a_file_read_a_byte_at_a_time_gives_the_same_entries() {
    struct Trickle<'a>(&'a [u8]);
    impl std::io::Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            let room = buffer.len().min(1);
            self.0.read(&mut buffer[..room])
        }
    }
    let mut entries = entries();
    entries[0]["protoPayload"]["status"]["message"] = json!(r#"a "quoted" } brace and a slash \"#);
    for (name, format) in FORMATS {
        let file = format(&entries);
        let logs = replay::load([(name.to_owned(), Trickle(file.as_bytes()))], &Policy::default()).unwrap();
        assert_eq!((logs.tally.entries, logs.tally.skipped.len()), (entries.len(), 0), "{name}");
    }
}

#[test]
fn a_cut_file_is_an_error_that_names_the_place() {
    for (name, format) in FORMATS {
        let whole = format(&entries());
        let cut = &whole[..whole.rfind("CreateCluster").unwrap()];
        let said = error(cut);
        assert!(said.starts_with("cannot replay logs: line ") && said.contains("cut"), "{name}: {said}");
        assert!(load(&[format!("{cut}\n{whole}")]).is_err(), "{name}, with more after the cut");
        assert!(error(&gzip(&whole)[..600]).contains("cut short"), "{name}, in gzip");
    }
    assert!(error(as_array(&entries()).trim_end().trim_end_matches(']')).contains("no closing ]"));
    assert!(error(format!("{FAILURE}{{\"logName\": \"proj\n{POOLS}")).contains("line 3: "));
}

#[test]
fn a_foreign_file_is_an_error_that_names_the_place() {
    for (file, line) in [
        ("Dear diary,\n", 1),
        ("a,b\n1,2\n", 1),
        ("\n\napiVersion: v1\nkind: Pod\n", 3),
        ("<html>: [", 1),
        ("[\n  1\n]", 2),
        ("{\"entries\": [\n{\"name\": \"web\"}]}", 2),
        (&format!("{FAILURE}{{\"error\": {{\"code\": 403}}}}"), 3),
    ] {
        assert!(error(file).contains(&format!("line {line}: this is not a log entry")), "{file}: {}", error(file));
    }
}

/// `start`, and then `filler` for ever.
fn endless(start: &'static str, filler: &'static str) -> impl std::io::Read + Send {
    struct Endless(std::iter::Cycle<std::str::Bytes<'static>>);
    impl std::io::Read for Endless {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            buffer.iter_mut().zip(&mut self.0).for_each(|(place, byte)| *place = byte);
            Ok(buffer.len())
        }
    }
    std::io::Read::chain(start.as_bytes(), Endless(filler.bytes().cycle()))
}

#[test]
fn a_file_in_which_no_entry_ends_is_refused_at_the_limit() {
    const REFUSAL: &str = "no entry ends within 2 MiB of here";
    for (start, filler) in [
        ("{\"logName\": \"", "a"),
        ("{\"entries\": [", ",               "),
        ("logName,timestamp\n", ","),
        ("logName,timestamp\n", "        ,       \n"),
        ("logName,", "protoPayload.request.name,"),
        ("---\nlogName: [", "a-long-item-of-a-list-in-flow-style, "),
    ] {
        let error = replay::load([("logs".to_owned(), endless(start, filler))], &Policy::default()).unwrap_err();
        let said = format!("{error:#}");
        assert!(said.contains(REFUSAL), "{start}: {said}");
    }
    assert!(error(format!("logName: [{}]", "1,".repeat(100_000))).contains("may have 100000 keys and values"));
    assert!(error(gzip(&" ".repeat(3 << 20))).contains(&format!("line 1: {REFUSAL}")));
}

#[test]
fn the_limit_is_on_each_entry_and_not_on_a_file_or_a_reply() {
    let mut entries = entries()[..3].to_vec();
    entries.iter_mut().for_each(|entry| entry["protoPayload"]["status"]["message"] = json!("a".repeat(800_000)));
    for (name, format) in FORMATS {
        assert_eq!(load(&[format(&entries)]).unwrap().tally.entries, 3, "{name}");
    }
}

#[test]
fn a_table_may_have_any_letter_case_bare_carriage_returns_or_spaces_after_commas() {
    let (table, expected) = (as_csv(&entries()), report(&[POOLS, FAILURE]));
    let (header, rows) = table.split_once('\n').unwrap();
    for (way, file) in [
        ("upper case", format!("{}\n{rows}", header.to_uppercase())),
        ("lower case", format!("{}\n{rows}", header.to_lowercase())),
        ("CR", format!("March\r{}", table.replace('\n', "\r"))),
    ] {
        assert_eq!(report(&[file]), expected, "{way}");
    }
    let spaced = "logName, timestamp, operation.id, operation.first, protoPayload.serviceName, protoPayload.resourceName\n\
        projects/acme/logs/cloudaudit.googleapis.com%2Factivity, 2026-03-04T10:00:00Z, operation-1, true, \
        container.googleapis.com, projects/acme/locations/us-east1/clusters/web\n";
    assert!(report(&[spaced]).contains("10:00:00  started    operation-1"));
    assert!(error(format!("{header}\r{}\ra,b\r", rows.lines().next().unwrap())).contains("line 3: the row is cut"));
}

#[test]
fn a_table_with_its_own_words_for_true_or_for_nothing_is_refused() {
    let table = as_csv(&entries());
    assert_eq!(report(&[table.replace(",true,", ",TRUE,")]), report(&[POOLS, FAILURE]));
    for (cell, word, place) in [
        (",true,", "WAHR", "operation.last"),
        (",true,", "1", "operation.last"),
        (",,", "NULL", "operation.first"),
        (",,", "#N/A", "operation.first"),
    ] {
        let said = error(table.replace(cell, &format!(",{word},")));
        assert!(said.contains(&format!("line 2: {place} is {word:?}; write true or false")), "{said}");
    }
}

#[test]
fn a_letter_in_a_legacy_encoding_spoils_only_itself() {
    for (name, format) in FORMATS {
        let file = format(&entries()).replace("unhealthy", "unh^althy");
        let file: Vec<u8> = file.bytes().map(|byte| if byte == b'^' { 0xe9 } else { byte }).collect();
        assert!(report(&[file]).contains("unh\u{fffd}althy"), "{name}");
    }
}

#[test]
fn skipped_entries_are_counted_by_reason() {
    let undated = FAILURE.replace("2026-03-04T", "soon");
    let noise = "{\"logName\": \"projects/acme/logs/stdout\"}\n";
    let mut out = Vec::new();
    replay::write_tally(&load(&[FAILURE, noise, FAILURE, &undated]).unwrap().tally, "replayed", &mut out).unwrap();
    insta::assert_snapshot!(String::from_utf8(out).unwrap());
}

#[test]
fn the_suggested_policy_parses_and_allows_for_what_the_logs_show() {
    // The upgrade now begins 100 s after the second pool, and the other cluster takes 55 minutes to create.
    let late_upgrade: String = POOLS.lines().take(7).map(|line| line.replace("09:10:19", "09:11:41")).collect();
    let slow_create = FAILURE.replace("09:53:32", "10:30:00").replace("\"code\":13,", "").replace("ERROR", "NOTICE");
    let report = report(&[late_upgrade, slow_create]);
    assert!(report.contains("within 5m: 3 of 4 times"), "{report}");
    let policy = Policy::parse(&report[report.find("# A policy").unwrap()..], None).unwrap().base;
    assert_eq!(policy.quiet.as_secs(), 150);
    let deadlines = ["CREATE_CLUSTER", "CREATE_NODE_POOL"].map(|kind| policy.deadline.for_operation(Some(kind)));
    assert_eq!(deadlines.map(|deadline| deadline.as_mins()), [85, 40]);
}

#[test]
fn readies_are_counted_by_how_soon_they_were_withdrawn() {
    let update = |minute: u32| {
        let mut entry = entries().pop().unwrap();
        entry["operation"] = json!({"id": format!("operation-{minute}"), "first": true, "last": true});
        entry["timestamp"] = json!(format!("2026-03-04T{}:{:02}:00Z", 10 + minute / 60, minute % 60));
        entry["protoPayload"]["response"] = json!({"operationType": "UPDATE_CLUSTER"});
        entry
    };
    let report = report(&[as_lines(&[0, 4, 24, 74, 200].map(update))]);
    assert!(report.contains("Readies withdrawn, of 5: 1 within 5m, 2 within 30m, 3 within 1h."), "{report}");
}

#[test]
fn app_engines_request_logs_are_passed_over() {
    let request = json!({
        "logName": "projects/acme/logs/appengine.googleapis.com%2Frequest_log",
        "timestamp": "2026-03-04T09:00:00Z",
        "protoPayload": {"status": 200, "method": "GET", "resource": "/"},
    });
    let entries = [vec![request], entries()].concat();
    for (name, format) in FORMATS {
        let file = [format(&entries)];
        assert_eq!(report(&file), report(&[POOLS, FAILURE]), "{name}");
        assert_eq!(load(&file).unwrap().tally.skipped, [("another log", 1)].into(), "{name}");
    }
}

#[test]
fn text_from_logs_cannot_steer_a_terminal() {
    let report = report(&[FAILURE.replace("unhealthy", "\\u001b[2J\\nforged").replace("terraform@", "\\u009b")]);
    assert!(!report.contains(['\u{1b}', '\u{9b}']) && !report.contains("\nforged"), "{report}");
}

#[test]
fn the_command_prints_notices_in_time_order_under_the_given_window() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("03")).unwrap();
    std::fs::write(folder.path().join("03/sink.json"), FAILURE).unwrap();
    let events = |quiet: &str| {
        let mut command = cargo_bin_cmd!("allclear");
        command.args(["replay", "--format", "json", "--quiet", quiet, "-"]).arg(folder.path()).write_stdin(POOLS);
        let output = command.assert().success().get_output().stdout.clone();
        let notices = serde_json::Deserializer::from_slice(&output).into_iter::<Value>().map(Result::unwrap);
        notices.map(|notice| notice["event"].as_str().unwrap().replace("cluster-", "")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(events("60s"), "busy ready busy stuck");
    assert_eq!(events("20s"), "busy ready busy ready busy stuck");
}

#[test]
fn the_command_names_a_missing_file_and_exits_1() {
    let output = cargo_bin_cmd!("allclear").args(["replay", "absent.json"]).assert().code(1).get_output().clone();
    assert!(String::from_utf8_lossy(&output.stderr).contains("absent.json"));
}

//! CSV that is safe to open in a spreadsheet.

use std::io;

use super::terminal::harmless;

/// A heading, and how to get an item's cell.
pub type Column<T> = (&'static str, fn(&T) -> Option<String>);

/// Spreadsheets take the full-width forms too.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Into a buffer, since the encoder's errors would hide that a pipe has closed.
pub fn csv<T>(columns: &[Column<T>], rows: &[T], with_heading: bool) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    if with_heading {
        writer.write_record(columns.iter().map(|(name, _)| name))?;
    }
    for row in rows {
        writer.write_record(columns.iter().map(|(_, value)| inert(&value(row).unwrap_or_default())))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// Puts an apostrophe before whatever could begin a formula. In many locales a semicolon begins a new cell.
fn inert(text: &str) -> String {
    let guard = |cell: &str| {
        let is_formula = cell.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_STARTS);
        format!("{}{cell}", if is_formula { "'" } else { "" })
    };
    harmless(text).split(';').map(guard).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_can_begin_a_formula() {
        for (text, expected) in [
            ("=1+1", "'=1+1"),
            ("\t@SUM(A1)", "' @SUM(A1)"),
            ("\r\n-2", "'  -2"),
            ("＋1", "'＋1"),
            ("a;\"=1", "a;'\"=1"),
            ("ci@example.com; a=b", "ci@example.com; a=b"),
        ] {
            assert_eq!(inert(text), expected);
        }
    }
}

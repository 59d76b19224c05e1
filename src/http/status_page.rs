//! The status page: static files, embedded in the binary. They hold no data, which comes from the `/v1` routes.

use axum::{
    Router,
    http::header::{
        CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderName, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
    },
    routing::get,
};

/// Nothing inline and nothing from elsewhere. With Trusted Types and no policy, the browser refuses to turn any string
/// into markup, so text from logs stays text even if a script errs.
const SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";
const SVG: &str = "image/svg+xml";

macro_rules! asset {
    ($name:literal, $media_type:expr) => {
        (concat!("/page/", $name), $media_type, include_str!(concat!("status_page/", $name)))
    };
}

/// Path, media type and content.
const FILES: &[(&str, &str, &str)] = &[
    ("/", HTML, include_str!("status_page/index.html")),
    asset!("controls.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("icon.svg", SVG),
    asset!("main.js", SCRIPT),
    asset!("place.js", SCRIPT),
    asset!("time.js", SCRIPT),
    asset!("data/api.js", SCRIPT),
    asset!("data/episodes.js", SCRIPT),
    asset!("data/fleet.js", SCRIPT),
    asset!("data/names.js", SCRIPT),
    asset!("data/poller.js", SCRIPT),
    asset!("data/selection.js", SCRIPT),
    asset!("data/server.js", SCRIPT),
    asset!("panes/connection.js", SCRIPT),
    asset!("panes/fleet.js", SCRIPT),
    asset!("panes/mute.js", SCRIPT),
    asset!("panes/report.js", SCRIPT),
    asset!("panes/target.js", SCRIPT),
    asset!("styles/chart.css", CSS),
    asset!("styles/events.css", CSS),
    asset!("styles/fleet.css", CSS),
    asset!("styles/page.css", CSS),
    asset!("styles/report.css", CSS),
    asset!("styles/target.css", CSS),
    asset!("views/chart.js", SCRIPT),
    asset!("views/events.js", SCRIPT),
    asset!("views/fleet.js", SCRIPT),
    asset!("views/report.js", SCRIPT),
    asset!("views/target.js", SCRIPT),
    asset!("views/words.js", SCRIPT),
];

/// `GET /` and the files under `/page/`. They need no token.
pub fn routes() -> Router {
    FILES.iter().fold(Router::new(), |router, &(path, media_type, content)| {
        router.route(path, get(move || async move { (headers(media_type), content) }))
    })
}

fn headers(media_type: &'static str) -> [(HeaderName, &'static str); 5] {
    [
        (CONTENT_TYPE, media_type),
        (CONTENT_SECURITY_POLICY, SECURITY_POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        // After an upgrade, a cached script must not meet a new one.
        (CACHE_CONTROL, "no-cache"),
    ]
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs, path::Path};

    use super::*;

    fn files_below(folder: &Path, prefix: &str) -> BTreeSet<String> {
        let mut files = BTreeSet::new();
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = format!("{prefix}{}", entry.file_name().display());
            if entry.path().is_dir() {
                files.extend(files_below(&entry.path(), &format!("{name}/")));
            } else if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                files.insert(name);
            }
        }
        files
    }

    #[test]
    fn every_file_of_the_page_is_served() {
        let served = FILES.iter().map(|(path, ..)| path.strip_prefix("/page/").unwrap_or("index.html").to_owned());
        assert_eq!(
            files_below(concat!(env!("CARGO_MANIFEST_DIR"), "/src/http/status_page").as_ref(), ""),
            served.collect()
        );
    }
}

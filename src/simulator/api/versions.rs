//! Which API versions go with which release.

const VERSIONS: [(&str, &str); 9] = [
    ("v9_0", "5.2.0.0.699"),
    ("v9_1", "5.2.2.0.317"),
    ("v10_0", "6.0.0.0.1331"),
    ("v11_0", "6.1.0.0.935"),
    ("v11_1", "6.1.2.0.354"),
    ("v12_0", "7.0.0.0.726"),
    ("v13_0", "7.1.0.0.586"),
    ("v13_1", "7.1.1.0.551"),
    ("v14_0", "7.2.0.0.100"),
];
const USUAL: &str = "v13_1";

fn numbers(version: &str) -> Option<(u32, u32)> {
    let (major, minor) = version.strip_prefix('v')?.split_once('_')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// The three major versions that a release keeps, oldest first.
pub fn versions_up_to(newest: Option<&str>) -> Vec<String> {
    let newest = newest.filter(|version| numbers(version).is_some()).unwrap_or(USUAL);
    let top = numbers(newest).unwrap_or_default();
    let older = |version: &&str| numbers(version).is_some_and(|found| found < top && found.0 + 2 >= top.0);
    VERSIONS.iter().map(|(version, _)| *version).filter(older).chain([newest]).map(str::to_owned).collect()
}

pub fn newest(versions: &[String]) -> &str {
    versions.iter().max_by_key(|version| numbers(version)).map_or(USUAL, String::as_str)
}

/// The latest release that is no newer than `version`.
pub fn release(version: &str) -> &'static str {
    VERSIONS.iter().rfind(|(known, _)| numbers(known) <= numbers(version)).unwrap_or(&VERSIONS[0]).1
}

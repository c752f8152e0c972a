//! The words of a name, however it joins them.

/// In lower case: `apMac`, `AP_MAC` and `AP MAC` all give `ap` and `mac`.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if follows_lower_case && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
        follows_lower_case = character.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// The start of a program on one line, by which people tell runs apart.
pub fn program_start(code: &str) -> String {
    const CHARACTERS: usize = 160;
    let lines = code.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut characters = lines.flat_map(|line| [" ↵ ", line]).skip(1).flat_map(str::chars);
    let mut start: String = characters.by_ref().take(CHARACTERS).collect();
    start.extend(characters.next().map(|_| '…'));
    start
}

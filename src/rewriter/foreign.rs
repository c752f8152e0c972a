//! Recognises text in another language, so that its syntax error says so.

use super::Fault;

const PYTHON: [&str; 7] = ["def ", "async def ", "elif ", "except:", "except ", "print(f\"", "print(f'"];
const PYTHON_BLOCKS: [&str; 6] = ["for ", "if ", "while ", "with ", "try", "else"];
const SHELL: [&str; 16] = [
    "$", "curl", "wget", "echo", "ssh", "sudo", "cat", "ls", "cd", "grep", "jq", "ping", "sz-mcp", "fi", "done", "show",
];
const METHODS: [&str; 5] = ["GET /", "POST /", "PUT /", "PATCH /", "DELETE /"];

pub(super) fn advice(language: &str) -> String {
    format!("This tool takes JavaScript or TypeScript, not {language}. For example: return (await call(\"/aps\")).body")
}

/// A script for another interpreter, which might happen to parse.
pub(super) fn check_interpreter(code: &str) -> Result<(), Fault> {
    match code.strip_prefix("#!").and_then(|rest| rest.lines().next()).map(str::trim_end) {
        Some(line) if line.contains("python") => Err(Fault::new(advice("Python"), 0)),
        Some(line) if line.split(' ').any(|word| word.ends_with("sh")) => Err(Fault::new(advice("shell commands"), 0)),
        _ => Ok(()),
    }
}

/// Judges by the lines up to the one at fault, since those after it may be the inside of a string.
pub(super) fn explain(code: &str, fault: Fault) -> Fault {
    let at = code.floor_char_boundary(fault.at.min(code.trim_end().len().saturating_sub(1)));
    let end = code[at..].find('\n').map_or(code.len(), |length| at + length);
    // A missing semicolon is noticed on the line after.
    let suspects = code[..end].lines().map(str::trim).filter(|line| !line.is_empty()).rev().take(2);
    match suspects.filter_map(language).next() {
        Some(language) => Fault { message: format!("{}. {}", fault.message, advice(language)), ..fault },
        None => fault,
    }
}

fn language(line: &str) -> Option<&'static str> {
    let starts = |openings: &[&str]| openings.iter().any(|opening| line.starts_with(opening));
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    let imports = match word {
        "import" => !rest.contains(['"', '\'', '{', '*', '=']),
        "from" => rest.contains(" import "),
        _ => false,
    };
    let is_comprehension = line.split_once(" for ").is_some_and(|(head, tail)| {
        head.contains(['[', '(', '{']) && !head.contains("//") && tail.split(' ').nth(1) == Some("in")
    });
    if imports || is_comprehension || starts(&PYTHON) || (starts(&PYTHON_BLOCKS) && line.ends_with(':')) {
        Some("Python")
    } else if (SHELL.contains(&word) && !rest.starts_with(['=', '(']))
        || line.ends_with("; do")
        || line.ends_with("; then")
    {
        Some("shell commands")
    } else if starts(&METHODS) {
        Some("an HTTP request")
    } else {
        (word == "#").then_some("Python or shell commands")
    }
}

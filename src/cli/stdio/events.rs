//! Server-sent events, from chunks that may end anywhere.

#[derive(Default)]
pub(super) struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
}

impl Events {
    /// The data of each event that `chunk` completes.
    pub(super) fn push(&mut self, chunk: &[u8]) -> Vec<String> {
        let mut completed = Vec::new();
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if !self.line.ends_with(b"\n") {
                break;
            }
            if let Some(data) = self.line.strip_prefix(b"data:") {
                self.data.extend_from_slice(data);
            } else if self.line.trim_ascii().is_empty() && !self.data.is_empty() {
                completed.push(String::from_utf8_lossy(&std::mem::take(&mut self.data)).into_owned());
            }
            self.line.clear();
        }
        completed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_the_chunks_end() {
        let stream = ": keep-alive\n\nevent: message\r\ndata: [\"é\",\r\ndata: 2]\r\n\r\ndata:3\n\ndata: unfinished\n";
        for size in 1..stream.len() {
            let mut events = Events::default();
            let found = stream.as_bytes().chunks(size).flat_map(|chunk| events.push(chunk));
            let found: Vec<serde_json::Value> = found.map(|data| serde_json::from_str(&data).unwrap()).collect();
            assert_eq!(found, [serde_json::json!(["é", 2]), 3.into()]);
        }
    }
}

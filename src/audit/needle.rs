//! The text that a search of the audit log looks for.

const MAC_SEPARATORS: [char; 4] = [':', '-', '.', ' '];

#[derive(Clone, Debug)]
pub struct Needle {
    text: String,
    /// Its digits alone, if it is half a MAC address or more.
    mac: Option<String>,
}

impl Needle {
    /// `None` for blank text.
    pub fn new(text: &str) -> Option<Needle> {
        let text = text.trim().to_lowercase();
        let groups = Vec::from_iter(text.split(MAC_SEPARATORS));
        let digits = groups.concat();
        let is_mac = (6..=12).contains(&digits.len())
            && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
            && groups.iter().all(|group| group.len() % 2 == 0 && group.len() == groups[0].len());
        (!text.is_empty()).then(|| Needle { mac: is_mac.then_some(digits), text: text.clone() })
    }

    /// In any case, and a MAC address in any spelling.
    pub fn is_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        text.contains(&self.text) || self.mac.as_ref().is_some_and(|mac| text.replace(MAC_SEPARATORS, "").contains(mac))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_mac_address_finds_each_other_and_no_other_address() {
        let spellings = ["2C:C5:D3:01:AB:0F", "2c-c5-d3-01-ab-0f", "2cc5.d301.ab0f", "2CC5D301AB0F", "2cc5d3-01ab0f"];
        for typed in spellings.into_iter().chain(["01:ab:0f", "2c c5 d3 01 ab 0f"]) {
            let needle = Needle::new(typed).unwrap();
            assert!(spellings.iter().all(|stored| needle.is_in(&format!("PUT /aps/{stored}/reboot"))), "{typed}");
            assert!(!needle.is_in("PUT /aps/2C:C5:D3:01:AB:1F/reboot"), "{typed}");
        }
        assert!(!Needle::new("10.0.10.11").unwrap().is_in("10.0.101.1"));
    }
}

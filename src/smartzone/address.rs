//! A controller's host and port, from whatever people paste.

use std::fmt;
use std::net::Ipv6Addr;

use url::Url;

use crate::config::{Limits, reached};

const DEFAULT_PORT: u16 = 8443;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// A lower-case name, an IPv4 address, or an IPv6 address in brackets.
    pub host: String,
    pub port: u16,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAddress(String);

impl Address {
    /// Takes a name, an address, either with a port, or any URL of the controller. The port defaults to 8443.
    pub fn parse(pasted: &str, limits: &Limits) -> Result<Address, InvalidAddress> {
        let refuse = |why: &str| Err(InvalidAddress(why.to_owned()));
        let text = pasted.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
        let rest = match text.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => rest,
            Some(_) => return refuse("a controller is reached over HTTPS only: start its address with https://"),
            None => text,
        };
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        if authority.contains('@') {
            return refuse("leave the username and password out of the address: they have fields of their own");
        }
        if let Ok(bare) = authority.parse::<Ipv6Addr>() {
            return Ok(Address { host: format!("[{bare}]"), port: DEFAULT_PORT });
        }

        // `Url` forgets a port that is its scheme's default, so the scheme here is one whose default nobody uses.
        let url = Url::parse(&format!("ftp://{authority}")).ok().filter(|url| url.port() != Some(0));
        let Some((url, host)) = url.as_ref().and_then(|url| Some((url, url.host_str()?.trim_end_matches('.')))) else {
            return refuse("that is not a host name or address: write it as sz.example.com or sz.example.com:8443");
        };
        if host.len() > limits.host_characters {
            let most = limits.host_characters;
            return refuse(&format!("the host must be at most {most} characters. {}", reached!(host_characters)));
        }
        if host.is_empty() || !host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._[]:".contains(&byte)) {
            return refuse("a host name has only letters, digits, dots and hyphens: write it as sz.example.com");
        }
        Ok(Address { host: host.to_owned(), port: url.port().unwrap_or(DEFAULT_PORT) })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<String, String> {
        Address::parse(text, &Limits::default()).map(|address| address.to_string()).map_err(|error| error.0)
    }

    #[test]
    fn takes_what_people_paste() {
        for (pasted, address) in [
            ("HTTPS://Sz.Example.com:8443/wsg/ ", "sz.example.com:8443"),
            ("\u{feff} sz.example.com.\r\n", "sz.example.com:8443"),
            ("https://sz.example.com:443", "sz.example.com:443"),
            ("https://sz.example.com/cas/login?service=https://x@y", "sz.example.com:8443"),
            ("sz:7443", "sz:7443"),
            ("192.0.2.7", "192.0.2.7:8443"),
            ("0xC0.0.2.7", "192.0.2.7:8443"),
            ("2001:DB8::1", "[2001:db8::1]:8443"),
            ("https://[2001:db8::1]:9443/", "[2001:db8::1]:9443"),
            ("büro.example", "xn--bro-hoa.example:8443"),
        ] {
            assert_eq!(parse(pasted).as_deref(), Ok(address), "{pasted}");
        }
    }

    #[test]
    fn names_what_is_wrong() {
        assert!(parse("http://sz.example.com").unwrap_err().contains("HTTPS"));
        assert!(parse("https://admin:pw@sz.example.com").unwrap_err().contains("password"));
        for text in ["", "sz example", "sz:0", "sz:99999", "sz:port", "a\"b", "."] {
            assert!(parse(text).unwrap_err().contains("sz.example.com"), "{text}");
        }
    }

    #[test]
    fn a_host_has_at_most_253_characters() {
        let host = format!("{}abc", "abcdefghi.".repeat(25));
        assert!(parse(&host).is_ok());
        assert!(parse(&format!("{host}d")).unwrap_err().contains("253"));
    }
}

//! The address that a request came from.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use actix_web::HttpRequest;
use actix_web::http::header::X_FORWARDED_FOR;

use crate::config::Settings;

/// The peer's address, or the one that it vouches for if it is among `trusted_proxies`.
///
/// Each proxy appends its peer to `X-Forwarded-For`, so the list is read from its end, and only while the writer is
/// trusted. `Forwarded` and `X-Real-IP` never count: a proxy that does not write them passes on the client's own.
pub fn client_ip(request: &HttpRequest, settings: &Settings) -> IpAddr {
    let mut client = request.peer_addr().map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip().to_canonical());
    let lines = request.headers().get_all(X_FORWARDED_FOR).rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    while settings.trusted_proxies.iter().any(|proxies| proxies.contains(&client))
        && let Some(hop) = hops.next().and_then(parse_hop)
    {
        client = hop;
    }
    client
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    let address = hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip()));
    Some(address.ok()?.to_canonical())
}

#[cfg(test)]
mod tests {
    use crate::model::client_network;
    use actix_web::test::TestRequest;

    use super::*;

    fn client(peer: &str, lines: &[&str]) -> String {
        let settings = Settings { trusted_proxies: vec!["10.0.0.0/8".parse().unwrap()], ..Settings::default() };
        let request = TestRequest::default().peer_addr(SocketAddr::new(peer.parse().unwrap(), 1));
        let request = request.insert_header(("forwarded", "for=192.0.2.99")).insert_header(("x-real-ip", "192.0.2.99"));
        let request = lines.iter().fold(request, |request, line| request.append_header((X_FORWARDED_FOR, *line)));
        client_ip(&request.to_http_request(), &settings).to_string()
    }

    #[test]
    fn believes_only_what_a_trusted_proxy_wrote() {
        assert_eq!(client("192.0.2.1", &["192.0.2.2"]), "192.0.2.1");
        assert_eq!(client("10.0.0.1", &[]), "10.0.0.1");
        assert_eq!(client("10.0.0.1", &["192.0.2.66, 192.0.2.2"]), "192.0.2.2");
        assert_eq!(client("::ffff:10.0.0.1", &["192.0.2.66", "192.0.2.2:443 , 10.0.0.2"]), "192.0.2.2");
        assert_eq!(client("10.0.0.1", &["[2001:db8::1]:443"]), "2001:db8::1");
        assert_eq!(client("10.0.0.1", &["192.0.2.66, unknown"]), "10.0.0.1");
    }

    #[test]
    fn counts_ipv6_by_its_64() {
        assert_eq!(client_network("2001:db8:1:2:3::4".parse().unwrap()).to_string(), "2001:db8:1:2::/64");
        assert_eq!(client_network("192.0.2.1".parse().unwrap()).to_string(), "192.0.2.1/32");
    }
}

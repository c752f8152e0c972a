//! Keeps users from aiming the gateway at its own network.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::LazyLock;

use ipnet::IpNet;
use tokio::net::TcpStream;

/// What IANA's special-purpose registries mark as not globally reachable, with multicast and the clouds' metadata
/// services. For IPv6, everything outside 2000::/3 as well.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
     192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
     ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 3fff::/20"
        .split_whitespace()
        .map(|range| range.parse().expect("the ranges above are well formed"))
        .collect()
});

#[derive(Clone, Debug, Default)]
pub struct AddressGuard {
    allowed: Vec<IpNet>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0} is a private or reserved address, which this gateway does not connect to. Its operator can allow it by \
     adding this line to the settings: controllers.allow = [\"{range}\"]",
    range = IpNet::from(*.0)
)]
pub struct Refused(pub IpAddr);

impl AddressGuard {
    pub(crate) fn allowing(ranges: &[IpNet]) -> AddressGuard {
        AddressGuard { allowed: ranges.to_vec() }
    }

    pub fn check(&self, address: IpAddr) -> Result<(), Refused> {
        let address = destination(address);
        let within = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
        if within(&NOT_PUBLIC) && !within(&self.allowed) { Err(Refused(address)) } else { Ok(()) }
    }

    /// Resolves `host` once and dials only what was checked, so a name cannot change its answer in between.
    pub(crate) async fn dial(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(self.resolve(host, port).await?.as_slice()).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    /// The addresses of `host` that may be dialled.
    pub(super) async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        let resolved = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
        let resolved = resolved.map_err(|_| io::Error::new(io::ErrorKind::NotFound, "the name does not resolve"))?;
        let (permitted, refused): (Vec<SocketAddr>, _) = resolved.partition(|address| self.check(address.ip()).is_ok());
        if let ([], [first, ..]) = (permitted.as_slice(), refused.as_slice()) {
            return Err(io::Error::other(Refused(destination(first.ip()))));
        }
        Ok(permitted)
    }
}

/// The IPv4 address inside a mapped, NAT64 or 6to4 address, which is where its packets end up.
fn destination(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address.to_canonical() else { return address.to_canonical() };
    match v6.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permits(guard: &AddressGuard, address: &str) -> bool {
        guard.check(address.parse().unwrap()).is_ok()
    }

    #[test]
    fn refuses_every_spelling_of_a_private_address() {
        let private = "0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.1 127.9.9.9 168.63.129.16 169.254.169.254 172.16.0.1 \
            172.31.255.255 192.168.1.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a9fe:a9fe \
            64:ff9b:1::1 2002:7f00:1:: 2001::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        for address in private.split_whitespace() {
            assert!(!permits(&AddressGuard::default(), address), "{address}");
        }
        for address in ["1.1.1.1", "172.32.0.1", "::ffff:8.8.8.8", "64:ff9b::808:808", "2606:4700::1111"] {
            assert!(permits(&AddressGuard::default(), address), "{address}");
        }
    }

    #[test]
    fn allows_only_the_listed_ranges_and_prints_the_line_to_add() {
        let guard = AddressGuard::allowing(&["10.20.0.0/16".parse().unwrap()]);
        assert!(permits(&guard, "10.20.1.1") && permits(&guard, "::ffff:10.20.1.1"));
        let refusal = guard.check("10.21.0.5".parse().unwrap()).unwrap_err().to_string();
        assert!(refusal.ends_with(r#"controllers.allow = ["10.21.0.5/32"]"#), "{refusal}");
    }
}

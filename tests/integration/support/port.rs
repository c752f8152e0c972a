//! A loopback port that the kernel gives to no other test while nothing listens on it.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{AddressFamily, SocketType, bind, getsockname, socket, sockopt};

/// Connections to it are refused, until a server that sets `SO_REUSEADDR` listens on it, as all of ours do.
pub struct ReservedPort {
    pub address: SocketAddr,
    _socket: OwnedFd,
}

impl ReservedPort {
    pub fn any() -> ReservedPort {
        let socket = socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
        fcntl_setfd(&socket, FdFlags::CLOEXEC).unwrap();
        sockopt::set_socket_reuseaddr(&socket, true).unwrap();
        bind(&socket, &SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
        ReservedPort { address: getsockname(&socket).unwrap().try_into().unwrap(), _socket: socket }
    }
}

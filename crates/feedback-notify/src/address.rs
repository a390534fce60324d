//! Keeping an organisation's admin from aiming the server at its own network.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use reqwest::Url;

use crate::Error;

/// An address that may be called, with what its name resolved to when that was checked.
pub struct Address {
    pub(crate) url: Url,
    pub(crate) resolved: Vec<SocketAddr>,
}

pub fn host_of(url: &str) -> Option<String> {
    Some(Url::parse(url.trim()).ok()?.host_str()?.to_owned())
}

impl Address {
    /// `allowed` names the hosts that the operator exempts, each with or without a port.
    pub async fn check(url: &str, allowed: &[String]) -> Result<Self, Error> {
        let url =
            Url::parse(url.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or(Error::Refused("must be an https address"))?;
        let host = url.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let is_allowed = allowed
            .iter()
            .any(|one| one.eq_ignore_ascii_case(host) || one.eq_ignore_ascii_case(&with_port));
        let resolved = tokio::net::lookup_host(&with_port).await;
        let resolved = Vec::from_iter(
            resolved.map_err(|_| Error::Failed("its host was not found".to_owned()))?,
        );
        if !is_allowed && !resolved.iter().all(|one| is_public(one.ip())) {
            return Err(Error::Refused(
                "is on a private network, which the server's operator must allow with --notify-host",
            ));
        } else if !is_allowed && url.scheme() != "https" {
            return Err(Error::Refused("must be an https address"));
        }
        Ok(Self { url, resolved })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let is_special = matches!(
                v4.octets(),
                [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_special || v4.is_private() || v4.is_loopback() || v4.is_link_local())
        }
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 leads to the IPv4 address in its last bits.
            [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
                is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
            }
            // So can Teredo and 6to4.
            [0x2001, 0, ..] | [0x2002, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
#[test]
fn only_addresses_on_the_internet_are_public() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.0.1 172.16.0.1 192.168.1.1 224.0.0.1 \
                   :: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: fd00::1 fe80::1";
    let public = "1.1.1.1 100.128.0.1 172.32.0.1 2606:4700::1 64:ff9b::101:101";
    for (addresses, expected) in [(private, false), (public, true)] {
        for address in addresses.split(' ') {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

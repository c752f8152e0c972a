//! Settings that are lists. A variable may give one as plain text with commas.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::PublicUrl;

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected a list, as in ["a", "b"]"#)]
enum List {
    Items(Vec<String>),
    Text(String),
}

fn list<'de, D: Deserializer<'de>, T>(from: D, parse: fn(&str) -> Result<T, &'static str>) -> Result<Vec<T>, D::Error> {
    let text = match List::deserialize(from)? {
        List::Items(items) => items.join(","),
        List::Text(text) => text,
    };
    let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| parse(item).map_err(|why| D::Error::custom(format!("{item:?}: {why}")))).collect()
}

pub(super) fn ranges<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<IpNet>, D::Error> {
    list(from, |text| {
        let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        range.map_err(|_| "expected an IP address or a range, such as 192.0.2.0/24")
    })
}

pub(super) fn origins<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PublicUrl>, D::Error> {
    list(from, |text| text.to_owned().try_into())
}

pub(super) fn hosts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    list(from, |text| {
        let host = url::Host::parse(text).ok().filter(|_| !text.starts_with(['.', '*']));
        host.map(|host| host.to_string()).ok_or("expected one host, such as login.example.com")
    })
}

pub(super) fn https_urls<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    list(from, |text| {
        let url = url::Url::parse(text).ok().filter(|url| url.scheme() == "https");
        url.map(String::from).ok_or("expected an https URL")
    })
}

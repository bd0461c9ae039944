//! Which addresses a backup or a restore may name as its store's endpoint.

use std::{fmt, net::Ipv6Addr, str::FromStr};

use http::Uri;

use crate::names::{CLIENT_PORT, METRICS_PORT, PEER_PORT};

/// The endpoints that an install allows. Without patterns it allows any but etcd's own ports.
#[derive(Clone, Debug, Default)]
pub struct AllowedEndpoints(pub Vec<EndpointPattern>);

/// A URL whose host may start with `*.`. Its path is ignored.
#[derive(Clone, Debug, PartialEq)]
pub struct EndpointPattern {
    scheme: String,
    host: String,
    port: u16,
    covers_subdomains: bool,
}

/// Why an endpoint may not be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EndpointError {
    /// It is no URL, has another scheme, or has more than a plain host and a port.
    #[error("the endpoint {0:?} is no http or https URL, such as https://s3.example.org")]
    Malformed(String),
    /// The install has no list, and the port is etcd's client, peer or metrics port.
    #[error(
        "the endpoint {0} has one of etcd's own ports. If a store runs there, add it to \
         allowedEndpoints"
    )]
    EtcdPort(String),
    /// The install has a list, and no pattern of it covers the endpoint.
    #[error(
        "this install does not allow the endpoint {endpoint}: use one of {allowed}, or add it to \
         allowedEndpoints"
    )]
    NotAllowed {
        /// As the spec has it.
        endpoint: String,
        /// The install's patterns, separated by commas.
        allowed: String,
    },
}

/// Without a scheme it is `https`, and without a port it has the scheme's.
impl FromStr for EndpointPattern {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, EndpointError> {
        let normalised = text.trim().to_ascii_lowercase();
        parse_pattern(&normalised).ok_or_else(|| EndpointError::Malformed(text.to_owned()))
    }
}

fn parse_pattern(text: &str) -> Option<EndpointPattern> {
    let (scheme, address) = text.split_once("://").unwrap_or(("https", text));
    let default_port = match scheme {
        "http" => 80,
        "https" => 443,
        _ => return None,
    };
    let covers_subdomains = address.starts_with("*.");
    let address = address.strip_prefix("*.").unwrap_or(address);
    let url: Uri = format!("{scheme}://{address}").parse().ok()?;
    let host = url.host()?;
    // Clients disagree on where a host begins and ends beside a user name, an escape or a bracket.
    // So nothing may be left but a plain host and a real port.
    let port = match url.authority()?.as_str().strip_prefix(host)? {
        "" => default_port,
        rest => rest.strip_prefix(':')?.parse().ok()?,
    };
    if !is_plain_host(host) {
        return None;
    }
    Some(EndpointPattern {
        scheme: scheme.to_owned(),
        host: host.to_owned(),
        port,
        covers_subdomains,
    })
}

fn is_plain_host(host: &str) -> bool {
    if let Some(bracketed) = host.strip_prefix('[') {
        let address = bracketed.strip_suffix(']').unwrap_or_default();
        return address.parse::<Ipv6Addr>().is_ok();
    }
    host.chars()
        .all(|character| character.is_ascii_alphanumeric() || "-._".contains(character))
}

impl fmt::Display for EndpointPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wildcard = if self.covers_subdomains { "*." } else { "" };
        write!(
            formatter,
            "{}://{wildcard}{}:{}",
            self.scheme, self.host, self.port
        )
    }
}

impl EndpointPattern {
    fn covers(&self, endpoint: &Self) -> bool {
        let covers_host = if self.covers_subdomains {
            endpoint.host.ends_with(&format!(".{}", self.host))
        } else {
            endpoint.host == self.host
        };
        covers_host && endpoint.scheme == self.scheme && endpoint.port == self.port
    }
}

impl AllowedEndpoints {
    /// Fails unless a backup or a restore may use this endpoint. `None` is the cloud's own service,
    /// which is always allowed.
    pub fn check(&self, endpoint: Option<&str>) -> Result<(), EndpointError> {
        let Some(endpoint) = endpoint else {
            return Ok(());
        };
        let port = endpoint.parse::<EndpointPattern>()?.port;
        if self.lists(endpoint) {
            return Ok(());
        }
        if !self.0.is_empty() {
            let patterns: Vec<_> = self.0.iter().map(ToString::to_string).collect();
            return Err(EndpointError::NotAllowed {
                endpoint: endpoint.to_owned(),
                allowed: patterns.join(", "),
            });
        }
        // NetworkPolicies open these to the operator, which must not lend that to whoever writes a
        // spec.
        if [CLIENT_PORT, PEER_PORT, METRICS_PORT].contains(&port) {
            return Err(EndpointError::EtcdPort(endpoint.to_owned()));
        }
        Ok(())
    }

    /// Whether the install names this endpoint, and so trusts whoever runs it.
    pub fn lists(&self, endpoint: &str) -> bool {
        let Ok(endpoint) = endpoint.parse::<EndpointPattern>() else {
            return false;
        };
        // Only a pattern may have a wildcard.
        if endpoint.covers_subdomains {
            return false;
        }
        self.0.iter().any(|pattern| pattern.covers(&endpoint))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_admits_only_its_own_scheme_host_and_port() {
        let patterns = [" S3.Example.org/ ", "http://*.minio.svc:9000"];
        let allowed = AllowedEndpoints(patterns.map(|text| text.parse().unwrap()).into());
        for good in [
            "https://s3.example.org",
            "https://S3.example.org:443/path",
            "http://a.b.minio.svc:9000",
        ] {
            assert_eq!(allowed.check(Some(good)), Ok(()), "{good}");
        }
        let bad = [
            "http://s3.example.org",
            "https://s3.example.org:444",
            "https://s3.example.org.other.example",
            "https://s3.example.org@other.example",
            "https://other.example\\@s3.example.org",
            "https://other.example/s3.example.org",
            "http://xminio.svc:9000",
            "ftp://s3.example.org",
        ];
        for endpoint in bad {
            assert!(allowed.check(Some(endpoint)).is_err(), "{endpoint}");
        }
        assert_eq!(allowed.check(None), Ok(()));
    }

    #[test]
    fn without_a_list_only_etcds_ports_are_refused() {
        let any = AllowedEndpoints::default();
        assert_eq!(any.check(Some("http://[fd00::1]:9000")), Ok(()));
        assert!(matches!(
            any.check(Some("http://main-client.other.svc:2379")),
            Err(EndpointError::EtcdPort(_))
        ));
    }
}

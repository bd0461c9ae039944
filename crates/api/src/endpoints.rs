//! Which addresses a backup or a restore may name as its store's endpoint.

use std::str::FromStr;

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
    #[error("the endpoint {0:?} is no http or https URL, such as https://s3.example.org")]
    Malformed(String),
    #[error(
        "the endpoint {0} has one of etcd's own ports. If a store runs there, add it to allowedEndpoints"
    )]
    EtcdPort(String),
    #[error(
        "this install does not allow the endpoint {endpoint}: use one of {allowed}, or add it to allowedEndpoints"
    )]
    NotAllowed { endpoint: String, allowed: String },
}

impl FromStr for EndpointPattern {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, EndpointError> {
        let malformed = || EndpointError::Malformed(text.to_owned());
        let lower = text.trim().to_ascii_lowercase();
        let (scheme, address) = lower.split_once("://").unwrap_or(("https", &lower));
        let usual_port = match scheme {
            "http" => 80,
            "https" => 443,
            _ => return Err(malformed()),
        };
        let domain = address.strip_prefix("*.");
        let url: Uri = format!("{scheme}://{}", domain.unwrap_or(address))
            .parse()
            .map_err(|_| malformed())?;
        let authority = url.authority().ok_or_else(malformed)?.as_str();
        // Clients disagree on where the host begins after a user name, or in the face of escapes.
        if !authority
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-._:[]".contains(letter))
        {
            return Err(malformed());
        }
        Ok(Self {
            scheme: scheme.to_owned(),
            host: url.host().ok_or_else(malformed)?.to_owned(),
            port: url.port_u16().unwrap_or(usual_port),
            covers_subdomains: domain.is_some(),
        })
    }
}

impl std::fmt::Display for EndpointPattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let star = if self.covers_subdomains { "*." } else { "" };
        write!(f, "{}://{star}{}:{}", self.scheme, self.host, self.port)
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
    /// `None` is the cloud's own service, which is always allowed.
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
        // NetworkPolicies open these to the operator, which must not lend that to whoever writes a spec.
        if [CLIENT_PORT, PEER_PORT, METRICS_PORT].contains(&port) {
            return Err(EndpointError::EtcdPort(endpoint.to_owned()));
        }
        Ok(())
    }

    /// Whether the install names this endpoint, and so trusts whoever runs it.
    pub fn lists(&self, endpoint: &str) -> bool {
        let parsed = endpoint.parse::<EndpointPattern>();
        parsed.is_ok_and(|endpoint| {
            !endpoint.covers_subdomains && self.0.iter().any(|own| own.covers(&endpoint))
        })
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

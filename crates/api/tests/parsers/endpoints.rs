//! The endpoints that an install allows.

use etcd_operator_api::endpoints::{AllowedEndpoints, EndpointError, EndpointPattern};

use crate::cases::{for_each_seed, garbled, pick, word};

fn allowing(pattern: &str) -> AllowedEndpoints {
    AllowedEndpoints(vec![pattern.parse().unwrap()])
}

#[test]
fn a_bad_port_or_a_stray_bracket_is_refused_and_not_read_as_an_allowed_endpoint() {
    let allowed = allowing("s3.example");
    for endpoint in [
        "s3.example:99999",
        "s3.example:abc",
        "a[b::1]c:9000",
        "[::1]x:443",
    ] {
        let refusal = EndpointError::Malformed(endpoint.to_owned());
        assert_eq!(allowed.check(Some(endpoint)), Err(refusal));
    }
    assert_eq!(
        allowing("[fd00::1]:9000").check(Some("[fd00::1]:9000")),
        Ok(())
    );
}

#[test]
fn a_pattern_is_written_as_it_was_read_but_for_its_case_and_path() {
    for_each_seed(2000, |rng| {
        let scheme = pick(rng, &["http", "https"]);
        let wildcard = pick(rng, &["", "*."]);
        let plain = format!("{scheme}://{wildcard}{}.example:{}", word(rng), rng.u16(..));
        let typed = format!(" {}/{} ", plain.to_uppercase(), word(rng));
        assert_eq!(typed.parse::<EndpointPattern>().unwrap().to_string(), plain);
    });
}

#[test]
fn a_wildcard_covers_subdomains_on_its_own_scheme_and_port_only() {
    for_each_seed(1000, |rng| {
        let domain = format!("{}.example", word(rng));
        let label = word(rng);
        let port = rng.u16(..u16::MAX);
        let allowed = allowing(&format!("https://*.{domain}:{port}"));
        assert!(allowed.lists(&format!("https://{label}.{domain}:{port}")));
        for other in [
            format!("https://{domain}:{port}"),
            format!("https://{label}{domain}:{port}"),
            format!("https://{label}.{domain}.test:{port}"),
            format!("https://{label}.{domain}:{}", port + 1),
            format!("http://{label}.{domain}:{port}"),
        ] {
            assert!(allowed.check(Some(&other)).is_err(), "{other}");
        }
    });
}

#[test]
fn any_text_is_malformed_or_a_pattern_that_can_be_written_and_read_again() {
    let examples = [
        "https://s3.example/path",
        "http://[fd00::1]:9000",
        "*.s3.example",
        "",
    ];
    for_each_seed(5000, |rng| {
        let text = garbled(rng, &examples);
        match text.parse::<EndpointPattern>() {
            Ok(pattern) => assert_eq!(pattern.to_string().parse(), Ok(pattern), "{text:?}"),
            Err(error) => {
                assert_eq!(error, EndpointError::Malformed(text.clone()));
                assert_eq!(AllowedEndpoints::default().check(Some(&text)), Err(error));
            }
        }
    });
}

//! Seeded property tests of reading PEM files.
//!
//! A seed fixes every choice of a case. The keys are fresh in each run, so a failure also prints
//! the file.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use etcd_operator_pki::{Bundle, Certificate, Error, Identity, Purpose, Request};
use fastrand::Rng;
use jiff::Timestamp;

const SEEDS: u64 = 300;

/// Checks a property of the file that each seed makes.
fn for_each_file<T>(make: impl Fn(&mut Rng) -> (Vec<u8>, T), check: impl Fn(&[u8], T)) {
    for seed in 0..SEEDS {
        let (file, expected) = make(&mut Rng::with_seed(seed));
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| check(&file, expected))) {
            eprintln!("the seed {seed} made this file:\n{}", file.escape_ascii());
            resume_unwind(panic);
        }
    }
}

/// A CA, and a server and a client that it has signed.
fn identities() -> [Identity; 3] {
    let now = Timestamp::from_second(1_800_000_000).unwrap();
    let until = Timestamp::from_second(1_900_000_000).unwrap();
    let authority = Identity::authority("test", now, until).unwrap();
    let issue = |purpose| {
        let request = Request {
            common_name: Some("app".into()),
            names: ["*.a.example", "fd00::1"].map(String::from).into(),
            purposes: vec![purpose],
        };
        authority.issue(&request, now, until).unwrap()
    };
    let server = issue(Purpose::Server);
    let client = issue(Purpose::Client);
    [authority, server, client]
}

fn pem_of(certificate: &Certificate) -> String {
    Bundle(vec![certificate.clone()]).pem()
}

/// Overwrites, drops or cuts off a few bytes.
fn damage(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..rng.usize(1..=3) {
        if bytes.is_empty() {
            return;
        }
        let position = rng.usize(..bytes.len());
        match rng.u8(..10) {
            0 => bytes.truncate(position),
            1 => drop(bytes.remove(position)),
            _ => bytes[position] = rng.u8(..),
        }
    }
}

#[test]
fn a_bundle_is_read_back_whatever_else_its_file_holds() {
    let identities = identities();
    let make = |rng: &mut Rng| {
        let mut text = String::from(if rng.bool() { "\u{feff}" } else { "" });
        let mut expected = Bundle::default();
        for _ in 0..rng.usize(1..=4) {
            let identity = rng.choice(&identities).unwrap();
            let filler = ["", "\n\n", "subject=CN = app\n", identity.key_pem()];
            text += rng.choice(filler).unwrap();
            text += &pem_of(identity.leaf());
            expected.0.push(identity.leaf().clone());
        }
        if rng.bool() {
            text = text.replace('\n', "\r\n");
        }
        (text.into_bytes(), expected)
    };
    for_each_file(make, |file, expected| {
        let bundle = Bundle::read(file).unwrap();
        assert_eq!(bundle, expected);
        assert_eq!(Bundle::read(bundle.pem().as_bytes()).unwrap(), expected);
    });
}

#[test]
fn random_bytes_hold_no_certificate_and_no_key() {
    let [authority, ..] = identities();
    let make = |rng: &mut Rng| {
        let mut bytes = vec![0; rng.usize(..200)];
        rng.fill(&mut bytes);
        (bytes, ())
    };
    for_each_file(make, |file, ()| {
        assert!(matches!(Bundle::read(file), Err(Error::NoCertificate)));
        let identity = Identity::new(authority.chain().clone(), file);
        assert!(matches!(identity, Err(Error::NoKey)));
    });
}

#[test]
fn a_damaged_certificate_is_refused_or_answers_every_question() {
    let [authority, server, _client] = identities();
    let intact = pem::parse(pem_of(server.leaf())).unwrap();
    let make = |rng: &mut Rng| {
        // Damage to the text seldom gets past base64, so half of the cases damage the DER.
        if rng.bool() {
            let mut text = pem::encode(&intact).into_bytes();
            damage(rng, &mut text);
            return (text, ());
        }
        let mut der = intact.contents().to_vec();
        damage(rng, &mut der);
        let text = pem::encode(&pem::Pem::new("CERTIFICATE", der));
        (text.into_bytes(), ())
    };
    for_each_file(make, |file, ()| {
        let Ok(bundle) = Bundle::read(file) else {
            return;
        };
        assert_eq!(Bundle::read(bundle.pem().as_bytes()).unwrap(), bundle);
        // The CA has not signed a change to any of these.
        let claims = |leaf: &Certificate| {
            let validity = leaf.not_before()..=leaf.not_after();
            let serves_clients = leaf.serves(Purpose::Client);
            (leaf.names(), leaf.common_name(), validity, serves_clients)
        };
        if claims(&bundle.0[0]) != claims(server.leaf()) {
            assert_eq!(authority.chain().anchors_of(&bundle), Bundle::default());
        }
    });
}

#[test]
fn a_damaged_key_file_is_refused_without_being_quoted() {
    let [_authority, server, _client] = identities();
    let first_line_of_key = server.key_pem().lines().nth(1).unwrap();
    let make = |rng: &mut Rng| {
        let mut text = server.key_pem().as_bytes().to_vec();
        damage(rng, &mut text);
        (text, ())
    };
    for_each_file(make, |file, ()| {
        match Identity::new(server.chain().clone(), file) {
            // The damage was harmless, so what is written out is the key again.
            Ok(identity) => {
                Identity::new(server.chain().clone(), identity.key_pem().as_bytes()).unwrap();
            }
            Err(error) => assert!(!format!("{error} {error:?}").contains(first_line_of_key)),
        }
    });
}

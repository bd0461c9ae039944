//! Pins every object that the operator renders, and its status, for a spread of specs.
//!
//! A change to a rendered Pod or Service reaches every user's clusters, so it must be meant.
//! `UPDATE_GOLDENS=1` rewrites the files in `expected/`.

mod clusters;
mod product;
mod situations;

use std::{collections::BTreeMap, fs, path::Path};

use etcd_operator_api::{EtcdCluster, cluster::EtcdClusterSpec};
use etcd_operator_planner::model::{Storage, SupportObject};
use serde_json::{Value, json};

use self::clusters::Case;

const LONGEST_VALUE: usize = 400;

/// Each rendered object or status, by what it shows.
type Golden = BTreeMap<String, Value>;

#[test]
fn every_object_and_status_is_as_it_was() {
    let specs: BTreeMap<String, EtcdClusterSpec> =
        serde_saphyr::from_str(include_str!("specs.yaml")).unwrap();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/goldens/expected");
    for (name, spec) in specs {
        let case = Case::new(spec);
        let mut golden = Golden::new();
        add_member_objects(&mut golden, &case);
        add_shared_objects(&mut golden, &case);
        add_statuses(&mut golden, &case);
        golden.insert("secrets".into(), product::secrets(&case.cluster));
        compare(&folder.join(format!("{name}.yaml")), golden);
    }
}

fn add_member_objects(golden: &mut Golden, case: &Case) {
    for subject in case.members_to_render() {
        let pod = product::pod(case, &subject.ledger, &subject.member);
        golden.insert(format!("Pod of {}", subject.title), pod);
        let config_map = product::config_map(&case.cluster, &subject.ledger);
        golden.insert(format!("ConfigMap with {}", subject.title), config_map);
    }
    let ledger = case.running_ledger();
    let member = &ledger.members[0];
    if let Storage::Claim { class, bytes, .. } = &member.storage {
        let pvc = product::pvc(case, &ledger, &member.name, class.clone(), *bytes);
        golden.insert("PersistentVolumeClaim".into(), pvc);
    }
}

fn add_shared_objects(golden: &mut Golden, case: &Case) {
    let cluster: &EtcdCluster = &case.cluster;
    let seen = situations::healthy(case);
    let services = [
        ("headless", SupportObject::HeadlessService),
        ("client", SupportObject::ClientService),
        ("learner", SupportObject::LearnerService),
        ("member", SupportObject::MemberService("shop-a".into())),
    ];
    for (title, which) in services {
        let service = product::service(cluster, &seen, &which);
        golden.insert(format!("Service, {title}"), service);
    }
    let policies = [
        ("members", SupportObject::MemberPolicy),
        ("staging", SupportObject::StagingPolicy),
    ];
    for (title, which) in policies {
        let policy = product::network_policy(cluster, &which);
        golden.insert(format!("NetworkPolicy, {title}"), policy);
    }
    golden.insert("PodDisruptionBudget".into(), product::budget(cluster, 2));
}

fn add_statuses(golden: &mut Golden, case: &Case) {
    for situation in situations::all(case) {
        let status = product::status(&situation.seen, &situation.reason.because("the message"));
        golden.insert(format!("status when {}", situation.title), status);
    }
}

fn compare(path: &Path, golden: Golden) {
    let mut sorted = json!(golden);
    sorted.sort_all_objects();
    let mut actual = String::new();
    write_compactly(&mut actual, &sorted, 0);
    if std::env::var_os("UPDATE_GOLDENS").is_some() {
        fs::write(path, &actual).unwrap();
    }
    let expected = fs::read_to_string(path).unwrap();
    let lines = expected.lines().zip(actual.lines());
    for (index, (expected_line, actual_line)) in lines.enumerate() {
        let place = format!("{}:{}", path.display(), index + 1);
        assert_eq!(actual_line, expected_line, "at {place}");
    }
    assert_eq!(actual.len(), expected.len(), "in {}", path.display());
}

/// Writes YAML in which each value that fits on a line is one line of JSON.
fn write_compactly(text: &mut String, value: &Value, depth: usize) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (format!("{name}:"), field))
            .collect(),
        Value::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
        _ => unreachable!("a scalar is written by its parent"),
    };
    for (label, child) in children {
        text.push_str(&format!("{}{label}", "  ".repeat(depth)));
        let one_line = child.to_string();
        let can_be_split = child.is_object() || child.is_array();
        if can_be_split && one_line.len() > LONGEST_VALUE {
            text.push('\n');
            write_compactly(text, child, depth + 1);
        } else {
            text.push_str(&format!(" {one_line}\n"));
        }
    }
}

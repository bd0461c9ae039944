//! Stories of members that would never have served again, and must not be waited for.

use etcd_operator_planner::model::{Action, Call, Reason, Run};
use serde_json::json;

use crate::cluster::{Answer, Cluster, peer_url};

/// The default of `spec.failover.after`, in seconds.
const FAILOVER_AFTER: u64 = 300;

#[test]
fn a_learner_whose_node_was_lost_before_it_was_recorded_is_replaced() {
    let mut cluster = Cluster::running(json!({"size": 3, "version": "3.6.18"}));
    cluster.user_asks_to_rebuild("c-3");
    cluster.expect_record("replacing c-3");
    let learner = cluster.newest_member();
    cluster.seconds_pass(1);
    cluster.expect_call(Call::AddLearner {
        peer_url: peer_url(&learner),
    });
    cluster.expect_wait(Reason::ReplacingMember, "to start and catch up");

    // While no operator looks, its Pod is scheduled, gets a local volume, and goes with its node.
    // The bound PVC is all that shows that, since the scheduler does not name the volume.
    cluster.pvc_is_bound(&learner);
    cluster.pod_is_gone(&learner);
    cluster.expect_wait(Reason::ReplacingMember, "to start and catch up");
    cluster.pod(&learner).run = Run::Unschedulable("1 node(s) had untolerated taint".into());
    cluster.expect_wait(Reason::Unschedulable, "cordoned or tainted");

    cluster.seconds_pass(FAILOVER_AFTER);
    cluster.expect_call(Call::Remove(cluster.id_of(&learner)));
    cluster.expect(Action::DeletePod(learner.clone()));
    cluster.expect(Action::DeleteClaim(learner));
    cluster.expect_record("replacing c-3");
}

#[test]
fn a_joiner_on_a_new_version_whose_volume_was_lost_with_an_unrecorded_node_is_replaced() {
    let mut cluster = Cluster::running(json!({"size": 3, "version": "3.1.16"}));
    cluster.set_spec(json!({"size": 3, "version": "3.2.21"}));
    cluster.user_asks_to_rebuild("c-3");
    cluster.expect_record("replacing c-3");
    let joiner = cluster.newest_member();
    cluster.seconds_pass(1);
    cluster.expect_wait(Reason::RollingOut, "moving from etcd 3.1.16 to 3.2.21");

    // It was never added, and no other member runs its version, so only the scheduler's words show
    // that another would do better.
    cluster.pvc_is_bound(&joiner);
    let why = "3 node(s) had volume node affinity conflict";
    cluster.pod(&joiner).run = Run::Unschedulable(why.into());
    cluster.expect_wait(Reason::Unschedulable, "its volume is tied to a node");

    cluster.seconds_pass(FAILOVER_AFTER);
    cluster.expect(Action::DeletePod(joiner.clone()));
    cluster.expect(Action::DeleteClaim(joiner));
    cluster.expect_record("replacing c-3");
}

#[test]
fn a_voter_with_a_bad_image_and_a_deleted_pvc_is_replaced() {
    let mut cluster = Cluster::running(json!({"size": 3, "version": "3.5.16"}));
    cluster.set_spec(json!({"size": 3, "version": "3.5.999"}));
    cluster.expect_record("restarting c-2 with etcd 3.5.999");
    cluster.expect(Action::EvictPod("c-2".into()));
    cluster.pod_is_gone("c-2");
    cluster.expect_wait(Reason::RollingOut, "moving from etcd 3.5.16");
    cluster.is_scheduled("c-2", Run::CannotStart("no such image".into()));
    cluster.expect_wait(Reason::CannotStart, "no such image");

    // The user corrects the version, and deletes the PVC before c-2's Pod has been restarted.
    cluster.seconds_pass(10);
    cluster.set_spec(json!({"size": 3, "version": "3.5.37"}));
    cluster.expect_record("restarting c-2, which is down");
    cluster.pvc("c-2").terminating = true;
    cluster.expect_wait(Reason::CannotStart, "no such image");

    // Its record matches the spec, but its Pod never will.
    cluster.seconds_pass(FAILOVER_AFTER);
    cluster.expect_record("it has been down for longer than spec.failover.after");
    let successor = cluster.newest_member();
    cluster.expect_wait(Reason::CannotStart, "no such image");
    cluster.is_scheduled(&successor, Run::Held);
    cluster.expect_call(Call::Remove(cluster.id_of("c-2")));
}

#[test]
fn a_voter_that_only_its_metrics_speak_for_is_replaced_once_it_has_made_no_progress() {
    let mut cluster = Cluster::running(json!({"size": 3, "version": "3.6.18"}));
    cluster.answers("c-2", Answer::MetricsOnly);
    cluster.expect_wait(Reason::MemberStarting, "c-2 is catching up");
    cluster.seconds_pass(30);
    cluster.expect_wait(Reason::MemberDown, "makes no progress");
    cluster.seconds_pass(FAILOVER_AFTER);
    cluster.expect_record("replacing c-2");
}

#[test]
fn a_new_member_that_waits_long_for_a_node_is_kept_when_that_arrives() {
    let mut cluster = Cluster::running(json!({"size": 3, "version": "3.6.18"}));
    cluster.set_spec(json!({"size": 4, "version": "3.6.18"}));
    cluster.expect_record("adding");
    let learner = cluster.newest_member();
    cluster.seconds_pass(1);
    cluster.expect_call(Call::AddLearner {
        peer_url: peer_url(&learner),
    });
    cluster.expect_wait(Reason::AddingMember, "to start and catch up");
    cluster.pod(&learner).run = Run::Unschedulable("3 Insufficient memory".into());
    cluster.seconds_pass(3 * FAILOVER_AFTER);
    cluster.expect_wait(Reason::Unschedulable, "add capacity");

    cluster.is_scheduled(&learner, Run::Starting);
    cluster.expect_wait(Reason::AddingMember, "to start and catch up");
}

//! The model keeps descriptions of objects, and not the objects, for speed. This holds it to the
//! product: each object that is written is also really rendered, and really described again.

use std::sync::Arc;

use etcd_operator_pass::{Install, Look, describe::Objects, render};
use etcd_operator_planner::model::{Action, Observation, Storage, SupportObject};

use crate::{family::Family, model::World};

impl World {
    /// Called when an action has been accepted.
    pub(super) fn check_rendering(&mut self, action: &Action, look: &Look) {
        if self.family != Family::Secured {
            return;
        }
        let agrees = match action {
            Action::Record(ledger) => {
                let config_map = render::config_map::config_map(&look.cluster, ledger);
                let objects = Objects {
                    config_map: Some(Arc::new(config_map)),
                    ..Objects::default()
                };
                let seen = describe(look, objects);
                seen.ledger == self.ledger && !seen.ledger_drifted && seen.obstacle.is_none()
            }
            Action::CreatePod(name) => self.is_pod_as_rendered(name, look),
            Action::CreateClaim(name) => self.is_pvc_as_rendered(name, look),
            Action::Apply(which) => is_recognised(which, look),
            _ => true,
        };
        self.require(agrees, "an object is not described as the model has it");
    }

    fn is_pod_as_rendered(&self, name: &str, look: &Look) -> bool {
        let ledger = look.seen.ledger.as_ref().unwrap();
        let member = ledger.member(name).unwrap();
        let pod = render::pod::pod(
            &look.cluster,
            &install(),
            &look.seen.desired,
            ledger,
            member,
        );
        let objects = Objects {
            pods: vec![Arc::new(pod.unwrap())],
            ..Objects::default()
        };
        let real = &describe(look, objects).pods[name];
        let model = &self.pods[name].state;
        real.version == model.version
            && real.settings == model.settings
            && real.security == model.security
            && real.role == model.role
            && real.gated == model.gated
            && real.marked == model.marked
            && real.borrows_claim == model.borrows_claim
            && real.ledger_copy == model.ledger_copy
            && real.original.is_none()
    }

    fn is_pvc_as_rendered(&self, name: &str, look: &Look) -> bool {
        let ledger = look.seen.ledger.as_ref().unwrap();
        let Storage::Claim { class, bytes, .. } = &ledger.member(name).unwrap().storage else {
            return false;
        };
        let marks = render::pvc::marks(&look.cluster, ledger, name, look.seen.desired.retain);
        let pvc = render::pvc::pvc(&look.cluster, marks, class.clone(), *bytes);
        let objects = Objects {
            pvcs: vec![Arc::new(pvc)],
            ..Objects::default()
        };
        let real = &describe(look, objects).claims[name];
        let model = &self.pvcs[name].state;
        real.requested_bytes == model.requested_bytes
            && real.marked == model.marked
            && real.ledger_copy == model.ledger_copy
    }
}

fn is_recognised(which: &SupportObject, look: &Look) -> bool {
    let mut objects = Objects::default();
    if let SupportObject::Budget { min_available } = which {
        let budget = render::budget::budget(&look.cluster, *min_available);
        objects.budgets.push(Arc::new(budget));
    } else {
        let service = render::service::service(&look.cluster, &look.seen, which);
        objects.services.push(Arc::new(service));
    }
    describe(look, objects).fixtures.get(which) == Some(&true)
}

fn describe(look: &Look, objects: Objects) -> Observation {
    Look::of(look.cluster.clone(), objects, &install(), look.seen.now, 0).seen
}

fn install() -> Install {
    Install {
        image_mirror: None,
        image: Some("etcd-operator".into()),
        ..Install::default()
    }
}

//! What users and fate do to a cluster.

mod meddling;
mod members;
mod nodes;
mod room;
mod security;
mod spec;
mod take_over;

use crate::{family::Family, model::World};

impl World {
    /// One fault or edit, at random.
    pub fn strike(&mut self) {
        self.moved = true;
        if self.family == Family::TakeOver {
            return self.disturb_take_over();
        }
        if self.family == Family::Secured && self.random.bool() {
            return self.disturb_security();
        }
        if self.family == Family::Cramped && self.chance(40) {
            return self.squeeze();
        }
        match self.random.u32(..100) {
            0..30 => self.edit_at_random(),
            30..62 => self.hurt_member(),
            62..82 => self.hurt_node(),
            _ => self.meddle(),
        }
    }

    /// Ends every fault that can end, and takes back every bad edit.
    pub fn relent(&mut self) {
        self.tell(format_args!("RELENT"));
        self.mend_nodes();
        self.refuses_pods = false;
        self.refused_kind = None;
        self.put_secrets_back();
        self.being_backed_up.clear();
        self.take_back_bad_edits();
        if self.family == Family::Secured {
            self.lengthen_certificates();
        }
    }

    fn pod_names(&self) -> Vec<String> {
        self.pods.keys().cloned().collect()
    }
}

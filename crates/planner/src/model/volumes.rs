//! Which PVC and which directory hold each member's data.
//!
//! A member's PVC has its name, unless there was no volume to spare and it took over an earlier
//! member's. It then has a directory of its own there, so that taking over destroys nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ledger::Ledger;

/// The data directory of the member that a PVC was made for.
const FIRST_DIRECTORY: &str = "data";

/// The PVCs that more than one member has used.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReusedVolumes {
    /// By member, the PVC that it has taken over.
    pub pvcs: BTreeMap<String, String>,
    /// By PVC, the directories of members that are forgotten. Its next Pod deletes them.
    pub leftovers: BTreeMap<String, BTreeSet<String>>,
}

impl ReusedVolumes {
    /// Whether every member has the PVC of its own name, and has it to itself.
    pub fn is_empty(&self) -> bool {
        self.pvcs.is_empty() && self.leftovers.is_empty()
    }
}

impl Ledger {
    /// The name of a member's PVC.
    pub fn pvc_name<'a>(&'a self, member: &'a str) -> &'a str {
        self.header
            .reused
            .pvcs
            .get(member)
            .map_or(member, String::as_str)
    }

    /// The name of a member's data directory, at the root of its volume.
    pub fn data_directory<'a>(&self, member: &'a str) -> &'a str {
        if self.header.reused.pvcs.contains_key(member) {
            member
        } else {
            FIRST_DIRECTORY
        }
    }

    /// The directories that the member's next Pod is to delete.
    pub fn leftovers_beside(&self, member: &str) -> BTreeSet<String> {
        let leftovers = self.header.reused.leftovers.get(self.pvc_name(member));
        leftovers.cloned().unwrap_or_default()
    }

    /// The names of the members, at whatever stage, that have their data on this PVC.
    pub fn users_of<'a>(&'a self, pvc: &'a str) -> impl Iterator<Item = &'a str> {
        let names = self.members.iter().map(|member| member.name.as_str());
        names.filter(move |name| self.pvc_name(name) == pvc)
    }

    /// Has a new member use this PVC, in place of one of its own.
    pub(crate) fn reuse_pvc(&mut self, member: &str, pvc: &str) {
        let pvcs = &mut self.header_mut().reused.pvcs;
        pvcs.insert(member.to_owned(), pvc.to_owned());
    }

    /// Drops a member's record. If another member goes on using its PVC, its data is a leftover.
    pub(crate) fn forget(&mut self, member: &str) {
        let pvc = self.pvc_name(member).to_owned();
        let directory = self.data_directory(member).to_owned();
        self.members.retain(|other| other.name != member);
        let is_pvc_in_use = self.users_of(&pvc).next().is_some();

        let reused = &mut self.header_mut().reused;
        reused.pvcs.remove(member);
        if is_pvc_in_use {
            reused.leftovers.entry(pvc).or_default().insert(directory);
        } else {
            reused.leftovers.remove(&pvc);
        }
    }
}

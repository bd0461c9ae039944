//! The operator's process: the real pass, with the model in place of its reads and writes.

mod outside;
mod perform;
mod read;

use etcd_operator_pass::{Effect, End, Look, Memory, Pass, Reads, Turn};
use etcd_operator_pki::SystemMint;
use etcd_operator_planner::plan::plan;

pub use self::perform::Network;
use self::perform::Sent;
use crate::{model::World, trace};

const FLEET_SIZE: usize = 1;

/// All of this is lost when the process is killed.
#[derive(Default)]
pub struct Operator {
    memory: Memory,
    mint: SystemMint,
}

/// What a pass came to.
pub struct Passed {
    /// It tried to change the cluster or its Secrets, or it failed.
    pub has_acted: bool,
    /// It tried any write at all.
    pub has_written: bool,
}

impl Operator {
    /// One pass over live reads. Now and then in a storm, a pass over stale caches comes first.
    pub fn pass(&mut self, world: &mut World, network: &mut Network) -> Passed {
        let is_blind = network.is_stormy && world.chance(1);
        let mut look = world.read_objects(&self.mint);
        // In the calm every look compares, so that a schedule need not last for hours.
        look.compares_data = !network.is_stormy || self.memory.is_comparison_due(world.now());
        if !is_blind {
            world.probe_members(&mut look);
            world.ask_outsiders(&mut look);
        }
        world.read_surroundings(&mut look);
        if network.is_stormy {
            self.consult_stale_caches(world, network, &look);
        }

        let mut pass = Pass::decide(look, Reads::Live, FLEET_SIZE, &mut self.memory);
        network.keep(|| trace::step(&plan(&pass.look().seen)));
        let mut passed = Passed {
            has_acted: false,
            has_written: false,
        };
        let mut is_fresh = true;
        let end = loop {
            let effect = match pass.turn() {
                Turn::Perform(effect) => effect,
                Turn::End(end) => break end,
            };
            let is_action = matches!(effect, Effect::Act(_) | Effect::ChangeSecrets);
            if let Effect::Act(action) = &effect
                && passed.has_acted
            {
                network.keep(|| format!("and then: {}", trace::action(action)));
            }
            if let Effect::WriteStatus(status) = &effect
                && is_fresh
            {
                world.check_status(status, is_blind);
            }
            passed.has_acted |= is_action;
            passed.has_written |= effect.is_write();
            match network.perform(world, effect, pass.look(), is_fresh) {
                Sent::Answered(outcome) => pass.after(outcome, world.now()),
                Sent::OperatorKilled => {
                    *self = Self::default();
                    passed.has_acted = true;
                    return passed;
                }
            }
            is_fresh &= !is_action;
        };
        passed.has_acted |= matches!(end, End::Failed(_));
        if !passed.has_acted {
            world.check_pods_are_back(pass.look());
        }
        if !passed.has_written {
            let cluster = world.cluster().clone();
            world.check_status(cluster.status.as_ref().unwrap(), is_blind);
        }
        passed
    }

    /// A pass over old objects and present probes. It cannot write, but it moves the clocks.
    fn consult_stale_caches(&mut self, world: &mut World, network: &mut Network, live: &Look) {
        let mut stale = match world.random.u32(..30) {
            0 => return network.cached = Some(live.clone()),
            1 if let Some(old) = network.cached.take() => old,
            _ => return,
        };
        stale.seen.now = live.seen.now;
        stale.seen.probes = live.seen.probes.clone();
        stale.seen.pods = live.seen.pods.clone();
        let mut pass = Pass::decide(stale, Reads::Cached, FLEET_SIZE, &mut self.memory);
        network.keep(|| {
            format!(
                "from a stale cache: {}",
                trace::step(&plan(&pass.look().seen))
            )
        });
        while let Turn::Perform(effect) = pass.turn() {
            world.require(!effect.is_write(), "a pass over the caches wrote");
            pass.after(Ok(()), world.now());
        }
    }
}

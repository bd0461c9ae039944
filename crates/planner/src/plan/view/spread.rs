//! Where the voters run, which loss the quorum would outlast, and where one would be better off.

use std::collections::{BTreeMap, BTreeSet};

use etcd_operator_api::cluster::Survives;

use super::{MemberView, View};
use crate::model::NodeFacts;

/// With fewer voters, or fewer zones, the loss of one always ends the quorum.
const LEAST_TO_SPREAD: usize = 3;
/// Each becomes a term of the successor's node affinity.
const MOST_CANDIDATES: usize = 20;

/// A node or a zone, by name, whose loss would end the quorum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crowding<'a> {
    /// Too many voters run on this node.
    Node(&'a str),
    /// Too many run in this zone, and there are zones enough to avoid that.
    Zone(&'a str),
}

/// A voter, and the nodes on which its successor would crowd the others less.
pub struct BetterPlace<'a> {
    /// The voter to move.
    pub voter: &'a str,
    /// All are equally good.
    pub nodes: Vec<String>,
}

/// How many voters are on each node, or in each zone.
#[derive(Default)]
struct Tally<'a>(BTreeMap<&'a str, usize>);

impl<'a> Tally<'a> {
    /// `None` if any place is unknown.
    fn of(places: impl Iterator<Item = Option<&'a str>>) -> Option<Self> {
        let mut tally = Self::default();
        for place in places {
            *tally.0.entry(place?).or_default() += 1;
        }
        Some(tally)
    }

    fn at(&self, place: &str) -> usize {
        self.0.get(place).copied().unwrap_or(0)
    }

    /// The fullest place, if the voters elsewhere are fewer than `needed`.
    fn vital_place(&self, needed: usize) -> Option<&'a str> {
        let total: usize = self.0.values().sum();
        let (place, count) = self.0.iter().max_by_key(|(_, count)| **count)?;
        (total - count < needed).then_some(place)
    }
}

impl<'a> View<'a> {
    /// The largest loss that the healthy voters would outlast. `None` without a quorum.
    pub fn survives(&self) -> Option<Survives> {
        // By etcd's list, which the ledger does not follow while the cluster is paused.
        let peers = self.quorum?.peers.iter();
        let needed = peers.filter(|peer| !peer.is_learner).count() / 2 + 1;
        let votes = |member: &MemberView| self.peer_of(member).is_some_and(|peer| !peer.is_learner);
        let healthy = || {
            self.members
                .iter()
                .filter(|member| member.healthy && votes(member))
        };
        let outlasts_any = |tally: Option<Tally>| {
            tally.is_some_and(|tally| !tally.0.is_empty() && tally.vital_place(needed).is_none())
        };
        if !outlasts_any(Tally::of(healthy().map(node_of))) {
            return Some(Survives::Nothing);
        }
        if !outlasts_any(Tally::of(healthy().map(|voter| self.zone_of(voter)))) {
            return Some(Survives::Node);
        }
        Some(Survives::Zone)
    }

    /// Where too many voters are together, whatever their health.
    pub fn crowding(&self) -> Option<Crowding<'a>> {
        let voters = self.voters().count();
        if voters < LEAST_TO_SPREAD || voters != self.size() {
            return None;
        }
        let by_node = Tally::of(self.voters().map(node_of))?;
        if let Some(node) = by_node.vital_place(self.voters_needed()) {
            return Some(Crowding::Node(node));
        }
        let by_zone = Tally::of(self.voters().map(|voter| self.zone_of(voter)))?;
        let zone = by_zone.vital_place(self.voters_needed())?;
        let open_zones = self.open_nodes().filter_map(|(_, node)| node.zone());
        let zones: BTreeSet<_> = open_zones.chain(by_zone.0.keys().copied()).collect();
        (zones.len() >= LEAST_TO_SPREAD).then_some(Crowding::Zone(zone))
    }

    /// A move out of the crowded place.
    ///
    /// It takes a voter to a node that has at least two fewer, or else to such a zone without
    /// making the nodes less even. So no series of moves comes back to where it began.
    pub fn better_place(&self) -> Option<BetterPlace<'a>> {
        let crowding = self.crowding()?;
        let by_node = Tally::of(self.voters().map(node_of))?;
        let by_zone = Tally::of(self.voters().map(|voter| self.zone_of(voter))).unwrap_or_default();
        let is_in_crowd = |voter: &&MemberView<'a>| match crowding {
            Crowding::Node(node) => node_of(voter) == Some(node),
            Crowding::Zone(zone) => self.zone_of(voter) == Some(zone),
        };
        let on_its_node = |voter: &MemberView| node_of(voter).map_or(0, |node| by_node.at(node));
        let in_crowd = self.voters().filter(is_in_crowd);
        let voter = in_crowd.max_by_key(|voter| (on_its_node(voter), !voter.leads()))?;

        let mut candidates: BTreeMap<Neighbours, Vec<String>> = BTreeMap::new();
        for (name, node) in self.open_nodes() {
            let neighbours = Neighbours {
                on_node: by_node.at(name),
                in_zone: node.zone().map(|zone| by_zone.at(zone)),
            };
            let is_better = match crowding {
                Crowding::Node(_) => neighbours.on_node + 1 < on_its_node(voter),
                Crowding::Zone(zone) => {
                    let is_emptier = |count: usize| count + 1 < by_zone.at(zone);
                    neighbours.in_zone.is_some_and(is_emptier)
                        && neighbours.on_node < on_its_node(voter)
                }
            };
            if is_better {
                candidates.entry(neighbours).or_default().push(name.clone());
            }
        }
        let (_, mut nodes) = candidates.pop_first()?;
        nodes.truncate(MOST_CANDIDATES);
        let voter = voter.name();
        Some(BetterPlace { voter, nodes })
    }

    /// Whether the spec, or else the pinned default, has voters moved apart.
    pub fn rebalances(&self) -> bool {
        self.want.rebalance.unwrap_or(self.header.rebalances)
    }

    /// Why the move to this place has failed, if neither the nodes nor the spec have changed since.
    pub fn failure_of_move(&self, place: &BetterPlace) -> Option<&'a str> {
        let last = self.header.last_move.as_ref()?;
        if last.nodes != place.nodes || last.generation != self.want.generation {
            return None;
        }
        last.failure.as_deref()
    }

    fn voters_needed(&self) -> usize {
        self.voters().count() / 2 + 1
    }

    fn zone_of(&self, voter: &MemberView) -> Option<&'a str> {
        self.seen.topology.get(node_of(voter)?)?.zone()
    }

    fn open_nodes(&self) -> impl Iterator<Item = (&'a String, &'a NodeFacts)> {
        let nodes = self.seen.topology.iter();
        let nodes = nodes.map(|(name, node)| (name, &**node));
        nodes.filter(|(_, node)| node.admits(&self.want.settings.pod))
    }
}

/// The voters that a successor would be beside. The least is the best.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Neighbours {
    on_node: usize,
    in_zone: Option<usize>,
}

/// Where it runs, or last ran.
fn node_of<'a>(voter: &MemberView<'a>) -> Option<&'a str> {
    let scheduled_to = voter.pod.and_then(|pod| pod.node.as_deref());
    scheduled_to.or(voter.record.node.as_deref())
}

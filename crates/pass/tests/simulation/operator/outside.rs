//! The operator's reads of the etcd that it takes over.

use etcd_operator_etcd::{Access, Addresses, Peer};
use etcd_operator_pass::Look;
use etcd_operator_planner::model::{OutsideAnswer, OutsideTls, Probe, Silence};

use crate::model::{OLD_SERVICE, World, client_url, is_outsider};

impl World {
    pub(super) fn ask_outsiders(&self, look: &mut Look) {
        for _round in 0..2 {
            for url in look.outside_urls_to_ask() {
                let answer = self.answer_at(&url, look.seen.awaits_take_over());
                let answer = answer.ok_or_else(|| Silence::Failed("timed out".into()));
                look.seen.outside.answers.insert(url, answer);
            }
        }
        for url in look.outside_peer_urls() {
            look.seen
                .outside
                .peer_ports
                .insert(url, Ok(OutsideTls::Off));
        }
    }

    fn answer_at(&self, url: &str, asks_addresses: bool) -> Option<OutsideAnswer> {
        let name = self.reached_by(url)?;
        let Probe::Answered(report) = self.probe(&name, &Access::default(), false)? else {
            return None;
        };
        let listed = report.members.iter().flatten().filter(|_| asks_addresses);
        Some(OutsideAnswer {
            addresses: listed.map(|peer| (peer.id, addresses_of(peer))).collect(),
            report,
            ..OutsideAnswer::default()
        })
    }
}

fn addresses_of(peer: &Peer) -> Addresses {
    let mut client_urls = Vec::new();
    if !peer.name.is_empty() {
        client_urls.push(client_url(&peer.name));
    }
    if is_outsider(&peer.name) {
        client_urls.push(OLD_SERVICE.into());
    }
    Addresses {
        peer_urls: vec![peer.peer_url.clone()],
        client_urls,
    }
}

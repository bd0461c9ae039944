//! Which URLs of the etcd of `spec.takeOver` to ask.

use std::collections::BTreeSet;

use super::look::Look;

impl Look {
    /// The client URLs that are known and have not been asked. Answers name more, so this is to be
    /// called again after them. It is always empty for a cluster that takes nothing over.
    pub fn outside_urls_to_ask(&self) -> BTreeSet<String> {
        let seen = &self.seen;
        let record = seen
            .ledger
            .as_ref()
            .and_then(|ledger| ledger.header.ongoing_take_over());
        if record.is_none() && !seen.awaits_take_over() {
            return BTreeSet::new();
        }
        let mut urls = BTreeSet::new();
        let mut is_each_known = false;
        if let Some(record) = record {
            let own_urls = record.outsiders.iter().map(|outsider| &outsider.client_url);
            is_each_known = own_urls.clone().all(Option::is_some);
            urls.extend(own_urls.flatten());
        }
        if !is_each_known {
            urls.extend(
                seen.desired
                    .take_over
                    .iter()
                    .flat_map(|order| &order.endpoints),
            );
        }
        if let Some((_, answer)) = seen.outside.serving().next() {
            urls.extend(
                answer
                    .addresses
                    .keys()
                    .filter_map(|id| answer.own_client_url(*id)),
            );
        }
        urls.retain(|url| !seen.outside.answers.contains_key(*url));
        urls.into_iter().cloned().collect()
    }

    /// The peer URLs to try, once the client URLs have been asked.
    pub fn outside_peer_urls(&self) -> Vec<String> {
        if !self.seen.awaits_take_over() {
            return Vec::new();
        }
        let answer = self.seen.outside.serving().next();
        let peers = answer
            .into_iter()
            .flat_map(|(_, answer)| &answer.report.members)
            .flatten();
        peers.map(|peer| peer.peer_url.clone()).collect()
    }
}

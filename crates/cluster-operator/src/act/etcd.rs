//! The actions that are calls to etcd.

use anyhow::Context;

use super::{Actor, is_passing};
use crate::{model::Call, observe::client_of, plan::View};

impl Actor<'_> {
    /// A member judges a change of membership by its own connections. After a partition it can go on taking a working
    /// peer for inactive, and refuse for good. So the other voters are asked too, and each makes the same check.
    pub(super) async fn call(&self, via: &str, call: &Call) -> anyhow::Result<()> {
        let leaver = match call {
            Call::AddLearner { .. } | Call::AddVoter { .. } => None,
            Call::Remove(id) => Some(*id),
            _ => return self.ask(via, call).await,
        };
        let view = View::new(&self.sight.seen);
        let others = view
            .voters()
            .filter(|it| it.healthy && it.name() != via && it.record.id != leaver);
        let others: Vec<_> = others.map(|voter| voter.name()).collect();
        ask_in_turn(via, &others, |member| self.ask(member, call)).await
    }

    async fn ask(&self, via: &str, call: &Call) -> anyhow::Result<()> {
        let seen = &self.sight.seen;
        let security = &self.sight.security;
        let mut etcd = client_of(
            seen.pods.get(via).context("the member has no Pod")?,
            &security.access,
        )
        .await?;
        // Pod addresses are reused, and the next holder of this one may be another cluster's member.
        let observed = seen
            .probes
            .get(via)
            .and_then(|probe| probe.report())
            .map(|report| report.status.member_id);
        anyhow::ensure!(
            Some(etcd.status().await?.member_id) == observed,
            "{via} is no longer at its address"
        );
        Ok(match call {
            Call::AddLearner { peer_url } => etcd.add_learner(peer_url).await,
            Call::AddVoter { peer_url } => etcd.add_voter(peer_url).await,
            Call::Promote(id) => etcd.promote(*id).await,
            Call::Remove(id) => etcd.remove(*id).await,
            Call::MoveLeader(id) => etcd.move_leader(*id).await,
            Call::Compact(revision) => etcd.compact(*revision).await,
            Call::Defragment => etcd.defragment().await,
            Call::Disarm(alarm) => etcd.disarm(*alarm).await,
            Call::EnableDowngrade { minor } => etcd.enable_downgrade(*minor).await,
            Call::PadLog { entries, .. } => etcd.pad_log(*entries).await,
            Call::SetAccounts => {
                etcd.set_accounts(
                    security
                        .accounts
                        .as_ref()
                        .context("no users are declared")?,
                )
                .await
            }
            Call::CancelDowngrade => etcd.cancel_downgrade().await,
        }?)
    }
}

/// Goes on only after a plain refusal. Any other failure may have taken effect.
async fn ask_in_turn<'a, F: Future<Output = anyhow::Result<()>>>(
    first: &'a str,
    others: &[&'a str],
    mut ask: impl FnMut(&'a str) -> F,
) -> anyhow::Result<()> {
    let mut outcome = ask(first).await;
    for other in others {
        if outcome.as_ref().is_err_and(is_passing) {
            outcome = ask(other).await;
        }
    }
    outcome
}

#[cfg(test)]
mod tests {
    use std::{future::ready, time::Duration};

    use etcd_operator_etcd::Error;
    use futures::FutureExt;

    use super::*;

    /// Each member answers as it is named. Returns how many were asked, and whether the call succeeded.
    fn ask_members(first: &str, others: &[&str]) -> (usize, bool) {
        let mut asked = 0;
        let outcome = ask_in_turn(first, others, |member| {
            asked += 1;
            ready(match member {
                "accepts" => Ok(()),
                "refuses" => Err(Error::TooEarly("etcdserver: unhealthy cluster".into()).into()),
                _ => Err(Error::Timeout(Duration::ZERO).into()),
            })
        });
        let succeeded = outcome.now_or_never().unwrap().is_ok();
        (asked, succeeded)
    }

    #[test]
    fn one_member_that_keeps_refusing_does_not_stop_a_change_of_membership() {
        assert_eq!(ask_members("refuses", &["accepts", "accepts"]), (2, true));
        assert_eq!(ask_members("refuses", &["refuses", "refuses"]), (3, false));
    }

    #[test]
    fn a_call_that_may_have_taken_effect_is_not_repeated() {
        assert_eq!(ask_members("accepts", &["accepts"]), (1, true));
        assert_eq!(ask_members("hangs", &["accepts"]), (1, false));
    }
}

//! The actions that are calls to etcd.

use anyhow::{Context, bail};
use etcd_operator_etcd::Client;
use etcd_operator_pass::Look;
use etcd_operator_planner::model::{Call, Probe};

use super::error::is_transient;
use crate::{member, outsider};

pub async fn call(look: &Look, via: &str, call: &Call) -> anyhow::Result<()> {
    let others = look.others_to_ask(via, call);
    ask_in_turn(via, &others, |member| ask(look, member, call)).await
}

/// Goes on only after a plain refusal. Any other failure may have taken effect.
async fn ask_in_turn<'a, F: Future<Output = anyhow::Result<()>>>(
    first: &'a str,
    others: &[&'a str],
    mut ask: impl FnMut(&'a str) -> F,
) -> anyhow::Result<()> {
    let mut outcome = ask(first).await;
    for other in others {
        if outcome.as_ref().is_err_and(is_transient) {
            outcome = ask(other).await;
        }
    }
    outcome
}

async fn ask(look: &Look, via: &str, call: &Call) -> anyhow::Result<()> {
    let mut etcd = connect(look, via).await?;
    match call {
        Call::AddLearner { peer_url } => etcd.add_learner(peer_url).await?,
        Call::AddVoter { peer_url } => etcd.add_voter(peer_url).await?,
        Call::Promote(id) => etcd.promote(*id).await?,
        Call::Remove(id) => etcd.remove(*id).await?,
        Call::MoveLeader(id) => etcd.move_leader(*id).await?,
        Call::Compact(revision) => etcd.compact(*revision).await?,
        Call::Defragment => etcd.defragment().await?,
        Call::Disarm(alarm) => etcd.disarm(*alarm).await?,
        Call::EnableDowngrade { minor } => etcd.enable_downgrade(*minor).await?,
        Call::CancelDowngrade => etcd.cancel_downgrade().await?,
        Call::PadLog { entries, .. } => etcd.pad_log(*entries).await?,
        Call::SetAccounts => {
            let accounts = look.security.accounts.as_ref();
            etcd.set_some_accounts(
                accounts.context("no users are declared")?,
                look.users_to_set.clone(),
            )
            .await?;
        }
    }
    Ok(())
}

/// Pod addresses are reused, and the next holder of this one may be another cluster's member.
async fn connect(look: &Look, name: &str) -> anyhow::Result<Client> {
    if let Some(Ok(answer)) = look.seen.outside.answers.get(name) {
        let namespace = &look.seen.desired.namespace;
        let mut etcd = outsider::connect(name, namespace, &look.security.outside.client).await?;
        if etcd.status().await?.cluster_id != answer.report.status.cluster_id {
            bail!("{name} leads to another etcd now");
        }
        return Ok(etcd);
    }
    let pod = look.seen.pods.get(name).context("the member has no Pod")?;
    let mut etcd = member::connect(pod, &look.security.access).await?;
    let present_id = etcd.status().await?.member_id;
    let report = look.seen.probes.get(name).and_then(Probe::report);
    if report.is_none_or(|report| report.status.member_id != present_id) {
        bail!("{name} is no longer at its address");
    }
    Ok(etcd)
}

#[cfg(test)]
mod tests {
    use std::{future::ready, time::Duration};

    use etcd_operator_etcd::Error;
    use futures::FutureExt;

    use super::*;

    struct Asking {
        members_asked: usize,
        has_succeeded: bool,
    }

    /// Each member answers as it is named.
    fn ask_members(first: &str, others: &[&str]) -> Asking {
        let mut members_asked = 0;
        let outcome = ask_in_turn(first, others, |member| {
            members_asked += 1;
            ready(match member {
                "accepts" => Ok(()),
                "refuses" => Err(Error::TooEarly("etcdserver: unhealthy cluster".into()).into()),
                _ => Err(Error::Timeout(Duration::ZERO).into()),
            })
        });
        let has_succeeded = outcome.now_or_never().unwrap().is_ok();
        Asking {
            members_asked,
            has_succeeded,
        }
    }

    #[test]
    fn one_member_that_keeps_refusing_does_not_stop_a_change_of_membership() {
        let asking = ask_members("refuses", &["accepts", "accepts"]);
        assert_eq!(asking.members_asked, 2);
        assert!(asking.has_succeeded);

        let asking = ask_members("refuses", &["refuses", "refuses"]);
        assert_eq!(asking.members_asked, 3);
        assert!(!asking.has_succeeded);
    }

    #[test]
    fn a_call_that_may_have_taken_effect_is_not_repeated() {
        let asking = ask_members("accepts", &["accepts"]);
        assert_eq!(asking.members_asked, 1);
        assert!(asking.has_succeeded);

        let asking = ask_members("hangs", &["accepts"]);
        assert_eq!(asking.members_asked, 1);
        assert!(!asking.has_succeeded);
    }
}

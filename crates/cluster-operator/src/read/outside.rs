//! Asks the etcd of `spec.takeOver` how it is.

use etcd_operator_etcd::{Access, Error, PeerPort};
use etcd_operator_pass::Look;
use etcd_operator_pki::auto_tls_probe;
use etcd_operator_planner::model::{OutsideAnswer, OutsideTls, PeerFault, Silence};
use futures::future::join_all;

use super::members::report_of;
use crate::outsider::{self, Route};

pub async fn read(look: &mut Look) {
    // The first answers name the other members.
    for _round in 0..2 {
        let asking = look.outside_urls_to_ask().into_iter().map(async |url| {
            let answer = ask(look, &url).await.map_err(silence_of);
            (url, answer)
        });
        let answers = join_all(asking).await;
        look.seen.outside.answers.extend(answers);
    }
    let dialling = look.outside_peer_urls().into_iter().map(async |url| {
        let outcome = try_peer_port(look, &url).await;
        (url, outcome)
    });
    let outcomes = join_all(dialling).await;
    look.seen.outside.peer_ports.extend(outcomes);
}

fn silence_of(error: Error) -> Silence {
    match error {
        Error::Denied(_) => Silence::Denied,
        other => Silence::Failed(other.to_string()),
    }
}

async fn ask(look: &Look, url: &str) -> Result<OutsideAnswer, Error> {
    let namespace = &look.seen.desired.namespace;
    let mut client = outsider::connect(url, namespace, &look.security.outside.client).await?;
    let mut answer = OutsideAnswer {
        report: report_of(&mut client, false).await?,
        needs_password: client.is_logged_in,
        ..OutsideAnswer::default()
    };
    if look.seen.awaits_take_over() && answer.report.members.is_some() {
        client.check_is_root().await?;
        answer.addresses = client.addresses().await?;
        answer.setup = client.setup().await;
    }
    Ok(answer)
}

async fn try_peer_port(look: &Look, url: &str) -> Result<OutsideTls, PeerFault> {
    let dial = async |access: &Access| {
        let route = Route::to(url, &look.seen.desired.namespace, access).await;
        PeerPort::dial(&route.url, &route.access).await
    };
    let has_tls = url.starts_with("https");
    let recogniser = Access {
        tls: auto_tls_probe().ok(),
        ..Access::default()
    };
    match dial(&recogniser).await {
        PeerPort::Open if has_tls => return Ok(OutsideTls::SelfSigned),
        PeerPort::Open => return Ok(OutsideTls::Off),
        PeerPort::Unreachable(why) => return Err(PeerFault::Unreachable(why)),
        PeerPort::Untrusted(_) => {}
    }
    let as_member = &look.security.outside.peer;
    if as_member.tls.is_none() {
        return Err(PeerFault::Untrusted("they have none".into()));
    }
    match dial(as_member).await {
        PeerPort::Open => Ok(OutsideTls::Certified),
        PeerPort::Untrusted(why) => Err(PeerFault::Untrusted(why)),
        PeerPort::Unreachable(why) => Err(PeerFault::Unreachable(why)),
    }
}

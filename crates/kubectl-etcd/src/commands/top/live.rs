//! Measures a running cluster, through a tunnel to one member.

use std::time::{Duration, Instant};

use anyhow::bail;
use etcd_operator_api::EtcdCluster;
use etcd_operator_etcd::{Client, Received, Scan};
use etcd_operator_past::{Point, Row, TreeShape, Usage};
use jiff::Timestamp;
use kube::ResourceExt;

use crate::{
    credentials::Credentials,
    past::{Answer, Collector},
    session::Session,
    tunnel::{Tunnel, least_needed_member},
};

/// For how long writes are counted.
const SAMPLE: Duration = Duration::from_secs(3);

pub async fn measure(
    session: &Session,
    cluster: &EtcdCluster,
    shape: TreeShape,
) -> anyhow::Result<Answer> {
    let member = least_needed_member(cluster)?;
    let credentials = Credentials::of(session, cluster).await?;
    let tunnel = Tunnel::to(session, &member).await?;
    let mut client = tunnel.client(&credentials, &cluster.name_any()).await?;
    let mut collector = Collector::new()?;
    let prefix = shape.prefix.clone();
    let mut usage = Usage::new(shape);

    collector.show_progress("counting the writes", 0);
    count_writes(&mut client, &mut usage).await?;

    let point = Point {
        revision: client.current_revision().await?,
        time: Some(Timestamp::now()),
    };
    let total = client.count_keys(point.revision).await?.max(1) as u64;
    let mut read = 0;
    let mut scan = Scan::new(prefix.as_bytes(), point.revision);
    // One small page at a time, each after a round trip through the API server.
    while let Some(page) = scan.next_page(&client).await? {
        for stored in &page {
            usage.add_key(&stored.key, stored.stored_bytes);
        }
        read += page.len() as u64;
        collector.show_progress("reading the keys", read * 10 / total * 10);
    }
    Ok(Answer {
        points: vec![point],
        items: usage.rows().into_iter().map(Row::Usage).collect(),
        ..Answer::default()
    })
}

async fn count_writes(client: &mut Client, usage: &mut Usage) -> anyhow::Result<()> {
    let revision = client.current_revision().await?;
    let started = Instant::now();
    let mut watch = client.watch_after(revision).await?;
    while let Some(rest) = SAMPLE.checked_sub(started.elapsed()) {
        match watch.receive(rest).await? {
            Received::Revisions(revisions) => {
                for change in revisions.iter().flat_map(|revision| &revision.changes) {
                    usage.add_write(&change.key);
                }
            }
            Received::Nothing => {}
            Received::Missed(why) => bail!("cannot watch the writes: {why}. Try again"),
        }
    }
    usage.watched_seconds = Some(started.elapsed().as_secs_f64());
    Ok(())
}

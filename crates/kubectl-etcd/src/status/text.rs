//! A summary, for a person.

use indicatif::HumanBytes;
use jiff::Timestamp;

use super::{Member, Summary};
use crate::output::{heading, or_dash, relative, table};

impl Summary {
    pub(super) fn text(&self) -> String {
        let state = if self.ready { "Ready" } else { "not Ready" };
        let title = format!(
            "{}/{} is {state}: {}\n",
            self.namespace, self.name, self.message
        );
        let rows = self.members.iter().map(Member::row);
        let members = table(
            [heading("MEMBER ROLE NODE VERSION LAG SIZE HEALTH")]
                .into_iter()
                .chain(rows),
        );
        let facts = table(
            self.facts()
                .into_iter()
                .map(|(name, value)| vec![format!("{name}:"), value]),
        );
        [title, members, facts].join("\n")
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let now = Timestamp::now();
        let largest = self
            .members
            .iter()
            .filter_map(|member| member.db_bytes)
            .max();
        let space = |bytes| {
            format!(
                "{} of {} ({}%)",
                HumanBytes(bytes),
                HumanBytes(self.quota_bytes),
                bytes * 100 / self.quota_bytes
            )
        };
        let alarms = if self.alarms.is_empty() {
            "none".to_owned()
        } else {
            self.alarms.join(", ")
        };
        let mut facts = vec![
            ("Endpoint", or_dash(self.endpoints.first())),
            ("Cluster ID", or_dash(self.cluster_id.as_ref())),
            ("Space", or_dash(largest.map(space))),
            ("Alarms", or_dash(largest.map(|_| alarms))),
        ];
        facts.extend(self.certificate_expiry.iter().map(|it| {
            (
                "Certificates",
                format!("the first expires {}", relative(it, now)),
            )
        }));
        let newest = self
            .backups
            .iter()
            .filter_map(|backup| Some((backup.last.as_ref()?, backup)))
            .max_by_key(|it| it.0);
        let describe = |(last, backup): (&String, &super::BackupSummary)| {
            format!(
                "{}, {}, at revision {}",
                backup.name,
                relative(last, now),
                or_dash(backup.revision)
            )
        };
        facts.push((
            "Last backup",
            newest.map_or_else(|| "none".into(), describe),
        ));
        facts.extend(
            self.backups
                .iter()
                .filter_map(|backup| Some(("Recoverable", backup.window()?))),
        );
        facts.extend(
            self.warnings
                .iter()
                .map(|warning| ("No figures", warning.clone())),
        );
        facts.extend(self.next.iter().map(|step| ("Next", step.clone())));
        facts.extend(
            self.next
                .is_empty()
                .then(|| ("Next", "nothing to do".to_owned())),
        );
        facts
    }
}

impl Member {
    fn row(&self) -> Vec<String> {
        let detail = &self.detail;
        let problem = detail
            .problem
            .as_ref()
            .map(|it| it.trim_start_matches(&detail.name).trim_start().to_owned());
        vec![
            detail.name.clone(),
            if self.leader {
                "Leader".into()
            } else {
                detail.role.clone()
            },
            or_dash(detail.node.as_ref()),
            or_dash(detail.version.as_ref()),
            or_dash(self.lag),
            or_dash(self.db_bytes.map(HumanBytes)),
            problem.unwrap_or_else(|| if detail.healthy { "healthy" } else { "stopped" }.into()),
        ]
    }
}

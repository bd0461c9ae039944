use serde::{Deserialize, Serialize};

/// Describes a snapshot. It is stored as `<key>.manifest.json`, last, so fields are only ever added.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub format: u32,
    pub size: u64,
    pub sha256: String,
    /// The snapshot holds at least this revision.
    pub revision: i64,
    pub etcd_version: String,
    /// In hexadecimal.
    #[serde(rename = "clusterID")]
    pub cluster_id: String,
    pub source_member: String,
    pub taken_at: jiff::Timestamp,
    /// The EtcdBackup that took it, so that one that has lost its status does not take another over it.
    #[serde(rename = "backupUID")]
    pub backup_uid: String,
}

impl Manifest {
    pub const FORMAT: u32 = 1;

    pub(crate) fn parse(json: &[u8]) -> Result<Self, String> {
        let fields: serde_json::Value = serde_json::from_slice(json).map_err(|error| error.to_string())?;
        if fields["format"].as_u64() > Some(Self::FORMAT.into()) {
            return Err(format!("it has format {}, from a later release: upgrade the operators", fields["format"]));
        }
        serde_json::from_value(fields).map_err(|error| error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = r#"{"format":1,"size":4128,"sha256":"ab","revision":7,"etcdVersion":"3.5.30","clusterID":"c1","sourceMember":"main-x","takenAt":"2026-01-02T03:04:05Z","backupUID":"u"}"#;

    #[test]
    fn format_1_opens_whole() {
        assert_eq!(serde_json::to_string(&Manifest::parse(FORMAT_1.as_bytes()).unwrap()).unwrap(), FORMAT_1);
    }

    #[test]
    fn a_later_format_is_named() {
        assert!(Manifest::parse(br#"{"format":2}"#).unwrap_err().contains("upgrade the operators"));
    }
}

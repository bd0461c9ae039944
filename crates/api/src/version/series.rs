//! The one table of what differs between etcd's minor versions. To support a new one, add its row.

/// What holds for the releases of one minor version.
pub struct Series {
    pub minor: u16,
    /// The patch that a walk across several minor versions stops at.
    pub waypoint: u16,
    /// The first patch from which etcd supports an upgrade to the next minor version.
    pub upgrade_floor: u16,
    /// The first patch whose restore tool can bump the revision.
    pub bumps_from: u16,
    /// The first patch that serves `/readyz`.
    pub readyz_from: u16,
    /// The program that has `snapshot restore`.
    pub restore_tool: &'static str,
    /// Whether a cluster can have more than one learner at a time.
    pub many_learners: bool,
    /// Whether a cluster can go back to the minor version before.
    pub can_downgrade: bool,
    /// What the flags that were once experimental start with.
    pub flag_prefix: &'static str,
}

/// A patch that no release reaches.
const NEVER: u16 = u16::MAX;

/// In ascending order.
const SERIES: [Series; 7] = [
    Series {
        minor: 1,
        waypoint: 16,
        upgrade_floor: 0,
        bumps_from: NEVER,
        readyz_from: NEVER,
        restore_tool: "etcdctl",
        many_learners: false,
        can_downgrade: false,
        flag_prefix: "experimental-",
    },
    Series {
        minor: 2,
        waypoint: 21,
        upgrade_floor: 0,
        bumps_from: NEVER,
        readyz_from: NEVER,
        restore_tool: "etcdctl",
        many_learners: false,
        can_downgrade: false,
        flag_prefix: "experimental-",
    },
    Series {
        minor: 3,
        waypoint: 15,
        upgrade_floor: 0,
        bumps_from: NEVER,
        readyz_from: NEVER,
        restore_tool: "etcdctl",
        many_learners: false,
        can_downgrade: false,
        flag_prefix: "experimental-",
    },
    Series {
        minor: 4,
        waypoint: 23,
        upgrade_floor: 0,
        bumps_from: 27,
        readyz_from: 29,
        restore_tool: "etcdctl",
        many_learners: false,
        can_downgrade: false,
        flag_prefix: "experimental-",
    },
    Series {
        minor: 5,
        waypoint: 37,
        upgrade_floor: 32,
        bumps_from: 10,
        readyz_from: 11,
        restore_tool: "etcdutl",
        many_learners: false,
        can_downgrade: false,
        flag_prefix: "experimental-",
    },
    Series {
        minor: 6,
        waypoint: 18,
        upgrade_floor: 11,
        bumps_from: 0,
        readyz_from: 0,
        restore_tool: "etcdutl",
        many_learners: true,
        can_downgrade: true,
        flag_prefix: "",
    },
    Series {
        minor: 7,
        waypoint: 5,
        upgrade_floor: 0,
        bumps_from: 0,
        readyz_from: 0,
        restore_tool: "etcdutl",
        many_learners: true,
        can_downgrade: true,
        flag_prefix: "",
    },
];

impl Series {
    /// The row of this minor version or, if that is not supported, the nearest one.
    pub fn nearest(minor: u16) -> &'static Self {
        SERIES
            .iter()
            .rfind(|series| series.minor <= minor)
            .unwrap_or(&SERIES[0])
    }
}

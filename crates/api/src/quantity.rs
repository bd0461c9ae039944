//! Sizes and durations as people write them in a spec.

use std::time::Duration;

#[rustfmt::skip]
const UNITS: [(&str, f64); 10] = [
    ("Ki", 1024.0), ("Mi", 1048576.0), ("Gi", 1073741824.0), ("Ti", 1099511627776.0), ("Pi", 1125899906842624.0),
    ("k", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12), ("m", 1e-3),
];

/// The bytes in a Kubernetes quantity, such as `1.5Gi`.
pub fn bytes(quantity: &str) -> Option<u64> {
    let (number, scale) = UNITS
        .iter()
        .find_map(|(unit, scale)| Some((quantity.strip_suffix(unit)?, *scale)))
        .unwrap_or((quantity, 1.0));
    let value = number.parse::<f64>().ok()? * scale;
    (value.is_finite() && value >= 0.0).then(|| value.ceil() as u64)
}

/// A duration such as `90s` or `1h30m`.
pub fn duration(text: &str) -> Option<Duration> {
    text.parse::<jiff::SignedDuration>().ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_sizes() {
        assert_eq!(bytes("1.5Gi"), Some(3 << 29));
        assert_eq!(bytes("2G"), Some(2_000_000_000));
        assert_eq!(bytes("1e3"), Some(1000));
        assert_eq!(bytes("1288490188800m"), Some(1_288_490_189));
        assert_eq!(
            [bytes("2GB"), bytes("-1"), bytes("inf"), bytes("")],
            [None; 4]
        );
    }

    #[test]
    fn reads_durations() {
        assert_eq!(duration("1h30m"), Some(Duration::from_secs(5400)));
        assert_eq!(
            [duration("5"), duration("-5s"), duration("soon")],
            [None; 3]
        );
    }
}

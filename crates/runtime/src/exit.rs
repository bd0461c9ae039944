//! Why a container ended, from the last lines of its log, which kubelet keeps as the termination message.

use k8s_openapi::api::core::v1::ContainerStateTerminated;

const LONGEST_SUMMARY: usize = 300;

/// One line for a person, without the time stamp that would change status at every restart.
pub fn summary(exit: &ContainerStateTerminated) -> String {
    let ending = format!(
        "{}, exit code {}",
        exit.reason.as_deref().unwrap_or("Error"),
        exit.exit_code
    );
    let mut lines = exit
        .message
        .as_deref()
        .unwrap_or_default()
        .lines()
        .rev()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let telling = lines
        .clone()
        .find(|line| line.starts_with("panic: ") || line.starts_with("flag provided"));
    let Some(line) = telling
        .or_else(|| lines.next())
        .filter(|_| matches!(exit.exit_code, 1..=128))
    else {
        return ending;
    };
    let text = match serde_json::from_str::<serde_json::Value>(line) {
        Ok(entry) => ["msg", "error"]
            .iter()
            .filter_map(|field| entry[field].as_str())
            .collect::<Vec<_>>()
            .join(": "),
        Err(_) if line.contains(" +0x") => "a panic, whose cause is in the Pod's log".to_owned(),
        Err(_) => line.rsplit(" | ").next().unwrap_or(line).to_owned(),
    };
    format!(
        "{} ({ending})",
        &text[..text.floor_char_boundary(LONGEST_SUMMARY)]
    )
}

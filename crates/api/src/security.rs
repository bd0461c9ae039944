//! The security settings of every Pod that the operators make. They pass restricted Pod Security.

use k8s_openapi::api::core::v1::{
    Capabilities, PodSecurityContext, SeccompProfile, SecurityContext,
};

/// The user and group that distroless images call `nonroot`.
const NON_ROOT: i64 = 65532;

/// The user's own context if there is one, so that a platform that assigns UIDs can be left to do
/// so.
pub fn pod_context(given: Option<&PodSecurityContext>) -> PodSecurityContext {
    let mut context = given.cloned().unwrap_or_else(default_pod_context);
    let names_non_root_user = context.run_as_user.is_some_and(|user| user != 0);
    if names_non_root_user && context.run_as_non_root.is_none() {
        context.run_as_non_root = Some(true);
    }
    if context.seccomp_profile.is_none() {
        context.seccomp_profile = Some(SeccompProfile {
            type_: "RuntimeDefault".into(),
            ..Default::default()
        });
    }
    context
}

fn default_pod_context() -> PodSecurityContext {
    PodSecurityContext {
        run_as_user: Some(NON_ROOT),
        run_as_group: Some(NON_ROOT),
        fs_group: Some(NON_ROOT),
        fs_group_change_policy: Some("OnRootMismatch".into()),
        ..Default::default()
    }
}

/// No privileges and a read-only root file system, for every container.
pub fn container_context() -> SecurityContext {
    SecurityContext {
        allow_privilege_escalation: Some(false),
        read_only_root_filesystem: Some(true),
        capabilities: Some(Capabilities {
            drop: Some(vec!["ALL".into()]),
            add: None,
        }),
        ..Default::default()
    }
}

/// That, with each field that the user has set in place of its own.
pub fn container_context_with(given: Option<&SecurityContext>) -> SecurityContext {
    let default = container_context();
    let Some(given) = given.cloned() else {
        return default;
    };
    SecurityContext {
        allow_privilege_escalation: given
            .allow_privilege_escalation
            .or(given.privileged)
            .or(default.allow_privilege_escalation),
        read_only_root_filesystem: given
            .read_only_root_filesystem
            .or(default.read_only_root_filesystem),
        capabilities: given.capabilities.or(default.capabilities),
        ..given
    }
}

/// Keeps kubelet from expanding `$(NAME)` in an argument or variable that came from a spec.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

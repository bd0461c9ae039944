//! The security settings of every Pod that the operators make. They pass restricted Pod Security.

use k8s_openapi::api::core::v1::{
    Capabilities, PodSecurityContext, SeccompProfile, SecurityContext,
};

const NON_ROOT: i64 = 65532;

/// The user's own context if there is one, so that a platform that assigns UIDs can be left to do so.
pub fn pod_context(given: Option<&PodSecurityContext>) -> PodSecurityContext {
    let mut context = given.cloned().unwrap_or_else(|| PodSecurityContext {
        run_as_user: Some(NON_ROOT),
        run_as_group: Some(NON_ROOT),
        fs_group: Some(NON_ROOT),
        fs_group_change_policy: Some("OnRootMismatch".into()),
        ..Default::default()
    });
    if context.run_as_user.is_some_and(|user| user != 0) {
        context.run_as_non_root.get_or_insert(true);
    }
    context
        .seccomp_profile
        .get_or_insert_with(|| SeccompProfile {
            type_: "RuntimeDefault".into(),
            ..Default::default()
        });
    context
}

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

/// Keeps kubelet from expanding `$(NAME)` in an argument or variable that came from a spec.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

//! Where and how the operator itself runs.

/// The facts of an install that reach a cluster's objects.
#[derive(Clone, Debug, Default)]
pub struct Install {
    /// The operators' namespace, which NetworkPolicies let in.
    pub namespace: String,
    /// The cluster operator's own image, which some quorum recoveries run.
    pub image: Option<String>,
    /// The registry that every image is pulled from, if there is one.
    pub image_mirror: Option<String>,
    /// The DNS domain of the Kubernetes cluster.
    pub domain: Option<String>,
    /// Whether clusters may name cert-manager issuers other than their own namespace's Issuers.
    pub allows_shared_issuers: bool,
}

/// Finds the Kubernetes cluster's DNS domain in the search list that kubelet gives every Pod.
pub fn cluster_domain(resolv_conf: &str) -> Option<String> {
    let search_list = resolv_conf
        .lines()
        .find_map(|line| line.strip_prefix("search"))?;
    let domain = search_list
        .split_whitespace()
        .find_map(|domain| domain.strip_prefix("svc."))?;
    Some(domain.trim_end_matches('.').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_domain_comes_from_the_search_list_of_a_pod_and_not_of_a_host() {
        let in_pod =
            "nameserver 10.0.0.10\nsearch ops.svc.lab.example svc.lab.example. lab.example";
        assert_eq!(cluster_domain(in_pod).as_deref(), Some("lab.example"));
        assert_eq!(cluster_domain("search corp.example"), None);
    }
}

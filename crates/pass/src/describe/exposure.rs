//! How clients outside Kubernetes reach the cluster, and whether its certificate is ready for them.

use etcd_operator_api::names;
use etcd_operator_pki::Certificate;
use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;

use super::look::Look;

impl Look {
    fn client_service(&self) -> Option<&Service> {
        let name = names::client_service(&self.seen.desired.name);
        let mut services = self.objects.services.iter();
        services
            .find(|service| service.name_any() == name)
            .map(AsRef::as_ref)
    }

    /// The host names and addresses of the client Service's load balancer.
    pub fn external_hosts(&self) -> Vec<String> {
        let status = self
            .client_service()
            .and_then(|service| service.status.as_ref());
        let balancer = status.and_then(|status| status.load_balancer.as_ref());
        let ingresses = balancer
            .into_iter()
            .flat_map(|balancer| &balancer.ingress)
            .flatten();
        let hosts = ingresses.flat_map(|ingress| [&ingress.hostname, &ingress.ip]);
        hosts.flatten().cloned().collect()
    }

    /// The client Service's port on every node.
    pub fn node_port(&self) -> Option<i32> {
        let ports = self.client_service()?.spec.as_ref()?.ports.as_ref()?;
        ports.iter().find_map(|port| port.node_port)
    }

    /// Takes the certificate that a member has presented, as DER.
    pub fn add_served_certificate(&mut self, member: &str, der: &[u8]) {
        let wanted = &self.security.external_names;
        if !wanted.is_empty()
            && let Some(pod) = self.seen.pods.get_mut(member)
            && let Ok(certificate) = Certificate::from_der(der)
        {
            pod.unserved_name = wanted.difference(&certificate.names()).next().cloned();
        }
    }
}

//! Reads the nodes, PersistentVolumes and StorageClasses that a look asks for, live.

use etcd_operator_pass::Look;
use etcd_operator_runtime::cache::is_object_name;
use k8s_openapi::api::{
    core::v1::{Node, PersistentVolume},
    storage::v1::StorageClass,
};
use kube::{Api, api::ListParams};

pub async fn read(client: &kube::Client, look: &mut Look) -> kube::Result<()> {
    for name in look.nodes_to_read() {
        // A rebuild's `nodeName` is free text.
        let node = if is_object_name(&name) {
            Api::<Node>::all(client.clone()).get_opt(&name).await?
        } else {
            None
        };
        look.add_node(name, node.as_ref());
    }
    for doubt in look.volumes_to_read() {
        let volumes = Api::<PersistentVolume>::all(client.clone());
        let volume = volumes.get_opt(&doubt.name).await?;
        look.add_volume(&doubt, volume.as_ref());
    }
    if look.needs_storage_classes() {
        let classes = Api::<StorageClass>::all(client.clone());
        let list = classes.list(&ListParams::default()).await?;
        look.add_storage_classes(&list.items);
    }
    Ok(())
}

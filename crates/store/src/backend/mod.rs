//! The object stores: what each must be able to do, and a client for each kind.
//!
//! Implement [`Backend`] to put a [`Store`](crate::Store) on something else, such as a model in a
//! test.

mod aws_files;
mod azure;
mod directory;
mod gcs;
mod gcs_identity;
mod identity;
mod interface;
mod limits;
pub mod remote;
mod s3;
mod s3_http;
mod secret;

use azure::Azure;
pub use directory::{Directory, VOLUME_PATH};
use etcd_operator_api::location::Location;
use gcs::Gcs;
pub use identity::{Ambient, AzureIdentity};
pub use interface::{Backend, Fault, Listing, Page, Part, Session};
use s3::S3;
pub use secret::Entries;
use secret::Secret;

use crate::error::Error;

/// The client for a location. `entries` is what its Secret holds, or empty if there is none. A
/// volume must be mounted at [`VOLUME_PATH`].
pub(crate) fn open(
    location: &Location,
    entries: &Entries,
    ambient: &Ambient,
) -> Result<Box<dyn Backend>, Error> {
    let (bucket, _key) = location.bucket_and_key()?;
    let secret = Secret {
        name: location.secret(),
        entries,
        ca_bundle: ambient.ca_bundle.as_deref(),
    };
    let endpoint = location.endpoint();
    Ok(match location {
        Location::S3(s3) => {
            let path_style = s3.force_path_style == Some(true);
            Box::new(S3::amazon(bucket, endpoint, path_style, &secret, ambient)?)
        }
        Location::Oss(_) => Box::new(S3::alibaba(bucket, endpoint, &secret)?),
        Location::Abs(_) => Box::new(Azure::new(bucket, endpoint, &secret, ambient)?),
        Location::Gcs(_) => Box::new(Gcs::new(bucket, endpoint, &secret, ambient)?),
        Location::Volume(_) => Box::new(Directory::new(VOLUME_PATH.into())),
    })
}

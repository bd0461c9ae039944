//! Takes the file that `kubectl etcd restore --from-file` sends through a port-forward.
//!
//! The spec names its digest, so it does not matter who sends it.

use std::{io, net::Ipv4Addr, path::Path, time::Duration};

use anyhow::{Context, bail};
use etcd_operator_api::{location::Location, names::BROWSE_PORT, restore::Upload};
use etcd_operator_store::backend::VOLUME_PATH;
use sha2::{Digest, Sha256};
use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    time::timeout,
};

/// The plugin connects at once, unless it has been killed.
const WAIT_FOR_SENDER: Duration = Duration::from_secs(300);
const SILENCE_LIMIT: Duration = Duration::from_secs(60);
const BUFFER_BYTES: usize = 256 << 10;

/// Returns once the file is at the location. The sender is told so by a line.
pub async fn receive(upload: &Upload, location: &Location) -> anyhow::Result<()> {
    let (_claim, key) = location.bucket_and_key()?;
    let path = Path::new(VOLUME_PATH).join(key);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, BROWSE_PORT)).await?;
    loop {
        let Ok(accepted) = timeout(WAIT_FOR_SENDER, listener.accept()).await else {
            bail!("nobody has sent the file. Run kubectl etcd restore --from-file again");
        };
        let (mut sender, _address) = accepted?;
        let sha256 = save(&mut sender, upload.size.unsigned_abs(), &path).await;
        if sha256.context("cannot keep the file")? == upload.sha256 {
            // The plugin sees the restore go on in any case.
            let _ = sender.write_all(b"received\n").await;
            return Ok(());
        }
    }
}

/// The digest of as much as has arrived. Only a failure of the disk is an error.
async fn save(sender: &mut TcpStream, size: u64, path: &Path) -> io::Result<String> {
    let mut file = File::create(path).await?;
    let mut source = sender.take(size);
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; BUFFER_BYTES];
    while let Ok(Ok(length @ 1..)) = timeout(SILENCE_LIMIT, source.read(&mut buffer)).await {
        hasher.update(&buffer[..length]);
        file.write_all(&buffer[..length]).await?;
    }
    file.flush().await?;
    Ok(hex::encode(hasher.finalize()))
}

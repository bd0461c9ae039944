//! The plugin reads a snapshot file, with no Kubernetes.

use std::{fs, path::Path};

use etcd_client::DeleteOptions;
use etcd_operator_e2e::{
    age, archives,
    lone_etcd::{Etcd, read_snapshot},
    target::{self, setting},
};
use etcd_operator_etcd::{Access, Client};
use etcd_operator_store::Packing;
use serde_json::{Value, json};

use crate::support::entries;

fn ask(file: &Path, line: &str) -> Result<String, String> {
    target::try_line(&format!(
        "{}/kubectl-etcd {line} --file {} --kubeconfig /nowhere",
        setting("E2E_BINARIES"),
        file.display()
    ))
}

/// Revisions 2 to 5 are puts, 6 deletes three keys, and 7 puts one that is not text.
async fn snapshot(home: &Path) -> Vec<u8> {
    let mut etcd = Etcd::fresh("3.6.18", home).await;
    let client = &mut etcd.client;
    for (key, value) in [
        ("/app/a", "one\ntwo\n"),
        ("/app/b", "secret"),
        ("/app/c", ""),
        ("/app/a", "one\nthree\n"),
    ] {
        client.put(key, value, None).await.unwrap();
    }
    let by_prefix = DeleteOptions::new().with_prefix();
    client.delete("/app/", Some(by_prefix)).await.unwrap();
    client.put(*b"/\x1b[2J\xff", "\x07", None).await.unwrap();
    read_snapshot(&mut Client::new(&etcd.url, &Access::default()).await.unwrap()).await
}

#[tokio::test]
async fn each_question_is_answered_from_a_file() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("snapshot.db");
    fs::write(&file, snapshot(home.path()).await).unwrap();
    let answer = |line: &str| ask(&file, line).unwrap();

    assert_eq!(
        answer("history --prefix / --since 4"),
        "REVISION  TIME  CHANGE  KEY             DETAIL\n\
         5         -     put     /app/a          10 B\n\
         6         -     delete  /app/*          3 keys\n\
         7         -     put     /\\u{1b}[2J\\xff  1 B\n"
    );
    assert!(!answer("history /app/b").contains("secret"));
    assert!(answer("history /app/b --values").contains("secret"));

    assert_eq!(answer("get /app/a --revision 4"), "/app/a\none\ntwo\n");
    assert_eq!(answer("get /app/b --at 4 --raw"), "secret");
    let latest: Value = serde_json::from_str(&answer("get --prefix / -o json")).unwrap();
    assert_eq!(latest["items"][0]["key"], json!({"base64": "LxtbMkr/"}));
    assert_eq!(answer("get LxtbMkr/ --base64 --raw"), "\x07");

    assert_eq!(
        answer("diff --from 3 --to 5"),
        "changed  /app/a\nadded    /app/c\n"
    );
    assert!(answer("diff --from 3 --to 5 --values").contains(" one\n-two\n+three\n"));

    let top: Value = serde_json::from_str(&answer("top --since 5 -o json")).unwrap();
    assert_eq!(top["items"][1]["prefix"], "/app/");
    assert_eq!(top["items"][1]["keysAdded"], -3);

    for (line, cause) in [
        ("get /app/a", "did not exist at revision 7"),
        ("get /app/a --at 8", "the revisions 1 to 7"),
        ("get /app/a --at 5m", "Give a revision"),
    ] {
        let error = ask(&file, line).unwrap_err();
        assert!(error.contains(cause), "{line}: {error}");
    }
}

#[tokio::test]
async fn a_packed_file_is_read_and_a_damaged_one_is_refused() {
    let home = tempfile::tempdir().unwrap();
    let sound = snapshot(home.path()).await;
    let file = home.path().join("file");
    let get_from = |bytes: &[u8], flags: &str| {
        fs::write(&file, bytes).unwrap();
        ask(&file, &format!("get /app/b --at 4 --raw{flags}"))
    };
    let refusal = |bytes: &[u8]| get_from(bytes, "").unwrap_err();

    let keys = entries(&age::key_pair(""));
    let identity = home.path().join("identity");
    fs::write(&identity, &keys["identity"]).unwrap();
    let packing = Packing::encrypting(true, "", &keys).unwrap();
    let packed = packing.pack(&sound).unwrap();
    assert!(refusal(&packed).contains("give --identity"));
    let with_identity = format!(" --identity {}", identity.display());
    assert_eq!(get_from(&packed, &with_identity).unwrap(), "secret");

    let without_checksum = &sound[..sound.len() - 32];
    assert!(refusal(without_checksum).contains("--skip-hash-check"));
    let trusted = get_from(without_checksum, " --skip-hash-check");
    assert_eq!(trusted.unwrap(), "secret");

    let mut altered = sound.clone();
    let value = altered.windows(6).position(|bytes| bytes == b"secret");
    altered[value.unwrap()] ^= 1;
    assert!(refusal(&altered).contains("does not match its own checksum"));
    assert!(refusal(&sound[..9000]).contains("truncated"));
    assert!(refusal(b"apiVersion: v1").contains("no etcd database"));
    assert!(refusal(b"").contains("is empty"));
}

#[tokio::test]
async fn other_tools_archives_are_read_and_unclear_ones_are_refused_by_name() {
    let home = tempfile::tempdir().unwrap();
    let sound = snapshot(home.path()).await;
    let file = home.path().join("file");
    let get_from = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        ask(&file, "get /app/b --at 4 --raw --skip-hash-check")
    };

    let with_others = [("README", &b"notes"[..]), ("backup/snapshot", &sound)];
    let packed = [
        archives::gzip(&sound),
        archives::zip(&with_others),
        archives::tar_gz(&with_others),
    ];
    for archive in packed {
        assert_eq!(get_from(&archive).unwrap(), "secret");
        get_from(&archive[..archive.len() - 6]).unwrap_err();
    }

    let both = [("monday", &sound[..]), ("tuesday", &sound)];
    for archive in [archives::zip(&both), archives::tar_gz(&both)] {
        let why = get_from(&archive).unwrap_err();
        assert!(why.contains("monday") && why.contains("tuesday"), "{why}");
    }
    let why = get_from(&archives::zip(&with_others[..1])).unwrap_err();
    assert!(why.contains("none of its entries"), "{why}");

    // Only the header is there, so this is refused before anything is unpacked.
    let huge = home.path().join("huge");
    fs::File::create(&huge).unwrap().set_len(17 << 30).unwrap();
    let header = format!(
        "tar -cf - -C {} huge | head -c 512 >{}",
        home.path().display(),
        file.display()
    );
    target::try_run("sh", &["-c", &header], "").unwrap();
    let why = ask(&file, "get /app/b").unwrap_err();
    assert!(why.contains("\"huge\" it unpacks to over 16 GiB"), "{why}");

    // With no checksum, the pages are all that can show damage.
    let mut torn = sound[..sound.len() - 32].to_vec();
    torn[2 * 4096..].fill(0xff);
    let why = get_from(&torn).unwrap_err();
    assert!(why.contains("damaged"), "{why}");
}

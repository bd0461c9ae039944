//! The text of PEM files.

use pem::{EncodeConfig, LineEnding, Pem};

/// Drops the UTF-8 byte-order mark that some editors save.
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text)
}

/// One PEM block, with Unix line endings.
pub fn to_pem(label: &str, der: &[u8]) -> String {
    let config = EncodeConfig::new().set_line_ending(LineEnding::LF);
    pem::encode_config(&Pem::new(label, der), config)
}

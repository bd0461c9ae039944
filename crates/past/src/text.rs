//! Keys and values, which are any bytes, in forms that are safe to show.

use std::fmt;

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A key or a value. In JSON it is a string if it is text, and otherwise `{"base64": "..."}`.
#[derive(Clone, Debug, PartialEq)]
pub struct Text(pub Bytes);

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Json {
    Plain(String),
    Binary { base64: String },
}

impl Text {
    /// A copy of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Bytes::copy_from_slice(bytes))
    }

    /// `None` unless it is UTF-8 whose only control characters are tabs and the ends of lines.
    pub fn as_plain(&self) -> Option<&str> {
        let text = str::from_utf8(&self.0).ok()?;
        let is_binary = |letter: char| letter.is_control() && !"\n\r\t".contains(letter);
        (!text.contains(is_binary)).then_some(text)
    }
}

/// On one line, with an escape for whatever a terminal would act on or hide.
impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// Harmless, though Rust would escape them.
        const KEPT: [char; 3] = ['"', '\'', '\\'];
        for chunk in self.0.utf8_chunks() {
            for piece in chunk.valid().split_inclusive(KEPT) {
                let start = piece.strip_suffix(KEPT).unwrap_or(piece);
                let kept = &piece[start.len()..];
                write!(formatter, "{}{kept}", start.escape_debug())?;
            }
            write!(formatter, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(text) = self.as_plain() {
            return serializer.serialize_str(text);
        }
        let base64 = STANDARD.encode(&self.0);
        Json::Binary { base64 }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = match Json::deserialize(deserializer)? {
            Json::Plain(text) => text.into_bytes(),
            Json::Binary { base64 } => STANDARD.decode(base64).map_err(de::Error::custom)?,
        };
        Ok(Self(bytes.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_a_terminal_gets_nothing_to_act_on() {
        for text in [r#"{"it's": "a\b"}"#, "größe/键/हिन्दी", "007"] {
            assert_eq!(Text::of(text.as_bytes()).to_string(), text);
        }
        let hostile = Text::of(&["\x1b[2J\r\n\u{9b}\u{202e}".as_bytes(), b"\xff"].concat());
        assert_eq!(hostile.to_string(), r"\u{1b}[2J\r\n\u{9b}\u{202e}\xff");
    }

    #[test]
    fn json_gives_back_the_same_bytes() {
        let cases: [(&[u8], &str); 4] = [
            (b"", r#""""#),
            (b"a\nb", r#""a\nb""#),
            (b"\xff", r#"{"base64":"/w=="}"#),
            ("\u{9b}".as_bytes(), r#"{"base64":"wps="}"#),
        ];
        for (bytes, json) in cases {
            assert_eq!(serde_json::to_string(&Text::of(bytes)).unwrap(), json);
            assert_eq!(serde_json::from_str::<Text>(json).unwrap().0, bytes);
        }
    }
}

//! Enums whose variants appear by name in status and in Events, and whose doc comments are also
//! the manual's list of them.

/// The text is not the name of any variant. A later release, or coreos/etcd-operator, may have
/// written it.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{text:?} is no {expected}")]
pub struct UnknownWord {
    /// What was read.
    pub text: String,
    /// The name of the enum that it was read as.
    pub expected: &'static str,
}

/// The documentation of one enum, for the manual.
#[derive(Clone, Debug)]
pub struct Glossary {
    /// Where its words appear, in Markdown.
    pub about: &'static str,
    /// One for each variant, in the order of their declaration.
    pub entries: Vec<Entry>,
}

/// The documentation of one variant.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Its spelling on the wire.
    pub word: &'static str,
    /// What it means and what to do, in Markdown.
    pub meaning: &'static str,
}

/// Declares an enum whose variants are spelled on the wire as they are in Rust.
///
/// Users' scripts and alerts match those spellings, so a variant is never renamed. Each doc comment
/// is written for a user, as one paragraph with no links, since it also goes into the manual.
macro_rules! words {
    (
        $(#[doc = $about:literal])+
        pub enum $name:ident {
            $($(#[doc = $meaning:literal])+ $variant:ident,)+
        }
    ) => {
        $(#[doc = $about])+
        #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
        pub enum $name {
            $($(#[doc = $meaning])+ $variant,)+
        }

        impl $name {
            /// Every variant, in ascending order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// Its spelling on the wire.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($variant),)+
                }
            }

            /// What it means and what to do, as one line of Markdown.
            pub const fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!($($meaning),+).trim_ascii_start(),)+
                }
            }

            /// Every variant with its meaning, for the manual.
            pub fn glossary() -> $crate::words::Glossary {
                let entries = Self::ALL.iter().map(|variant| $crate::words::Entry {
                    word: variant.as_str(),
                    meaning: variant.meaning(),
                });
                $crate::words::Glossary {
                    about: concat!($($about),+).trim_ascii_start(),
                    entries: entries.collect(),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::words::UnknownWord;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $(stringify!($variant) => Ok(Self::$variant),)+
                    _ => Err($crate::words::UnknownWord {
                        text: text.to_owned(),
                        expected: stringify!($name),
                    }),
                }
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self.as_str()
            }
        }
    };
}

pub(crate) use words;

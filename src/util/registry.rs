//! The macro behind the lists of feature groups and of candidate sources.

/// Declares the modules that implement a trait, and an enum with a variant for each implementation.
///
/// ```text
/// registry! {
///     pub enum SourceId: CandidateSource {
///         mod thesaurus { Thesaurus = ThesaurusSource }
///     }
/// }
/// ```
///
/// A user names a variant in kebab case, in the TOML file that defines a method. The enum gets
/// `ALL`, `name()`, and `get()`, which returns the implementation. The trait must have a
/// `summary()`, which becomes the variant's description in the JSON schema.
///
/// rustfmt does not follow a `mod` that a macro declares, so `.ci/run` passes it those files.
macro_rules! registry {
    (
        $(#[$attribute:meta])*
        pub enum $id:ident: $interface:ident {$(
            $(#[$module_attribute:meta])*
            mod $module:ident {
                $($(#[$variant_attribute:meta])* $variant:ident = $implementation:ident),+ $(,)?
            }
        )+}
    ) => {
        $($(#[$module_attribute])* mod $module;)+

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        $(#[$attribute])*
        pub enum $id {$($(
            $(#[$variant_attribute])*
            #[schemars(description = $id::$variant.get().summary())]
            $variant,
        )+)+}

        impl $id {
            /// Every variant, in the order of declaration, so `ALL[id as usize] == id`.
            pub const ALL: &[Self] = &[$($($(#[$variant_attribute])* Self::$variant,)+)+];

            pub fn get(self) -> &'static dyn $interface {
                match self {$($(
                    $(#[$variant_attribute])*
                    Self::$variant => &$module::$implementation,
                )+)+}
            }

            /// The name that method files and output tables use.
            pub fn name(self) -> &'static str {
                // The names come from serde, so that they are the ones that it accepts.
                static NAMES: std::sync::LazyLock<Vec<serde_json::Value>> =
                    std::sync::LazyLock::new(|| {
                        $id::ALL.iter().map(|id| serde_json::json!(id)).collect()
                    });
                NAMES[self as usize].as_str().unwrap_or_default()
            }
        }
    };
}

pub(crate) use registry;

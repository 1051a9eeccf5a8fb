//! Typed rows of features, which tie each value to its name.
//!
//! A group declares its row with [`feature_row!`]. Each field is a column: its name is the
//! feature's, and its doc comment is the description in `docs/features.md`. A group that leaves a
//! field out, or sets one that it did not declare, does not compile.

use super::pool_features::FeatureVector;

/// A feature's value. `None` means that there is no evidence, and is stored as null.
pub type FeatureValue = Option<f32>;

/// A numeric feature's name and description.
///
/// Both are among the inputs of a ranking task, so changing either makes users rank their corpora
/// again.
pub type FeatureDefinition = (String, String);

/// Some columns of one candidate's features. The default has a null in each.
///
/// Implement it by hand only for a family of features whose names follow a pattern.
pub trait FeatureRow: Default {
    /// The columns. `name` and `description` are those of the field that holds this row, if any.
    fn definitions(name: &str, description: &str) -> Vec<FeatureDefinition>;

    /// Appends a value for each of the columns, in the same order.
    fn append_to(&self, vector: &mut FeatureVector);
}

impl FeatureRow for FeatureValue {
    fn definitions(name: &str, description: &str) -> Vec<FeatureDefinition> {
        vec![(name.into(), description.into())]
    }

    #[inline]
    fn append_to(&self, vector: &mut FeatureVector) {
        vector.push(*self);
    }
}

/// The row of a group that has only categorical features.
impl FeatureRow for () {
    fn definitions(_: &str, _: &str) -> Vec<FeatureDefinition> {
        Vec::new()
    }

    fn append_to(&self, _: &mut FeatureVector) {}
}

/// Declares a struct whose fields are [`FeatureValue`]s or other rows, and makes it a
/// [`FeatureRow`].
macro_rules! feature_row {
    (
        $(#[$attribute:meta])*
        pub struct $row:ident {
            $($(#[doc = $line:literal])* $visibility:vis $field:ident: $columns:ty,)+
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Default)]
        pub struct $row {
            $($(#[doc = $line])* $visibility $field: $columns,)+
        }

        impl $crate::features::row::FeatureRow for $row {
            fn definitions(_: &str, _: &str) -> Vec<$crate::features::row::FeatureDefinition> {
                let fields = [$(<$columns as $crate::features::row::FeatureRow>::definitions(
                    stringify!($field),
                    concat!($($line),*).trim(),
                )),+];
                fields.concat()
            }

            #[inline]
            fn append_to(&self, vector: &mut $crate::features::pool_features::FeatureVector) {
                $($crate::features::row::FeatureRow::append_to(&self.$field, vector);)+
            }
        }
    };
}

pub(crate) use feature_row;

/// The quotient, or null if the denominator is zero.
pub fn ratio(numerator: f32, denominator: f32) -> FeatureValue {
    (denominator > 0.0).then(|| numerator / denominator)
}

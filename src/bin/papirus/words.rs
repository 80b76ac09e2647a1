//! The fixed words of stored results, read whatever their letter case and the spaces around them.

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

pub fn word<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    parse::<D, T>(String::deserialize(from)?)
}

pub fn optional_word<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Option::deserialize(from)?.map(parse::<D, T>).transpose()
}

fn parse<'de, D: Deserializer<'de>, T: Deserialize<'de>>(text: String) -> Result<T, D::Error> {
    T::deserialize(text.trim().to_lowercase().into_deserializer())
}

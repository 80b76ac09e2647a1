//! The JSON values in a file, one after the other.

use serde::de::DeserializeOwned;

pub fn values<'a, T: DeserializeOwned + 'a>(
    json: &'a [u8],
) -> serde_json::StreamDeserializer<'a, serde_json::de::SliceRead<'a>, T> {
    serde_json::Deserializer::from_slice(without_mark(json)).into_iter()
}

pub fn without_mark(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)
}

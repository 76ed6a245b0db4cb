//! Finds the brokers' address in a file. An address that is not used gets a note or an error, because the run would
//! otherwise test another cluster than the one that the user meant.

use anyhow::bail;
use regex_lite::Regex;

use super::syntax::Entries;
use crate::api::text;

/// Java's name, and librdkafka's alias of it.
const NAMES: [&str; 2] = ["bootstrap.servers", "metadata.broker.list"];
const FLAG: &str = "--bootstrap-servers";

pub struct Servers {
    /// The flag or the property that gave the list.
    pub origin: String,
    pub list: String,
}

/// The flag's address, or else the file's last. Also returns the other entries.
pub fn take(
    entries: Entries,
    flag_servers: Option<&str>,
    notes: &mut Vec<String>,
) -> anyhow::Result<(Option<Servers>, Entries)> {
    let (addresses, others): (Entries, Entries) = entries.into_iter().partition(|(name, _)| NAMES.contains(&&**name));
    let mut addresses: Vec<_> = addresses.into_iter().map(|(origin, list)| Servers { origin, list }).collect();
    addresses.extend(flag_servers.map(|list| Servers { origin: FLAG.into(), list: list.into() }));
    let used = addresses.pop();

    let mut misnamed = others.iter().map(|(name, _)| name).filter(|name| looks_like_an_address(name));
    match &used {
        None => {
            if let Some(name) = misnamed.next() {
                bail!("{name}: no client reads an address from this property; write bootstrap.servers, or give {FLAG}");
            }
        }
        Some(used) => {
            for unused in addresses.iter().filter(|address| address.list != used.list) {
                let (list, used_list) = (text::line(&unused.list, 200), text::line(&used.list, 200));
                notes.push(format!("{}={list} is replaced by {}={used_list}", unused.origin, used.origin));
            }
            notes
                .extend(misnamed.map(|name| format!("the address is taken from {}, and not from {name}", used.origin)));
        }
    }
    let others = others.into_iter().filter(|(name, _)| !looks_like_an_address(name)).collect();
    Ok((used, others))
}

/// A misspelling, a framework's name such as `spring.kafka.bootstrap-servers`, or a name with a prefix.
fn looks_like_an_address(name: &str) -> bool {
    let pattern = r"(?i)^[\w.-]*(boo?t?strap[._-]?(server|broker|url)s?|broker[._-]?list)$|^(kcat\.|kafka\.)?brokers?$";
    Regex::new(pattern).expect("the pattern is valid").is_match(name)
}

/// Removes each listener name, such as `SASL_SSL://` or `INTERNAL://`.
pub fn without_prefixes(list: &str) -> String {
    Regex::new(r"[\w.-]+://").expect("the pattern is valid").replace_all(list, "").into_owned()
}

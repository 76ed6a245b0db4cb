//! Reads one credential from a Secret, a file or the environment. An error says where it is, and never what it holds.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use crate::{api::text, plan::connection::Source};

/// The most that a Secret can hold.
pub const MAX_FILE_MIB: u64 = 1;

#[derive(Clone, Copy)]
pub struct SourceReader<'a> {
    /// Holds a folder for each Secret.
    pub secrets: Option<&'a Path>,
}

impl SourceReader<'_> {
    pub fn bytes(self, source: &Source) -> Result<Vec<u8>, String> {
        let content = match (source, self.secrets) {
            (Source::Secret { name, key }, Some(folder)) => read_file(&folder.join(name).join(key)).map_err(|error| {
                if error.kind() == io::ErrorKind::NotFound {
                    "there is no such Secret in the test's namespace, or it has no such key".to_owned()
                } else {
                    error.to_string()
                }
            }),
            (Source::Secret { .. }, None) => {
                Err("only a pod has Secrets: use file or env, --secrets or --command-config".to_owned())
            }
            (Source::File(path), _) => read_file(path).map_err(|error| error.to_string()),
            (Source::Variable(name), _) => std::env::var(name).map(Vec::from).map_err(|_| "it is not set".to_owned()),
            (Source::Text(content), _) => Ok(content.clone().into()),
        };
        content.map_err(|error| format!("cannot read {source:?}: {error}"))
    }

    /// Drops the final line break that editors and `echo` add, and a byte order mark.
    pub fn text(self, source: &Source) -> Result<String, String> {
        let content = text::decode(self.bytes(source)?.as_slice(), MAX_FILE_MIB).map_err(|_| {
            format!("{source:?} is not text; a JKS or PKCS12 store belongs in tls.truststore or tls.keystore")
        })?;
        let content = content.trim_end_matches(['\r', '\n']);
        if content.is_empty() || content.contains('\0') {
            return Err(format!("{source:?} is empty, or is not text"));
        }
        Ok(content.to_owned())
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let limit = MAX_FILE_MIB << 20;
    let mut content = Vec::new();
    if File::open(path)?.take(limit + 1).read_to_end(&mut content)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {MAX_FILE_MIB} MiB")));
    }
    Ok(content)
}

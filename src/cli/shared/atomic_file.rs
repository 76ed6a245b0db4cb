//! Replaces a file so that a failed write leaves its earlier contents whole.

use std::{
    fs::{self, Metadata, OpenOptions, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

/// The same limit as Linux has.
const MAX_SYMLINKS: usize = 40;
/// The umask applies to this mode, as for any new file.
const NEW_FILE_MODE: u32 = 0o666;

/// Like [`fs::write`], it follows symlinks, keeps an existing file's permissions, and refuses a read-only file.
pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    let existing = match fs::metadata(path) {
        Ok(metadata) => Some(metadata),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    if let Some(metadata) = &existing {
        if !metadata.is_file() {
            // A pipe or a device must not be replaced by a file.
            return fs::write(path, contents);
        }
        // A rename would ignore the file's own permissions.
        OpenOptions::new().write(true).open(path)?;
    }
    match replace(&follow_symlinks(path), existing.as_ref(), contents) {
        Err(error) if forbids_rename(&error) => fs::write(path, contents),
        result => result,
    }
}

/// A writable file may be in a folder that is not writable, or be a mount point in a container.
fn forbids_rename(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy)
}

/// Unlike [`fs::canonicalize`], this works for a link whose target does not exist yet.
fn follow_symlinks(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_SYMLINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}

fn replace(path: &Path, existing: Option<&Metadata>, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let permissions = existing.map_or(Permissions::from_mode(NEW_FILE_MODE), Metadata::permissions);
    let mut temporary = tempfile::Builder::new().prefix(".kafkatest-").permissions(permissions).tempfile_in(folder)?;
    let file = temporary.as_file_mut();
    if let Some(metadata) = existing {
        // Only root may set the owner, but any member of the file's group may set the group.
        _ = fchown(&*file, None, Some(metadata.gid()));
        _ = fchown(&*file, Some(metadata.uid()), None);
        // The umask may have cleared some of the bits.
        file.set_permissions(metadata.permissions())?;
    }
    file.write_all(contents)?;
    // Some file systems report a full disk only now.
    file.sync_all()?;
    temporary.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().mode() & 0o777
    }

    #[test]
    fn a_new_file_has_the_usual_permissions_and_an_existing_one_keeps_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let usual = folder.path().join("usual");
        let report = folder.path().join("report");
        fs::write(&usual, "").unwrap();
        write(&report, b"first").unwrap();
        assert_eq!(mode(&report), mode(&usual));

        fs::set_permissions(&report, Permissions::from_mode(0o660)).unwrap();
        write(&report, b"second").unwrap();
        assert_eq!(mode(&report), 0o660);
        assert_eq!(fs::read(&report).unwrap(), b"second");
    }

    #[test]
    fn a_symlink_stays_and_its_target_is_created_or_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("target", &link).unwrap();
        for contents in ["created", "replaced"] {
            write(&link, contents.as_bytes()).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(folder.path().join("target")).unwrap(), contents);
        }
    }
}

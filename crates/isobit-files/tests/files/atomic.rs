//! Outputs replace their target in one step, or not at all.

use isobit_files::{NpyWriter, Output};

use super::*;

#[test]
fn a_failure_leaves_the_old_file_and_no_litter() {
    let folder = Folder::new();
    folder.write("t.csv", "x\n1\noops\n");
    assert_fails(folder.extend("t.csv", "t.csv", &[("x", "y")]), &["line 3"]);
    assert_eq!((folder.text("t.csv").as_str(), folder.count()), ("x\n1\noops\n", 1));
    assert_fails(Output::create(&folder.path("missing/o.csv")), &["missing/o.csv"]);
}

#[test]
fn an_array_that_no_disk_holds_is_an_error() {
    let folder = Folder::new();
    assert_fails(NpyWriter::create(&folder.path("a.npy"), DType::F64, &[1 << 31; 2]), &["large"]);
    assert_eq!(folder.count(), 0);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_modes_kept() {
    use std::io::Write;
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    let replace = |name| {
        let mut output = Output::create(&folder.path(name)).unwrap();
        output.write_all(b"new").unwrap();
        output.commit().unwrap();
    };
    fs::set_permissions(folder.write("old", "old"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("old", folder.path("link")).unwrap();
    replace("link");
    assert!(folder.path("link").is_symlink());
    assert_eq!((folder.text("old").as_str(), mode("old")), ("new", 0o640));

    folder.write("usual", "");
    replace("fresh");
    assert_eq!((mode("fresh"), folder.count()), (mode("usual"), 4));
}

#[cfg(target_os = "linux")]
#[test]
fn pipes_get_whole_files_and_report_closing() {
    use std::io::Read;
    use std::os::fd::AsRawFd;
    let (mut reader, writer) = std::io::pipe().unwrap();
    let path = PathBuf::from(format!("/dev/fd/{}", writer.as_raw_fd()));
    let mut array = NpyWriter::create(&path, DType::U8, &[2]).unwrap();
    array.bytes_mut().copy_from_slice(&[7, 9]);
    array.commit().unwrap();
    let mut bytes = [0; 130];
    reader.read_exact(&mut bytes).unwrap();
    assert_eq!((&bytes[..6], &bytes[128..]), (&b"\x93NUMPY"[..], &[7, 9][..]));

    let folder = Folder::new();
    std::os::unix::fs::symlink(&path, folder.path("p.parquet")).unwrap();
    let fields = [field("x", DType::U8)];
    let tables = [path, folder.path("p.parquet")].map(|p| TableWriter::create(&p, &fields, 1));
    drop(reader);
    for table in tables {
        assert!(table.unwrap().commit().unwrap_err().is_closed_pipe());
    }
}

//! Edits a whole file: compresses the result as its name says, and goes through the members of an
//! archive, of which those that are no corpus are copied as they are.

use std::io::{self, Read, Seek, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder};
use lzma_rust2::{XzOptions, XzWriter};
use rawzip::{CompressionMethod, ZipArchiveWriter};
use tempfile::SpooledTempFile;

use super::editor::TextEditor;
use super::parquet::edit_parquet;
use super::stream::{EditedOutput, edit_text};
use crate::corpus::formats::archive::{self, ArchiveMember, MemberKind};
use crate::corpus::formats::{FileContent, InputStream};
use crate::corpus::input_file::InputFile;
use crate::corpus::open::{BombGuard, open_raw};
use crate::error::{IoContext, ParseContext, Result};

/// A member of an archive waits in memory up to this size, and beyond it in a temporary file.
const SPOOLED_BYTES: usize = 1 << 20;

/// Writes the local `file` to `out` with the editor's changes. `path` is the name of `out`.
pub fn edit_file(
    file: &InputFile,
    editor: &mut dyn TextEditor,
    out: &mut (dyn Write + Send),
    path: &Path,
) -> Result<()> {
    let guard = &BombGuard::default();
    let input = InputStream { file, depth: 0, guard };
    let content = input.identify(Box::new(guard.stored(open_raw(&file.path)?)))?;
    compressed(&path.to_string_lossy(), EditedOutput { bytes: out, path }, |out| {
        edit_content((input, &file.name), content, editor, out)
    })
}

/// Calls `write` with `out`, behind the compression that the extension of `name` stands for.
fn compressed(
    name: &str,
    EditedOutput { bytes, path }: EditedOutput,
    write: impl FnOnce(EditedOutput) -> Result<()>,
) -> Result<()> {
    fn through<W: Write + Send, T>(
        (encoder, finish): (io::Result<W>, impl FnOnce(W) -> io::Result<T>),
        path: &Path,
        write: impl FnOnce(EditedOutput) -> Result<()>,
    ) -> Result<()> {
        let mut encoder = encoder.at(path)?;
        write(EditedOutput { bytes: &mut encoder, path })?;
        finish(encoder).at(path).map(drop)
    }
    match name.to_lowercase().rsplit('.').next() {
        Some("gz" | "tgz") => {
            through((Ok(GzEncoder::new(bytes, <_>::default())), GzEncoder::finish), path, write)
        }
        Some("zst" | "zstd") => {
            through((zstd::Encoder::new(bytes, 0), zstd::Encoder::finish), path, write)
        }
        Some("bz2") => {
            use bzip2::write::BzEncoder;
            through((Ok(BzEncoder::new(bytes, <_>::default())), BzEncoder::finish), path, write)
        }
        Some("xz") => through(
            (XzWriter::new(bytes, XzOptions::with_preset(3)), XzWriter::finish),
            path,
            write,
        ),
        _ => write(EditedOutput { bytes, path }),
    }
}

/// `source` is what the list of changes calls the file.
fn edit_content(
    (input, source): (InputStream, &str),
    content: FileContent,
    editor: &mut dyn TextEditor,
    out: EditedOutput,
) -> Result<()> {
    let (InputStream { file, depth, guard }, path) = (input, out.path);
    match content {
        FileContent::Text(text) => edit_text((file, source), text, editor, out),
        FileContent::Parquet => edit_parquet(file, editor, out),
        FileContent::NotText => Ok(()),
        FileContent::Tar(content) => {
            let mut tar = tar::Builder::new(out.bytes);
            archive::walk_tar(&file.path, content, depth, guard, &mut |mut member| {
                let (name, tar_header) = (member.name.clone(), member.tar_header.take());
                let Some((mut header, link)) = tar_header else { return Ok(()) };
                let (content, size) = edit_member((input, source), member, editor, path)?;
                header.set_size(size);
                // The builder refuses a name that leads out of the archive, which `tar` would cut too.
                let name = name.trim_start_matches('/').trim_start_matches("../");
                match link {
                    Some(link) => tar.append_link(&mut header, name, link).at(path),
                    None => tar.append_data(&mut header, name, content).at(path),
                }
            })?;
            tar.finish().at(path)
        }
        FileContent::Zip => {
            let mut zip = ZipArchiveWriter::new(out.bytes);
            archive::walk_zip(&file.path, guard, &mut |member| {
                let name = member.name.clone();
                if member.kind == MemberKind::Structure {
                    return zip.new_dir(name.as_str()).create().or_invalid(path).map(drop);
                }
                let (mut content, _) = edit_member((input, source), member, editor, path)?;
                let entry = zip.new_file(name.as_str());
                let (mut entry, settings) = entry
                    .compression_method(CompressionMethod::DEFLATE)
                    .start()
                    .or_invalid(path)?;
                let mut data =
                    settings.wrap(DeflateEncoder::new(&mut entry, Compression::default()));
                io::copy(&mut content, &mut data).at(path)?;
                let (encoder, descriptor) = data.finish().or_invalid(path)?;
                encoder.finish().at(path)?;
                entry.finish(descriptor).or_invalid(path).map(drop)
            })?;
            zip.finish().or_invalid(path).map(drop)
        }
    }
}

/// A member's new content, and its size. A tar states the size first, so the content is spooled.
fn edit_member(
    (outer, source): (InputStream, &str),
    member: ArchiveMember,
    editor: &mut dyn TextEditor,
    path: &Path,
) -> Result<(impl Read + use<>, u64)> {
    let (file, name) = (member.as_input(outer.file).ok(), member.name);
    let in_member = |error| archive::naming_member(error, &outer.file.path, &name);
    let (mut old, mut new) =
        (SpooledTempFile::new(SPOOLED_BYTES), SpooledTempFile::new(SPOOLED_BYTES));
    let copied = io::copy(member.content?, &mut old).and_then(|_| old.rewind());
    copied.at(&outer.file.path).map_err(in_member)?;
    let mut is_edited = false;
    if let Some(file) = &file {
        let input = InputStream { file, depth: outer.depth + 1, ..outer };
        let content = input.identify(Box::new(&mut old)).map_err(in_member)?;
        is_edited = !matches!(content, FileContent::NotText);
        let source = format!("{source}/{}", name.trim_start_matches("./"));
        compressed(&name, EditedOutput { bytes: &mut new, path }, |out| {
            edit_content((input, &source), content, editor, out).map_err(in_member)
        })?;
    }
    let mut content = if is_edited { new } else { old };
    let size = content.seek(io::SeekFrom::End(0)).at(path)?;
    content.rewind().at(path).map(|()| (content, size))
}

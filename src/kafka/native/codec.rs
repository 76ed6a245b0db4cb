//! Kafka's four codecs.

use std::io::{self, Read, Write};

use super::malformed;

/// The most that one batch may hold.
const MAX_PLAIN_BYTES: usize = 256 << 20;
/// Java's snappy stream has this, two version numbers, and then blocks with their lengths.
const JAVA_SNAPPY: &[u8] = b"\x82SNAPPY\0";

/// In the order of their numbers in a batch's attributes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    None,
    Gzip,
    Snappy,
    Lz4,
    Zstd,
}

pub const CODECS: [(&str, Codec); 5] = [
    ("none", Codec::None),
    ("gzip", Codec::Gzip),
    ("snappy", Codec::Snappy),
    ("lz4", Codec::Lz4),
    ("zstd", Codec::Zstd),
];

/// Keeps its working memory from one batch to the next.
pub struct Packer {
    pub codec: Codec,
    zstd: zstd::bulk::Compressor<'static>,
}

impl Packer {
    pub fn new(codec: Codec) -> Self {
        Self { codec, zstd: Default::default() }
    }

    pub fn pack(&mut self, plain: &[u8]) -> Vec<u8> {
        let room = || Vec::with_capacity(plain.len() + 64);
        let packed = match self.codec {
            Codec::None => return plain.to_vec(),
            Codec::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(room(), Default::default());
                encoder.write_all(plain).and_then(|()| encoder.finish())
            }
            Codec::Snappy => snap::raw::Encoder::new().compress_vec(plain).map_err(Into::into),
            Codec::Lz4 => {
                let blocks = lz4_flex::frame::FrameInfo::new().block_size(lz4_flex::frame::BlockSize::Max64KB);
                let mut encoder = lz4_flex::frame::FrameEncoder::with_frame_info(blocks, room());
                encoder.write_all(plain).and_then(|()| Ok(encoder.finish()?))
            }
            Codec::Zstd => self.zstd.compress(plain),
        };
        packed.expect("memory takes every write")
    }
}

#[derive(Default)]
pub struct Unpacker {
    plain: Vec<u8>,
    zstd: zstd::zstd_safe::DCtx<'static>,
}

impl Unpacker {
    pub fn unpack<'a>(&'a mut self, codec: Codec, packed: &'a [u8]) -> io::Result<&'a [u8]> {
        let plain = &mut self.plain;
        plain.clear();
        match codec {
            Codec::None => return Ok(packed),
            Codec::Gzip => read_all(flate2::bufread::MultiGzDecoder::new(packed), plain)?,
            Codec::Lz4 => read_all(lz4_flex::frame::FrameDecoder::new(packed), plain)?,
            // In one call where it fits the memory at hand, which saves a copy.
            Codec::Zstd if self.zstd.decompress(plain, packed).is_ok() => {}
            Codec::Zstd => read_all(zstd::Decoder::with_buffer(packed)?, plain)?,
            Codec::Snappy if packed.starts_with(JAVA_SNAPPY) => {
                let mut blocks = packed.get(16..).unwrap_or_default();
                while let Some((length, rest)) = blocks.split_first_chunk() {
                    let block;
                    (block, blocks) = rest
                        .split_at_checked(u32::from_be_bytes(*length) as usize)
                        .ok_or_else(|| malformed("a cut snappy block"))?;
                    add_snappy(block, plain)?;
                }
            }
            Codec::Snappy => add_snappy(packed, plain)?,
        }
        Ok(plain)
    }
}

fn within_limit(bytes: usize) -> io::Result<()> {
    if bytes > MAX_PLAIN_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "a batch unpacks to more than the limit of 256 MiB"));
    }
    Ok(())
}

fn read_all(decoder: impl Read, plain: &mut Vec<u8>) -> io::Result<()> {
    within_limit(decoder.take(MAX_PLAIN_BYTES as u64 + 1).read_to_end(plain)?)
}

fn add_snappy(block: &[u8], plain: &mut Vec<u8>) -> io::Result<()> {
    // Snappy shrinks nothing more than 22 times, so a false length gets no memory.
    let (start, length) = (plain.len(), snap::raw::decompress_len(block)?.min(32 * block.len()));
    within_limit(start + length)?;
    plain.resize(start + length, 0);
    Ok(snap::raw::Decoder::new().decompress(block, &mut plain[start..]).map(drop)?)
}

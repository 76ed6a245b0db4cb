//! Kafka's four compression codecs.

use std::io::{self, Read, Write};

use super::errors::malformed;

/// The most that one batch may hold once it is decompressed.
const MAX_UNCOMPRESSED_BYTES: usize = 256 << 20;
/// Java's snappy stream begins with this and two version numbers. Blocks follow, each after its length.
const JAVA_SNAPPY_MAGIC: &[u8] = b"\x82SNAPPY\0";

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

impl Codec {
    /// From a value of `compression.type`.
    pub fn from_name(name: &str) -> Option<Self> {
        CODECS.iter().find(|(known, _)| *known == name).map(|&(_, codec)| codec)
    }
}

/// Keeps its working memory from one batch to the next.
pub struct Compressor {
    pub codec: Codec,
    zstd: zstd::bulk::Compressor<'static>,
}

impl Compressor {
    pub fn new(codec: Codec) -> Self {
        Self { codec, zstd: Default::default() }
    }

    pub fn compress(&mut self, uncompressed: &[u8]) -> Vec<u8> {
        let output = || Vec::with_capacity(uncompressed.len() + 64);
        let compressed = match self.codec {
            Codec::None => return uncompressed.to_vec(),
            Codec::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(output(), Default::default());
                encoder.write_all(uncompressed).and_then(|()| encoder.finish())
            }
            Codec::Snappy => snap::raw::Encoder::new().compress_vec(uncompressed).map_err(Into::into),
            Codec::Lz4 => {
                let blocks = lz4_flex::frame::FrameInfo::new().block_size(lz4_flex::frame::BlockSize::Max64KB);
                let mut encoder = lz4_flex::frame::FrameEncoder::with_frame_info(blocks, output());
                encoder.write_all(uncompressed).and_then(|()| Ok(encoder.finish()?))
            }
            Codec::Zstd => self.zstd.compress(uncompressed),
        };
        compressed.expect("writing to memory cannot fail")
    }
}

#[derive(Default)]
pub struct Decompressor {
    uncompressed: Vec<u8>,
    zstd: zstd::zstd_safe::DCtx<'static>,
}

impl Decompressor {
    pub fn decompress<'a>(&'a mut self, codec: Codec, compressed: &'a [u8]) -> io::Result<&'a [u8]> {
        let uncompressed = &mut self.uncompressed;
        uncompressed.clear();
        match codec {
            Codec::None => return Ok(compressed),
            Codec::Gzip => read_all(flate2::bufread::MultiGzDecoder::new(compressed), uncompressed)?,
            Codec::Lz4 => read_all(lz4_flex::frame::FrameDecoder::new(compressed), uncompressed)?,
            // One call is enough if the output fits the buffer's capacity, and that saves a copy.
            Codec::Zstd if self.zstd.decompress(uncompressed, compressed).is_ok() => {}
            Codec::Zstd => read_all(zstd::Decoder::with_buffer(compressed)?, uncompressed)?,
            Codec::Snappy if compressed.starts_with(JAVA_SNAPPY_MAGIC) => {
                let mut blocks = compressed.get(16..).unwrap_or_default();
                while let Some((length, rest)) = blocks.split_first_chunk() {
                    let (block, following) = rest
                        .split_at_checked(u32::from_be_bytes(*length) as usize)
                        .ok_or_else(|| malformed("a snappy block is truncated"))?;
                    append_snappy_block(block, uncompressed)?;
                    blocks = following;
                }
            }
            Codec::Snappy => append_snappy_block(compressed, uncompressed)?,
        }
        Ok(uncompressed)
    }
}

fn check_size(bytes: usize) -> io::Result<()> {
    if bytes > MAX_UNCOMPRESSED_BYTES {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            "a batch decompresses to more than the limit of 256 MiB",
        ));
    }
    Ok(())
}

fn read_all(decoder: impl Read, uncompressed: &mut Vec<u8>) -> io::Result<()> {
    check_size(decoder.take(MAX_UNCOMPRESSED_BYTES as u64 + 1).read_to_end(uncompressed)?)
}

fn append_snappy_block(block: &[u8], uncompressed: &mut Vec<u8>) -> io::Result<()> {
    // Snappy's ratio is at most 22, so a corrupt length cannot make this allocate much.
    let length = snap::raw::decompress_len(block)?.min(32 * block.len());
    let start = uncompressed.len();
    check_size(start + length)?;
    uncompressed.resize(start + length, 0);
    Ok(snap::raw::Decoder::new().decompress(block, &mut uncompressed[start..]).map(drop)?)
}

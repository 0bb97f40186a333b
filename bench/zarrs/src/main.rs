//! The benchmark's driver for the zarrs crate: `zarrs-driver JOB.json`.
//!
//! It prints the seconds that the job took and the CRC-32 of the values it read.

use std::{error::Error, fs, path::PathBuf, sync::Arc, time::Instant};

use rayon::prelude::*;
use serde::Deserialize;
use zarrs::array::{
    Array, ArrayBytes, ArrayShardedReadableExt, ArrayShardedReadableExtCache, ArraySubset, CodecOptions,
};
use zarrs::filesystem::FilesystemStore;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;
type Values = ArrayBytes<'static>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Job {
    op: String,
    source: PathBuf,
    target: PathBuf,
    values: Option<PathBuf>,
    window: Vec<u64>,
    starts: Vec<Vec<u64>>,
    step: Option<u64>,
    sync: bool,
}

fn open(path: &PathBuf) -> Result<Array<FilesystemStore>> {
    Ok(Array::open(Arc::new(FilesystemStore::new(path)?), "/")?)
}

/// Returns the elements of a .npy file that has the array's shape and type. They are its last bytes.
fn elements<'a>(npy: &'a [u8], array: &Array<FilesystemStore>) -> Result<ArrayBytes<'a>> {
    let size = array.data_type().fixed_size().ok_or("the elements have no fixed size")?;
    let length = array.subset_all().num_elements_usize() * size;
    Ok(ArrayBytes::from(&npy[npy.len() - length..]))
}

impl Job {
    fn windows(&self) -> Result<Vec<ArraySubset>> {
        let window = |start: &Vec<u64>| Ok(ArraySubset::new_with_start_shape(start.clone(), self.window.clone())?);
        self.starts.iter().map(window).collect()
    }

    /// Does the job, and returns what it read.
    fn run(&self, npy: &[u8]) -> Result<Vec<Values>> {
        if self.sync || self.step.is_some() {
            return Err("zarrs has neither syncing nor steps".into());
        }
        match self.op.as_str() {
            "read" => {
                let source = open(&self.source)?;
                return Ok(vec![source.retrieve_array_subset(&source.subset_all())?]);
            }
            "windows" => {
                let source = open(&self.source)?;
                let indexes = ArrayShardedReadableExtCache::new(&source);
                let options = CodecOptions::default();
                let read = |window: &ArraySubset| Ok(source.retrieve_array_subset_sharded_opt(&indexes, window, &options)?);
                return self.windows()?.par_iter().map(read).collect();
            }
            "write" => {
                let target = open(&self.target)?;
                target.store_array_subset(&target.subset_all(), elements(npy, &target)?)?;
            }
            "patches" => {
                let target = open(&self.target)?;
                let values = elements(npy, &target)?;
                for window in self.windows()? {
                    let patch = values.extract_array_subset(&window, target.shape(), target.data_type())?;
                    target.store_array_subset(&window, patch)?;
                }
            }
            "copy" => {
                let (source, target) = (open(&self.source)?, open(&self.target)?);
                let values: Values = source.retrieve_array_subset(&source.subset_all())?;
                target.store_array_subset(&target.subset_all(), values)?;
            }
            other => return Err(format!("zarrs has no operation {other:?}").into()),
        }
        Ok(Vec::new())
    }
}

/// Covers the values in C order, each string after its length.
fn checksum(parts: Vec<Values>) -> Result<u32> {
    let mut crc = crc32fast::Hasher::new();
    for part in parts {
        if let ArrayBytes::Fixed(bytes) = &part {
            crc.update(bytes);
            continue;
        }
        let (bytes, offsets) = part.into_variable()?.into_parts();
        for bounds in offsets.windows(2) {
            let string = &bytes[bounds[0]..bounds[1]];
            crc.update(&u32::try_from(string.len())?.to_le_bytes());
            crc.update(string);
        }
    }
    Ok(crc.finalize())
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).ok_or("usage: zarrs-driver JOB.json")?;
    let job: Job = serde_json::from_slice(&fs::read(path)?)?;
    let npy = job.values.as_ref().map(fs::read).transpose()?.unwrap_or_default();
    let began = Instant::now();
    let parts = job.run(&npy)?;
    let seconds = began.elapsed().as_secs_f64();
    println!("{}", serde_json::json!({"seconds": seconds, "crc32": checksum(parts)?}));
    Ok(())
}

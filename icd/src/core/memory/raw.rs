//! Bytes that are known only by their addresses.

use std::{fs, ops::Range, ptr, slice};

use refkern_runtime::backend::HostMemory;

use crate::core::error::Result;

pub fn meet(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

pub fn len_of(addresses: &Range<u64>) -> usize {
    (addresses.end - addresses.start) as usize
}

/// # Safety
/// The bytes must be valid for as long as the slice is used.
pub unsafe fn bytes<'a>(addresses: &Range<u64>) -> &'a [u8] {
    let start = ptr::with_exposed_provenance(addresses.start as usize);
    // SAFETY: the caller vouches for them.
    unsafe { slice::from_raw_parts(start, len_of(addresses)) }
}

/// # Safety
/// As for [`bytes`], and nobody else may use them meanwhile.
pub unsafe fn bytes_mut<'a>(addresses: &Range<u64>) -> &'a mut [u8] {
    let start = ptr::with_exposed_provenance_mut(addresses.start as usize);
    // SAFETY: the caller vouches for them.
    unsafe { slice::from_raw_parts_mut(start, len_of(addresses)) }
}

/// Zeroed bytes of the platform's own, whose allocation may fail.
pub struct Scratch(HostMemory);

impl Scratch {
    pub fn zeroed(len: usize) -> Result<Scratch> {
        Ok(Scratch(HostMemory::zeroed(len)?))
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Scratch> {
        let mut copy = Scratch::zeroed(bytes.len())?;
        copy.bytes_mut().copy_from_slice(bytes);
        Ok(copy)
    }

    pub fn addresses(&self) -> Range<u64> {
        let start = self.0.bytes().as_ptr().expose_provenance() as u64;
        start..start + self.0.bytes().len() as u64
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: they are this memory's own.
        unsafe { bytes(&self.addresses()) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: they are this memory's own, and it is borrowed alone.
        unsafe { bytes_mut(&self.addresses()) }
    }
}

/// Whether the process is sure to be able to write all these bytes. Nothing is written to find out.
pub fn is_writable(addresses: &Range<u64>) -> bool {
    let Ok(maps) = fs::read("/proc/self/maps") else { return false };
    // Each line starts as `7f00-7f80 rw-p` does, and their addresses rise.
    let writable = |line: &str| {
        let ((start, rest), hex) =
            (line.split_once('-')?, |text| u64::from_str_radix(text, 16).ok());
        let (end, _) = rest.split_once(" rw").filter(|(end, _)| !end.contains(' '))?;
        Some(hex(start)?..hex(end)?)
    };
    let mut reached = addresses.start;
    for mapping in String::from_utf8_lossy(&maps).lines().filter_map(writable) {
        if mapping.contains(&reached) {
            reached = mapping.end;
        }
    }
    reached >= addresses.end
}

/// Whether the process can still read these runs, which rise. The program may have freed them.
/// Where the system will not say, it is taken that it can.
pub fn is_readable(runs: impl Iterator<Item = Range<u64>>) -> bool {
    /// No system has smaller pages.
    const PAGE: u64 = 4096;
    /// The most places that one system call takes.
    const BATCH: usize = 1024;
    let (mut pages, mut last) = (Vec::new(), None);
    for page in runs.flat_map(|run| run.start / PAGE..run.end.div_ceil(PAGE)) {
        if last.replace(page) != Some(page) {
            let iov_base = ptr::without_provenance_mut((page * PAGE) as usize);
            pages.push(libc::iovec { iov_base, iov_len: 1 });
        }
        if pages.len() == BATCH && !can_read(&std::mem::take(&mut pages)) {
            return false;
        }
    }
    pages.is_empty() || can_read(&pages)
}

#[cfg(target_os = "linux")]
fn can_read(places: &[libc::iovec]) -> bool {
    let mut copy = vec![0u8; places.len()];
    let to = libc::iovec { iov_base: copy.as_mut_ptr().cast(), iov_len: copy.len() };
    // SAFETY: the system writes only `copy`, and gives an error for a place that it cannot read.
    let read = unsafe {
        libc::process_vm_readv(libc::getpid(), &to, 1, places.as_ptr(), places.len() as _, 0)
    };
    match usize::try_from(read) {
        Ok(count) => count == places.len(),
        Err(_) => std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT),
    }
}

#[cfg(not(target_os = "linux"))]
fn can_read(_: &[libc::iovec]) -> bool {
    true
}

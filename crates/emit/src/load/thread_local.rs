//! Thread-local variables of loaded programs.
//!
//! Code in the dynamic models finds a variable by giving `__tls_get_addr` a pair of words. Here the
//! pair is a [`Storage`] and an offset, and that function is our own.

use std::cell::Cell;
use std::pin::Pin;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;

use super::memory::Memory;
use super::{Linked, host};

/// Where some thread-local variables are.
pub(super) struct Storage {
    identity: u64,
    kind: Kind,
}

enum Kind {
    /// The program's own: each thread gets a copy of `initial`, and keeps it until the program goes.
    Block { initial: Vec<u8>, align: usize, copies: Mutex<HashMap<u64, Vec<u8>>> },
    /// The host's variable with this name.
    Host(Box<[u8]>),
}

/// What code hands to `__tls_get_addr`.
#[repr(C)]
pub(super) struct Pair<'a> {
    storage: &'a Storage,
    offset: usize,
}

// Neither has a destructor, so both still work while a thread's destructors run.
thread_local! {
    static THREAD: u64 = new_identity();
    /// The identity of the storage that this thread used last, and its address here.
    static LATEST: Cell<(u64, usize)> = const { Cell::new((0, 0)) };
}

fn new_identity() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Makes the storage that the pairs of a linked program need, and has each name its own.
pub(super) fn provide(linked: &Linked, memory: &mut Memory) -> Vec<Pin<Box<Storage>>> {
    let new = |kind| Box::pin(Storage { identity: new_identity(), kind });
    let initial = memory.bytes(linked.thread_locals.start, linked.thread_locals.len()).to_vec();
    let (align, copies) = (linked.thread_local_align, Mutex::default());
    let mut all = vec![new(Kind::Block { initial, align, copies })];
    for (pair, name) in &linked.thread_local_pairs {
        all.extend(name.clone().map(|name| new(Kind::Host(name))));
        let storage = &all[if name.is_some() { all.len() - 1 } else { 0 }];
        memory.write(*pair, &(ptr::from_ref::<Storage>(storage) as usize).to_ne_bytes());
    }
    all
}

impl Storage {
    fn address_for_this_thread(&self) -> usize {
        match &self.kind {
            Kind::Host(name) => host::find(name).unwrap_or(0),
            Kind::Block { initial, align, copies } => {
                let mut copies = copies.lock().unwrap_or_else(PoisonError::into_inner);
                let copy = copies.entry(THREAD.with(|thread| *thread)).or_insert_with(|| {
                    let mut copy = vec![0; initial.len() + align];
                    let skipped = copy.as_ptr().align_offset(*align);
                    copy[skipped..][..initial.len()].copy_from_slice(initial);
                    copy
                });
                (copy.as_mut_ptr() as usize).next_multiple_of(*align)
            }
        }
    }
}

/// What loaded code calls as `__tls_get_addr`.
pub(super) extern "C" fn address_of(&Pair { storage, offset }: &Pair<'_>) -> usize {
    if LATEST.get().0 != storage.identity {
        LATEST.set((storage.identity, storage.address_for_this_thread()));
    }
    LATEST.get().1.wrapping_add(offset)
}

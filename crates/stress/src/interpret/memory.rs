//! The interpreter's memory: separate allocations, whose bytes may be unset.

use sedge_dag::Type;
use sedge_dag::eval::{BigUint, Lane};

use super::Stop;

/// An address is the number of an allocation, from one, above this many bits of offset.
const OFFSET_BITS: u32 = 32;
const MAX_SIZE: u64 = 1 << 26;

/// A byte; nothing if it is poison or was never written.
pub(super) type Byte = Option<u8>;

#[derive(Default)]
struct Allocation {
    bytes: Vec<Byte>,
    is_constant: bool,
}

#[derive(Default)]
pub(super) struct Memory {
    allocations: Vec<Allocation>,
}

impl Memory {
    /// The address of the allocation that was made `index`th.
    pub fn address(index: usize) -> u64 {
        (index as u64 + 1) << OFFSET_BITS
    }

    /// The inverse of [`Memory::address`], for any address within the allocation.
    pub fn index(address: u64) -> usize {
        ((address >> OFFSET_BITS) as usize).wrapping_sub(1)
    }

    pub fn allocate(&mut self, size: u64, fill: Byte) -> Result<u64, Stop> {
        if size > MAX_SIZE {
            return Err(Stop::Unsupported(format!("an allocation of {size} bytes")));
        }
        self.allocations.push(Allocation { bytes: vec![fill; size as usize], is_constant: false });
        Ok(Self::address(self.allocations.len() - 1))
    }

    /// Makes any later access to the allocation at `address` undefined.
    pub fn free(&mut self, address: u64) {
        self.allocations[Self::index(address)] = Allocation::default();
    }

    /// Makes the contents of the allocation at `address` unset.
    pub fn forget(&mut self, address: u64) {
        self.allocations[Self::index(address)].bytes.fill(None);
    }

    pub fn make_constant(&mut self, address: u64) {
        self.allocations[Self::index(address)].is_constant = true;
    }

    pub fn read(&self, address: u64, size: u64) -> Result<&[Byte], Stop> {
        let allocation = self.allocations.get(Self::index(address));
        let bytes =
            allocation.and_then(|it| it.bytes.get(address as u32 as usize..)?.get(..size as usize));
        bytes.ok_or(Stop::Undefined("an access outside any live allocation"))
    }

    pub fn write(&mut self, address: u64, bytes: &[Byte]) -> Result<(), Stop> {
        self.read(address, bytes.len() as u64)?;
        let allocation = &mut self.allocations[Self::index(address)];
        if allocation.is_constant {
            return Err(Stop::Undefined("a store to a constant"));
        }
        allocation.bytes[address as u32 as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    pub fn compare(&self, a: u64, b: u64, size: u64) -> Result<std::cmp::Ordering, Stop> {
        let (a, b) = (self.read(a, size)?, self.read(b, size)?);
        if a.contains(&None) || b.contains(&None) {
            return Err(Stop::Undefined("a comparison of bytes that are not set"));
        }
        Ok(a.cmp(b))
    }

    pub fn load(&self, address: u64, ty: Type) -> Result<Vec<Lane>, Stop> {
        let (bytes, width) = (self.read(address, ty.bytes().into())?, ty.element_bits() as usize);
        let lane = |lane: usize| {
            let span = &bytes[lane * width / 8..((lane + 1) * width).div_ceil(8)];
            let whole = BigUint::from_bytes_le(&span.iter().copied().collect::<Option<Vec<u8>>>()?);
            Some((whole >> (lane * width % 8)) & ((BigUint::from(1u8) << width) - 1u8))
        };
        Ok((0..ty.lanes() as usize).map(lane).collect())
    }

    /// Lanes are packed, and the bits after the last are zero.
    pub fn store(&mut self, address: u64, ty: Type, lanes: &[Lane]) -> Result<(), Stop> {
        let (mut bytes, width) = (vec![Some(0); ty.bytes() as usize], ty.element_bits() as usize);
        for (index, lane) in lanes.iter().enumerate() {
            let span = &mut bytes[index * width / 8..((index + 1) * width).div_ceil(8)];
            let Some(lane) = lane else {
                span.fill(None);
                continue;
            };
            for (byte, bits) in span.iter_mut().zip((lane << (index * width % 8)).to_bytes_le()) {
                *byte = byte.map(|others| others | bits);
            }
        }
        self.write(address, &bytes)
    }
}

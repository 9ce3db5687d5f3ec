//! The thread's floating-point control register, which a host program may have changed.

use std::marker::PhantomData;

/// While it lives, this thread rounds to nearest even, keeps subnormals and traps nothing.
#[derive(Debug)]
#[must_use = "the mode ends when the guard is dropped"]
pub struct IeeeMode {
    saved: register::Bits,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl IeeeMode {
    /// Sets the IEEE defaults; dropping the guard restores what was there.
    pub fn enter() -> IeeeMode {
        let saved = register::read();
        if saved & register::CONTROL != register::IEEE {
            register::write(register::IEEE);
        }
        IeeeMode { saved, stays_on_its_thread: PhantomData }
    }
}

impl Drop for IeeeMode {
    fn drop(&mut self) {
        if self.saved & register::CONTROL != register::IEEE {
            register::write(self.saved);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub type Bits = u32;
    /// MXCSR without its sticky exception flags.
    pub const CONTROL: Bits = !0x3f;
    pub const IEEE: Bits = 0x1f80;
    #[cfg(test)]
    pub const FLUSH: Bits = 0x8040;

    pub fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: it stores four bytes to `bits`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut bits, options(nostack, preserves_flags)) };
        bits
    }

    pub fn write(bits: Bits) {
        // SAFETY: the value is the default, which Rust assumes, or one that the thread had before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &bits, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub type Bits = u64;
    pub const CONTROL: Bits = !0;
    pub const IEEE: Bits = 0;
    #[cfg(test)]
    pub const FLUSH: Bits = 1 << 24;

    pub fn read() -> Bits {
        let bits;
        // SAFETY: it only reads FPCR.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits
    }

    pub fn write(bits: Bits) {
        // SAFETY: the value is the default, which Rust assumes, or one that the thread had before.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("refkern runs on x86-64 and AArch64 hosts");

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn flushing_is_suspended_and_then_restored() {
        let subnormal = || black_box(black_box(f32::MIN_POSITIVE) / black_box(2.0)).to_bits();
        register::write(register::IEEE | register::FLUSH);
        let mode = IeeeMode::enter();
        let inside = subnormal();
        drop(mode);
        let after = subnormal();
        register::write(register::IEEE);
        assert_eq!((inside, after), (0x0040_0000, 0));
    }
}

//! The `llvm.x86` intrinsics that Sedge knows, each with the row that does its work.

use sedge_codegen::mir::Opcode;

use crate::Condition::{self, *};
use crate::op::*;
use Form::*;

/// How an intrinsic's operands and results meet those of its row.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// In the same order.
    Row(Opcode),
    /// The first two operands change places.
    Swapped(Opcode),
    /// The only operand serves twice.
    Repeated(Opcode),
    /// A row whose immediate is a predicate, of which SSE has eight.
    Compare(Opcode),
    /// The rows for a count that is constant, and for one that is not.
    Shift(Opcode, Opcode),
    /// The legacy row, and the VEX one.
    Blend(Opcode, Opcode),
    /// The result says whether the row leaves this condition.
    Test(Opcode, Condition),
    /// The same for a row that orders the lowest lanes.
    Order(Opcode, Condition),
    SwappedOrder(Opcode, Condition),
    /// The result is the register that the row writes, or else a condition.
    Strings(Opcode, Option<Condition>),
    Gather(Opcode),
    /// The carry is the first operand and the first result.
    Carry(Opcode),
    /// Changes the vector registers. Any numbers go in `edx` and `eax`.
    Clobbering(Opcode),
    /// Reads `edx:eax`, and perhaps `ecx`, given any operand in `ecx`.
    Counter(Opcode),
    /// The second result says whether the first is valid.
    Random(Opcode),
}

/// Intrinsics that differ at most in their types.
pub struct Entry {
    /// Without `llvm.x86.`.
    pub names: &'static [&'static str],
    /// A letter for each operand and, after a colon, each result: `v` for a vector, `i` for an
    /// integer, `#` for a constant one, and `p` for an address.
    pub signature: &'static str,
    pub form: Form,
}

const fn entry(names: &'static [&'static str], signature: &'static str, form: Form) -> Entry {
    Entry { names, signature, form }
}

#[rustfmt::skip]
pub const ENTRIES: &[Entry] = &[
    // Integers.
    entry(&["sse2.pavg.b", "avx2.pavg.b"], "vv:v", Row(PAVGB)),
    entry(&["sse2.pavg.w", "avx2.pavg.w"], "vv:v", Row(PAVGW)),
    entry(&["sse2.pmadd.wd", "avx2.pmadd.wd"], "vv:v", Row(PMADDWD)),
    entry(&["sse2.pmulh.w", "avx2.pmulh.w"], "vv:v", Row(PMULHW)),
    entry(&["sse2.pmulhu.w", "avx2.pmulhu.w"], "vv:v", Row(PMULHUW)),
    entry(&["sse2.psad.bw", "avx2.psad.bw"], "vv:v", Row(PSADBW)),
    entry(&["sse2.packsswb.128", "avx2.packsswb"], "vv:v", Row(PACKSSWB)),
    entry(&["sse2.packssdw.128", "avx2.packssdw"], "vv:v", Row(PACKSSDW)),
    entry(&["sse2.packuswb.128", "avx2.packuswb"], "vv:v", Row(PACKUSWB)),
    entry(&["sse41.packusdw", "avx2.packusdw"], "vv:v", Row(PACKUSDW)),
    entry(&["ssse3.phadd.w.128", "avx2.phadd.w"], "vv:v", Row(PHADDW)),
    entry(&["ssse3.phadd.d.128", "avx2.phadd.d"], "vv:v", Row(PHADDD)),
    entry(&["ssse3.phadd.sw.128", "avx2.phadd.sw"], "vv:v", Row(PHADDSW)),
    entry(&["ssse3.phsub.w.128", "avx2.phsub.w"], "vv:v", Row(PHSUBW)),
    entry(&["ssse3.phsub.d.128", "avx2.phsub.d"], "vv:v", Row(PHSUBD)),
    entry(&["ssse3.phsub.sw.128", "avx2.phsub.sw"], "vv:v", Row(PHSUBSW)),
    entry(&["ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw"], "vv:v", Row(PMADDUBSW)),
    entry(&["ssse3.pmul.hr.sw.128", "avx2.pmul.hr.sw"], "vv:v", Row(PMULHRSW)),
    entry(&["ssse3.pshuf.b.128", "avx2.pshuf.b"], "vv:v", Row(PSHUFB)),
    entry(&["ssse3.psign.b.128", "avx2.psign.b"], "vv:v", Row(PSIGNB)),
    entry(&["ssse3.psign.w.128", "avx2.psign.w"], "vv:v", Row(PSIGNW)),
    entry(&["ssse3.psign.d.128", "avx2.psign.d"], "vv:v", Row(PSIGND)),
    entry(&["sse41.mpsadbw", "avx2.mpsadbw"], "vv#:v", Row(MPSADBW)),
    entry(&["sse41.phminposuw"], "v:v", Row(PHMINPOSUW)),
    entry(&["sse2.pmovmskb.128", "avx2.pmovmskb"], "v:i", Row(PMOVMSKB)),
    entry(&["sse2.psll.w", "avx2.psll.w"], "vv:v", Row(PSLLW)),
    entry(&["sse2.pslli.w", "avx2.pslli.w"], "vi:v", Shift(PSLLW_IMM, PSLLW)),
    entry(&["sse2.psll.d", "avx2.psll.d"], "vv:v", Row(PSLLD)),
    entry(&["sse2.pslli.d", "avx2.pslli.d"], "vi:v", Shift(PSLLD_IMM, PSLLD)),
    entry(&["avx2.psllv.d", "avx2.psllv.d.256"], "vv:v", Row(VPSLLVD)),
    entry(&["sse2.psll.q", "avx2.psll.q"], "vv:v", Row(PSLLQ)),
    entry(&["sse2.pslli.q", "avx2.pslli.q"], "vi:v", Shift(PSLLQ_IMM, PSLLQ)),
    entry(&["avx2.psllv.q", "avx2.psllv.q.256"], "vv:v", Row(VPSLLVQ)),
    entry(&["sse2.psrl.w", "avx2.psrl.w"], "vv:v", Row(PSRLW)),
    entry(&["sse2.psrli.w", "avx2.psrli.w"], "vi:v", Shift(PSRLW_IMM, PSRLW)),
    entry(&["sse2.psrl.d", "avx2.psrl.d"], "vv:v", Row(PSRLD)),
    entry(&["sse2.psrli.d", "avx2.psrli.d"], "vi:v", Shift(PSRLD_IMM, PSRLD)),
    entry(&["avx2.psrlv.d", "avx2.psrlv.d.256"], "vv:v", Row(VPSRLVD)),
    entry(&["sse2.psrl.q", "avx2.psrl.q"], "vv:v", Row(PSRLQ)),
    entry(&["sse2.psrli.q", "avx2.psrli.q"], "vi:v", Shift(PSRLQ_IMM, PSRLQ)),
    entry(&["avx2.psrlv.q", "avx2.psrlv.q.256"], "vv:v", Row(VPSRLVQ)),
    entry(&["sse2.psra.w", "avx2.psra.w"], "vv:v", Row(PSRAW)),
    entry(&["sse2.psrai.w", "avx2.psrai.w"], "vi:v", Shift(PSRAW_IMM, PSRAW)),
    entry(&["sse2.psra.d", "avx2.psra.d"], "vv:v", Row(PSRAD)),
    entry(&["sse2.psrai.d", "avx2.psrai.d"], "vi:v", Shift(PSRAD_IMM, PSRAD)),
    entry(&["avx2.psrav.d", "avx2.psrav.d.256"], "vv:v", Row(VPSRAVD)),

    // Floats.
    entry(&["sse.min.ps", "avx.min.ps.256"], "vv:v", Row(MINPS)),
    entry(&["sse.min.ss"], "vv:v", Row(MINSS_LANE)),
    entry(&["sse.max.ps", "avx.max.ps.256"], "vv:v", Row(MAXPS)),
    entry(&["sse.max.ss"], "vv:v", Row(MAXSS_LANE)),
    entry(&["sse.cmp.ps", "avx.cmp.ps.256"], "vv#:v", Compare(CMPPS)),
    entry(&["sse.cmp.ss"], "vv#:v", Compare(CMPSS_LANE)),
    entry(&["sse.movmsk.ps", "avx.movmsk.ps.256"], "v:i", Row(MOVMSKPS)),
    entry(&["sse3.addsub.ps", "avx.addsub.ps.256"], "vv:v", Row(ADDSUBPS)),
    entry(&["sse3.hadd.ps", "avx.hadd.ps.256"], "vv:v", Row(HADDPS)),
    entry(&["sse3.hsub.ps", "avx.hsub.ps.256"], "vv:v", Row(HSUBPS)),
    entry(&["sse41.round.ps", "avx.round.ps.256"], "v#:v", Row(ROUNDPS)),
    entry(&["sse41.round.ss"], "vv#:v", Row(ROUNDSS_LANE)),
    entry(&["fma.vfmaddsub.ps", "fma.vfmaddsub.ps.256"], "vvv:v", Row(VFMADDSUB213PS)),
    entry(&["sse.cvtss2si", "sse.cvtss2si64"], "v:i", Row(CVTSS2SI)),
    entry(&["sse2.cvtps2dq", "avx.cvt.ps2dq.256"], "v:v", Row(CVTPS2DQ)),
    entry(&["sse.cvttss2si", "sse.cvttss2si64"], "v:i", Row(CVTTSS2SI)),
    entry(&["sse2.cvttps2dq", "avx.cvtt.ps2dq.256"], "v:v", Row(CVTTPS2DQ)),
    entry(&["sse2.min.pd", "avx.min.pd.256"], "vv:v", Row(MINPD)),
    entry(&["sse2.min.sd"], "vv:v", Row(MINSD_LANE)),
    entry(&["sse2.max.pd", "avx.max.pd.256"], "vv:v", Row(MAXPD)),
    entry(&["sse2.max.sd"], "vv:v", Row(MAXSD_LANE)),
    entry(&["sse2.cmp.pd", "avx.cmp.pd.256"], "vv#:v", Compare(CMPPD)),
    entry(&["sse2.cmp.sd"], "vv#:v", Compare(CMPSD_LANE)),
    entry(&["sse2.movmsk.pd", "avx.movmsk.pd.256"], "v:i", Row(MOVMSKPD)),
    entry(&["sse3.addsub.pd", "avx.addsub.pd.256"], "vv:v", Row(ADDSUBPD)),
    entry(&["sse3.hadd.pd", "avx.hadd.pd.256"], "vv:v", Row(HADDPD)),
    entry(&["sse3.hsub.pd", "avx.hsub.pd.256"], "vv:v", Row(HSUBPD)),
    entry(&["sse41.round.pd", "avx.round.pd.256"], "v#:v", Row(ROUNDPD)),
    entry(&["sse41.round.sd"], "vv#:v", Row(ROUNDSD_LANE)),
    entry(&["fma.vfmaddsub.pd", "fma.vfmaddsub.pd.256"], "vvv:v", Row(VFMADDSUB213PD)),
    entry(&["sse2.cvtsd2si", "sse2.cvtsd2si64"], "v:i", Row(CVTSD2SI)),
    entry(&["sse2.cvtpd2dq", "avx.cvt.pd2dq.256"], "v:v", Row(CVTPD2DQ)),
    entry(&["sse2.cvttsd2si", "sse2.cvttsd2si64"], "v:i", Row(CVTTSD2SI)),
    entry(&["sse2.cvttpd2dq", "avx.cvtt.pd2dq.256"], "v:v", Row(CVTTPD2DQ)),
    entry(&["sse.rcp.ps", "avx.rcp.ps.256"], "v:v", Row(RCPPS)),
    entry(&["sse.rcp.ss"], "v:v", Repeated(RCPSS_LANE)),
    entry(&["sse.rsqrt.ps", "avx.rsqrt.ps.256"], "v:v", Row(RSQRTPS)),
    entry(&["sse.rsqrt.ss"], "v:v", Repeated(RSQRTSS_LANE)),
    entry(&["sse41.dpps", "avx.dp.ps.256"], "vv#:v", Row(DPPS)),
    entry(&["sse41.dppd"], "vv#:v", Row(DPPD)),
    entry(&["sse2.cvtpd2ps", "avx.cvt.pd2.ps.256"], "v:v", Row(CVTPD2PS)),
    entry(&["sse2.cvtsd2ss"], "vv:v", Row(CVTSD2SS_LANE)),
    entry(&["vcvtps2ph.128", "vcvtps2ph.256"], "v#:v", Row(VCVTPS2PH)),

    // Tests.
    entry(&["sse.comieq.ss", "sse2.comieq.sd"], "vv:i", Order(COMIS, EqualAndOrdered)),
    entry(&["sse.comineq.ss", "sse2.comineq.sd"], "vv:i", Order(COMIS, UnequalOrUnordered)),
    entry(&["sse.comigt.ss", "sse2.comigt.sd"], "vv:i", Order(COMIS, Above)),
    entry(&["sse.comige.ss", "sse2.comige.sd"], "vv:i", Order(COMIS, AboveOrEqual)),
    entry(&["sse.comilt.ss", "sse2.comilt.sd"], "vv:i", SwappedOrder(COMIS, Above)),
    entry(&["sse.comile.ss", "sse2.comile.sd"], "vv:i", SwappedOrder(COMIS, AboveOrEqual)),
    entry(&["sse.ucomieq.ss", "sse2.ucomieq.sd"], "vv:i", Order(UCOMIS, EqualAndOrdered)),
    entry(&["sse.ucomineq.ss", "sse2.ucomineq.sd"], "vv:i", Order(UCOMIS, UnequalOrUnordered)),
    entry(&["sse.ucomigt.ss", "sse2.ucomigt.sd"], "vv:i", Order(UCOMIS, Above)),
    entry(&["sse.ucomige.ss", "sse2.ucomige.sd"], "vv:i", Order(UCOMIS, AboveOrEqual)),
    entry(&["sse.ucomilt.ss", "sse2.ucomilt.sd"], "vv:i", SwappedOrder(UCOMIS, Above)),
    entry(&["sse.ucomile.ss", "sse2.ucomile.sd"], "vv:i", SwappedOrder(UCOMIS, AboveOrEqual)),
    entry(&["sse41.ptestz", "avx.ptestz.256"], "vv:i", Test(PTEST, Equal)),
    entry(&["avx.vtestz.ps", "avx.vtestz.ps.256"], "vv:i", Test(VTESTPS, Equal)),
    entry(&["avx.vtestz.pd", "avx.vtestz.pd.256"], "vv:i", Test(VTESTPD, Equal)),
    entry(&["sse41.ptestc", "avx.ptestc.256"], "vv:i", Test(PTEST, Below)),
    entry(&["avx.vtestc.ps", "avx.vtestc.ps.256"], "vv:i", Test(VTESTPS, Below)),
    entry(&["avx.vtestc.pd", "avx.vtestc.pd.256"], "vv:i", Test(VTESTPD, Below)),
    entry(&["sse41.ptestnzc", "avx.ptestnzc.256"], "vv:i", Test(PTEST, Above)),
    entry(&["avx.vtestnzc.ps", "avx.vtestnzc.ps.256"], "vv:i", Test(VTESTPS, Above)),
    entry(&["avx.vtestnzc.pd", "avx.vtestnzc.pd.256"], "vv:i", Test(VTESTPD, Above)),
    entry(&["sse42.pcmpistri128"], "vv#:i", Strings(PCMPISTRI, None)),
    entry(&["sse42.pcmpistrm128"], "vv#:v", Strings(PCMPISTRM, None)),
    entry(&["sse42.pcmpistria128"], "vv#:i", Strings(PCMPISTRI, Some(Above))),
    entry(&["sse42.pcmpistric128"], "vv#:i", Strings(PCMPISTRI, Some(Below))),
    entry(&["sse42.pcmpistrio128"], "vv#:i", Strings(PCMPISTRI, Some(Overflow))),
    entry(&["sse42.pcmpistris128"], "vv#:i", Strings(PCMPISTRI, Some(Sign))),
    entry(&["sse42.pcmpistriz128"], "vv#:i", Strings(PCMPISTRI, Some(Equal))),
    entry(&["sse42.pcmpestri128"], "vivi#:i", Strings(PCMPESTRI, None)),
    entry(&["sse42.pcmpestrm128"], "vivi#:v", Strings(PCMPESTRM, None)),
    entry(&["sse42.pcmpestria128"], "vivi#:i", Strings(PCMPESTRI, Some(Above))),
    entry(&["sse42.pcmpestric128"], "vivi#:i", Strings(PCMPESTRI, Some(Below))),
    entry(&["sse42.pcmpestrio128"], "vivi#:i", Strings(PCMPESTRI, Some(Overflow))),
    entry(&["sse42.pcmpestris128"], "vivi#:i", Strings(PCMPESTRI, Some(Sign))),
    entry(&["sse42.pcmpestriz128"], "vivi#:i", Strings(PCMPESTRI, Some(Equal))),

    // Moving lanes.
    entry(&["sse41.pblendvb", "avx2.pblendvb"], "vvv:v", Blend(PBLENDVB, VPBLENDVB)),
    entry(&["sse41.blendvps", "avx.blendv.ps.256"], "vvv:v", Blend(BLENDVPS, VBLENDVPS)),
    entry(&["avx.vpermilvar.ps", "avx.vpermilvar.ps.256"], "vv:v", Row(VPERMILPS)),
    entry(&["sse41.blendvpd", "avx.blendv.pd.256"], "vvv:v", Blend(BLENDVPD, VBLENDVPD)),
    entry(&["avx.vpermilvar.pd", "avx.vpermilvar.pd.256"], "vv:v", Row(VPERMILPD)),
    entry(&["sse41.insertps"], "vv#:v", Row(INSERTPS)),
    entry(&["avx2.permd"], "vv:v", Swapped(VPERMD)),
    entry(&["avx2.permps"], "vv:v", Swapped(VPERMPS)),

    // Memory.
    entry(&["sse3.ldu.dq", "avx.ldu.dq.256"], "p:v", Row(LDDQU)),
    entry(&["sse2.maskmov.dqu"], "vvi:", Row(MASKMOVDQU)),
    entry(&["avx.maskload.ps", "avx.maskload.ps.256", "avx2.maskload.d", "avx2.maskload.d.256"], "pv:v", Swapped(VMASKMOVPS_LOAD)),
    entry(&["avx.maskstore.ps", "avx.maskstore.ps.256", "avx2.maskstore.d", "avx2.maskstore.d.256"], "pvv:", Row(VMASKMOVPS_STORE)),
    entry(&["avx2.gather.d.d", "avx2.gather.d.d.256", "avx2.gather.d.ps", "avx2.gather.d.ps.256"], "vpvv#:v", Gather(VPGATHERDD)),
    entry(&["avx2.gather.q.d", "avx2.gather.q.d.256", "avx2.gather.q.ps", "avx2.gather.q.ps.256"], "vpvv#:v", Gather(VPGATHERQD)),
    entry(&["avx.maskload.pd", "avx.maskload.pd.256", "avx2.maskload.q", "avx2.maskload.q.256"], "pv:v", Swapped(VMASKMOVPD_LOAD)),
    entry(&["avx.maskstore.pd", "avx.maskstore.pd.256", "avx2.maskstore.q", "avx2.maskstore.q.256"], "pvv:", Row(VMASKMOVPD_STORE)),
    entry(&["avx2.gather.d.q", "avx2.gather.d.q.256", "avx2.gather.d.pd", "avx2.gather.d.pd.256"], "vpvv#:v", Gather(VPGATHERDQ)),
    entry(&["avx2.gather.q.q", "avx2.gather.q.q.256", "avx2.gather.q.pd", "avx2.gather.q.pd.256"], "vpvv#:v", Gather(VPGATHERQQ)),

    // Ciphers, hashes and bits.
    entry(&["aesni.aesenc", "aesni.aesenc.256"], "vv:v", Row(AESENC)),
    entry(&["aesni.aesenclast", "aesni.aesenclast.256"], "vv:v", Row(AESENCLAST)),
    entry(&["aesni.aesdec", "aesni.aesdec.256"], "vv:v", Row(AESDEC)),
    entry(&["aesni.aesdeclast", "aesni.aesdeclast.256"], "vv:v", Row(AESDECLAST)),
    entry(&["aesni.aesimc"], "v:v", Row(AESIMC)),
    entry(&["aesni.aeskeygenassist"], "v#:v", Row(AESKEYGENASSIST)),
    entry(&["pclmulqdq", "pclmulqdq.256"], "vv#:v", Row(PCLMULQDQ)),
    entry(&["vgf2p8mulb.128", "vgf2p8mulb.256"], "vv:v", Row(GF2P8MULB)),
    entry(&["sha1msg1"], "vv:v", Row(SHA1MSG1)),
    entry(&["sha1msg2"], "vv:v", Row(SHA1MSG2)),
    entry(&["sha1nexte"], "vv:v", Row(SHA1NEXTE)),
    entry(&["sha256msg1"], "vv:v", Row(SHA256MSG1)),
    entry(&["sha256msg2"], "vv:v", Row(SHA256MSG2)),
    entry(&["sha1rnds4"], "vv#:v", Row(SHA1RNDS4)),
    entry(&["sha256rnds2"], "vvv:v", Row(SHA256RNDS2)),
    entry(&["sse42.crc32.32.8"], "ii:i", Row(CRC32_BYTE)),
    entry(&["sse42.crc32.32.16"], "ii:i", Row(CRC32_WORD)),
    entry(&["sse42.crc32.32.32", "sse42.crc32.64.64"], "ii:i", Row(CRC32)),
    entry(&["bmi.bextr.32", "bmi.bextr.64"], "ii:i", Row(BEXTR)),
    entry(&["bmi.bzhi.32", "bmi.bzhi.64"], "ii:i", Row(BZHI)),
    entry(&["bmi.pdep.32", "bmi.pdep.64"], "ii:i", Row(PDEP)),
    entry(&["bmi.pext.32", "bmi.pext.64"], "ii:i", Row(PEXT)),
    entry(&["addcarry.32", "addcarry.64"], "iii:ii", Carry(ADC)),
    entry(&["subborrow.32", "subborrow.64"], "iii:ii", Carry(SBB)),

    // The state of the processor.
    entry(&["sse.sfence"], ":", Row(SFENCE)),
    entry(&["sse2.lfence"], ":", Row(LFENCE)),
    entry(&["sse2.mfence"], ":", Row(MFENCE)),
    entry(&["sse2.pause"], ":", Row(PAUSE)),
    entry(&["mmx.emms"], ":", Row(EMMS)),
    entry(&["sse.ldmxcsr"], "p:", Row(LDMXCSR)),
    entry(&["sse.stmxcsr"], "p:", Row(STMXCSR)),
    entry(&["sse2.clflush"], "p:", Row(CLFLUSH)),
    entry(&["clflushopt"], "p:", Row(CLFLUSHOPT)),
    entry(&["clwb"], "p:", Row(CLWB)),
    entry(&["fxsave"], "p:", Row(FXSAVE)),
    entry(&["fxsave64"], "p:", Row(FXSAVE64)),
    entry(&["avx.vzeroupper"], ":", Clobbering(VZEROUPPER)),
    entry(&["avx.vzeroall"], ":", Clobbering(VZEROALL)),
    entry(&["fxrstor"], "p:", Clobbering(FXRSTOR)),
    entry(&["fxrstor64"], "p:", Clobbering(FXRSTOR64)),
    entry(&["xsave"], "pii:", Clobbering(XSAVE)),
    entry(&["xsave64"], "pii:", Clobbering(XSAVE64)),
    entry(&["xrstor"], "pii:", Clobbering(XRSTOR)),
    entry(&["xrstor64"], "pii:", Clobbering(XRSTOR64)),
    entry(&["rdtsc"], ":i", Counter(RDTSC)),
    entry(&["rdtscp"], ":ii", Counter(RDTSCP)),
    entry(&["rdpmc"], "i:i", Counter(RDPMC)),
    entry(&["xgetbv"], "i:i", Counter(XGETBV)),
    entry(&["rdrand.16", "rdrand.32", "rdrand.64"], ":ii", Random(RDRAND)),
    entry(&["rdseed.16", "rdseed.32", "rdseed.64"], ":ii", Random(RDSEED)),
];

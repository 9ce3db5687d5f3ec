//! Sends each instruction within a block to the code that lowers it.

use spirv::Op::{self, *};

use super::{Body, Form, arithmetic, atomic, group};
use crate::spirv::{
    binary::Instruction,
    error::{Result, refuse},
    index::InstructionSet,
};

impl Body<'_, '_> {
    pub(super) fn instruction(&mut self, instruction: Instruction) -> Result<()> {
        let op = instruction.op.ok_or("this opcode is unknown")?;
        let value = match op {
            Nop
            | LoopMerge
            | SelectionMerge
            | LoopControlINTEL
            | LifetimeStop
            | AssumeTrueKHR
            | SubgroupBlockPrefetchINTEL
            | CompositeConstructContinuedINTEL
            | AliasDomainDeclINTEL
            | AliasScopeDeclINTEL
            | AliasScopeListDeclINTEL => return Ok(()),
            Undef => {
                self.bind(instruction.word(1)?, self.result_type(instruction)?, Form::Undefined);
                return Ok(());
            }
            CopyObject | CopyLogical | ExpectKHR | ArithmeticFenceEXT | FPGARegALTERA => {
                return self.copy_object(instruction, instruction.word(2)?);
            }
            FunctionCall => return self.function_call(instruction),
            ExtInst | ExtInstWithForwardRefsKHR => return self.extended(instruction),

            Variable => return self.variable(instruction),
            LifetimeStart => return self.start_lifetime(instruction),
            Load => self.load(instruction)?,
            Store => return self.store(instruction),
            CopyMemory | CopyMemorySized => return self.copy_memory(instruction),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => {
                return self.access_chain(op, instruction);
            }
            PtrEqual | PtrNotEqual | PtrDiff => self.compare_pointers(op, instruction)?,
            SizeOf => {
                let pointer = self.get(instruction.word(2)?)?.ty;
                self.b.bits(self.result_type(instruction)?.ir, self.unit.pointee(pointer)?.size)
            }

            Bitcast => return self.bitcast(instruction),
            PtrCastToGeneric | PtrCastToCrossWorkgroupALTERA | CrossWorkgroupCastToPtrALTERA => {
                return self.copy_object(instruction, instruction.word(2)?);
            }
            GenericCastToPtr | GenericCastToPtrExplicit => return self.narrow(op, instruction),
            GenericPtrMemSemantics => self.semantics_of_pointer(instruction)?,
            ConvertPtrToU | ConvertUToPtr => self.convert_pointer(op, instruction)?,
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert
            | FConvert | SatConvertSToU | SatConvertUToS => self.convert(op, instruction)?,
            ConvertFToBF16INTEL | ConvertBF16ToFINTEL => {
                let operand = self.plain(instruction.word(2)?)?;
                self.convert_bfloat16(operand)?
            }

            Select => return self.select(instruction),
            CompositeConstruct => self.construct(instruction)?,
            CompositeExtract => self.extract(instruction)?,
            CompositeInsert => self.insert(instruction)?,
            VectorShuffle => self.shuffle(instruction)?,
            VectorExtractDynamic => self.extract_dynamic(instruction)?,
            VectorInsertDynamic => self.insert_dynamic(instruction)?,

            SampledImage => return Ok(()),
            Image => {
                let [image, _] = self.sampled_parts(instruction.word(2)?)?;
                return self.copy_object(instruction, image);
            }
            ImageRead | ImageSampleExplicitLod => self.read_image(op, instruction)?,
            ImageWrite => return self.write_image(instruction),
            ImageQuerySize | ImageQuerySizeLod | ImageQueryOrder | ImageQueryFormat => {
                self.query_image(op, instruction)?
            }

            ControlBarrier => return self.control_barrier(instruction),
            MemoryBarrier => return self.memory_barrier(instruction),
            AtomicStore | AtomicFlagClear => return self.atomic_store(op, instruction),
            _ if atomic::gives_value(op) => self.atomic(op, instruction)?,
            GroupAsyncCopy => self.async_copy(instruction)?,
            GroupWaitEvents => return self.wait_events(instruction),
            SubgroupBlockWriteINTEL => return self.block_write(instruction),
            _ => self.computed(op, instruction)?,
        };
        self.define(instruction, value)
    }

    fn computed(&mut self, op: Op, instruction: Instruction) -> Result<refkern_ir::Value> {
        if let Some(plain) = arithmetic::plain_op(op) {
            self.plain_op(plain, instruction)
        } else if let Some(fold) = group::fold_of(op) {
            self.fold(fold, instruction)
        } else if let Some(value) = self.arithmetic(op, instruction)? {
            Ok(value)
        } else {
            self.group(op, instruction)?.ok_or_else(|| "this instruction is not supported".into())
        }
    }

    fn extended(&mut self, instruction: Instruction) -> Result<()> {
        let set = instruction.word(2)?;
        match self.unit.index.sets.get(&set) {
            Some(InstructionSet::OpenCl) => self.opencl_std(instruction),
            Some(InstructionSet::Debug { .. } | InstructionSet::Ignored) => Ok(()),
            Some(InstructionSet::Unknown(name)) => {
                refuse!("the instruction set '{name}' is not supported")
            }
            None => refuse!("%{set} is no instruction set"),
        }
    }
}

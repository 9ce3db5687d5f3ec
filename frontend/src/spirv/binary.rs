//! A module's words, cut into instructions.

use std::fmt;

use refkern_ir::Span;
use spirv::{MAGIC_NUMBER, Op};

use super::{
    error::{Error, Result, ensure, refuse},
    limits,
    offer::VERSIONS,
};

pub type Id = u32;

const HEADER_WORDS: usize = 5;

#[derive(Debug, Default)]
pub struct Binary {
    words: Vec<u32>,
    /// The first word of each instruction.
    starts: Vec<u32>,
}

/// How the words of a module that starts with these bytes are read.
pub fn byte_order(bytes: &[u8]) -> Option<fn([u8; 4]) -> u32> {
    let orders: [fn([u8; 4]) -> u32; 2] = [u32::from_le_bytes, u32::from_be_bytes];
    let first = *bytes.first_chunk()?;
    orders.into_iter().find(|read| read(first) == MAGIC_NUMBER)
}

impl Binary {
    pub fn read(bytes: &[u8]) -> Result<Binary> {
        let read = byte_order(bytes).ok_or("it does not start with SPIR-V's magic number")?;
        let limit = limits::MODULE_BYTES;
        ensure!(bytes.len() <= limit, "the module is over the limit of {limit} bytes");
        let (whole, rest) = bytes.as_chunks();
        let words = whole.iter().map(|&word| read(word)).collect();
        let mut binary = Binary { words, starts: Vec::new() };
        ensure!(binary.words.len() >= HEADER_WORDS, "the module ends within its header");
        let (major, minor) = binary.version();
        ensure!(VERSIONS.contains(&(major, minor)), "SPIR-V {major}.{minor} is not supported");
        let (bound, limit) = (binary.bound(), limits::IDS);
        ensure!(bound <= limit, "the bound on ids, {bound}, is over the limit of {limit}");
        binary.cut()?;
        let number = binary.len() + 1;
        ensure!(rest.is_empty(), "the module ends within the first word of instruction {number}");
        Ok(binary)
    }

    fn cut(&mut self) -> Result<()> {
        let mut at = HEADER_WORDS;
        while let Some(&first) = self.words.get(at) {
            let (count, left) = ((first >> 16) as usize, self.words.len() - at);
            let problem = match count {
                0 => "its count of words is 0".to_owned(),
                _ if count > left => {
                    format!("it has {count} words, but the module ends after {left}")
                }
                _ => {
                    self.starts.push(at as u32);
                    at += count;
                    continue;
                }
            };
            let instruction = Instruction::new(self.len(), first, &[]);
            return Err(Error::from(problem).at(instruction, Span::NONE));
        }
        Ok(())
    }

    pub fn version(&self) -> (u8, u8) {
        let [_, major, minor, _] = self.words[1].to_be_bytes();
        (major, minor)
    }

    /// Every id is below this.
    pub fn bound(&self) -> u32 {
        self.words[3]
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn instruction(&self, index: usize) -> Instruction<'_> {
        let start = self.starts[index] as usize;
        let first = self.words[start];
        Instruction::new(index, first, &self.words[start + 1..start + (first >> 16) as usize])
    }

    /// The module, little-endian.
    pub fn bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// Its position in the module, from 0.
    pub index: usize,
    code: u16,
    /// Absent for an opcode that Khronos's grammar lacks.
    pub op: Option<Op>,
    /// All words but the first, so the result's type and id are among them.
    pub words: &'a [u32],
}

impl<'a> Instruction<'a> {
    fn new(index: usize, first: u32, words: &'a [u32]) -> Self {
        Instruction { index, code: first as u16, op: Op::from_u32(first & 0xffff), words }
    }

    /// The instruction that an `OpSpecConstantOp` stands for, with these words.
    pub fn restated<'b>(self, code: u32, words: &'b [u32]) -> Instruction<'b> {
        Instruction::new(self.index, code, words)
    }

    pub fn is(self, op: Op) -> bool {
        self.op == Some(op)
    }

    pub fn word(self, position: usize) -> Result<u32> {
        self.words.get(position).copied().ok_or_else(|| "it has too few operands".into())
    }

    /// `N` words from a position on.
    pub fn take<const N: usize>(self, position: usize) -> Result<[u32; N]> {
        self.rest(position).first_chunk().copied().ok_or_else(|| "it has too few operands".into())
    }

    /// The words from a position on.
    pub fn rest(self, position: usize) -> &'a [u32] {
        self.words.get(position..).unwrap_or_default()
    }

    /// The string at a position, and the position after it.
    pub fn string(self, position: usize) -> Result<(String, usize)> {
        let mut bytes = Vec::new();
        for byte in self.rest(position).iter().flat_map(|word| word.to_le_bytes()) {
            if byte == 0 {
                let after = position + bytes.len() / 4 + 1;
                return Ok((String::from_utf8_lossy(&bytes).into_owned(), after));
            }
            bytes.push(byte);
        }
        refuse!("a string has no end")
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.op {
            Some(op) => write!(f, "Op{op:?}")?,
            None => write!(f, "opcode {}", self.code)?,
        }
        write!(f, " (instruction {})", self.index + 1)
    }
}

//! What a launch prints, kept in little more memory than the text itself.
//!
//! Work-items print in any order, and the output has their texts in the order of their ids. So
//! pieces of text are sorted a batch at a time and packed, and the batches are merged at the end.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

const BATCH_PIECES: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;

/// What one thread's work-items have printed.
#[derive(Debug, Default)]
pub struct PrintLog {
    /// The batch that is being gathered: each piece's work-item, and its place in `text`.
    pieces: Vec<(u64, Range<usize>)>,
    text: Vec<u8>,
    /// A packed piece is twice its length, plus one if its id follows the last piece's; otherwise
    /// then the difference of the ids; and then its text.
    batches: Vec<Box<[u8]>>,
    bytes: usize,
}

impl PrintLog {
    /// Adds to the text of the work-item with this global linear id.
    pub fn push(&mut self, id: u64, text: &[u8]) {
        if text.is_empty() {
            return;
        }
        let start = self.text.len();
        self.text.extend_from_slice(text);
        self.bytes += text.len();
        match self.pieces.last_mut() {
            Some((last, place)) if *last == id => place.end = self.text.len(),
            _ => self.pieces.push((id, start..self.text.len())),
        }
        if self.pieces.len() == BATCH_PIECES || self.text.len() >= BATCH_BYTES {
            self.pack();
        }
    }

    /// The launch's output. All of one work-item's text must be in one of the logs.
    pub fn merge(logs: impl IntoIterator<Item = PrintLog>) -> Vec<u8> {
        let (mut batches, mut bytes) = (Vec::new(), 0);
        for mut log in logs {
            log.pack();
            batches.append(&mut log.batches);
            bytes += log.bytes;
        }
        let mut readers: Vec<Reader<'_>> = batches.iter().map(|batch| Reader::new(batch)).collect();
        // For one id, the earlier batch comes first.
        let mut waiting: BinaryHeap<_> =
            readers.iter().enumerate().map(|(at, reader)| Reverse((reader.id, at))).collect();
        let mut output = Vec::with_capacity(bytes);
        while let Some(Reverse((_, at))) = waiting.pop() {
            let (reader, rival) = (&mut readers[at], waiting.peek().map(|next| next.0));
            output.extend_from_slice(reader.text);
            while reader.advance() {
                if rival.is_some_and(|rival| rival < (reader.id, at)) {
                    waiting.push(Reverse((reader.id, at)));
                    break;
                }
                output.extend_from_slice(reader.text);
            }
        }
        output
    }

    fn pack(&mut self) {
        if self.pieces.is_empty() {
            return;
        }
        self.pieces.sort_by_key(|&(id, _)| id);
        let (mut batch, mut last) = (Vec::with_capacity(self.text.len() + self.pieces.len()), 0);
        for (id, place) in self.pieces.drain(..) {
            let follows = id - last == 1;
            write_number(&mut batch, 2 * place.len() as u64 + u64::from(follows));
            if !follows {
                write_number(&mut batch, id - last);
            }
            batch.extend_from_slice(&self.text[place]);
            last = id;
        }
        self.text.clear();
        self.batches.push(batch.into());
    }
}

/// Seven bits to a byte, lowest first. The high bit says that more follow.
fn write_number(to: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        to.push(number as u8 | 0x80);
        number >>= 7;
    }
    to.push(number as u8);
}

/// One piece of a packed batch, and those after it.
struct Reader<'a> {
    id: u64,
    text: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    fn new(batch: &'a [u8]) -> Reader<'a> {
        let mut reader = Reader { id: 0, text: &[], rest: batch };
        reader.advance();
        reader
    }

    /// Moves to the next piece, if there is one.
    fn advance(&mut self) -> bool {
        if self.rest.is_empty() {
            return false;
        }
        let header = self.number();
        self.id += if header % 2 == 1 { 1 } else { self.number() };
        (self.text, self.rest) = self.rest.split_at((header / 2) as usize);
        true
    }

    fn number(&mut self) -> u64 {
        let count = 1 + self.rest.iter().take_while(|&&byte| byte >= 0x80).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(count);
        digits.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_output_is_a_stable_sort_of_the_pieces() {
        let (mut logs, mut pieces) = (<[PrintLog; 3]>::default(), Vec::new());
        for call in 0..40_000u64 {
            let id = match call % 5 {
                0 => call / 10,
                1 => u64::MAX - call % 7,
                _ => call.wrapping_mul(0x9E37_79B9) % 3000,
            };
            let text = format!("{call} ").repeat(call as usize % 40);
            logs[(id % 3) as usize].push(id, text.as_bytes());
            pieces.push((id, text));
        }
        pieces.sort_by_key(|&(id, _)| id);
        let expected: String = pieces.into_iter().map(|(_, text)| text).collect();
        assert!(PrintLog::merge(logs) == expected.as_bytes());
    }

    #[test]
    fn a_piece_takes_one_byte_more_than_its_text_and_an_empty_one_nothing() {
        let mut log = PrintLog::default();
        (0..100_000).for_each(|id| log.push(id, b""));
        assert!(log.pieces.is_empty() && log.batches.is_empty());
        (0..100_000).for_each(|id| log.push(id, b"."));
        assert!(log.batches.iter().map(|batch| batch.len()).sum::<usize>() <= 200_000);
    }
}

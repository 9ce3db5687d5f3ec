//! The spellings of tokens, each stored once.

use std::{ops::Index, rc::Rc};

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::Keyword;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol);

pub struct Symbols {
    entries: PrimaryMap<Symbol, (Rc<str>, Option<Keyword>)>,
    ids: FxHashMap<Rc<str>, Symbol>,
}

impl Symbols {
    /// The empty text, which is also the name of what has none.
    pub const EMPTY: Symbol = Symbol(0);

    pub fn new() -> Symbols {
        let ids = FxHashMap::with_capacity_and_hasher(100, Default::default());
        let mut symbols = Symbols { entries: PrimaryMap::with_capacity(100), ids };
        symbols.intern("");
        symbols
    }

    pub fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.ids.get(text) {
            return symbol;
        }
        let text: Rc<str> = text.into();
        let symbol = self.entries.push((text.clone(), Keyword::from_text(&text)));
        self.ids.insert(text, symbol);
        symbol
    }

    pub fn keyword(&self, symbol: Symbol) -> Option<Keyword> {
        self.entries[symbol].1
    }
}

impl Index<Symbol> for Symbols {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.entries[symbol].0
    }
}

//! Reading what an `[[arg]]` table says of an image or a sampler.

use refkern_ir::{Addressing, Filter, ImageFormat, ImageKind, ImageLayout, Sampler};

use super::table::{Item, Table, hint};
use crate::{Buffer, Result};

/// The keys that make a buffer or an alias an image.
pub(super) const KEYS: [&str; 4] = ["image", "format", "size", "pitch_bytes"];

/// The image that the table describes, if any.
pub(super) fn layout(table: &Table<'_>) -> Result<Option<ImageLayout>> {
    let Some(kind) = table.get("image") else {
        return match KEYS.iter().find_map(|key| table.get(key)) {
            Some(stray) => Err(stray.error("needs `image`, as in `image = \"image2d\"`")),
            None => Ok(None),
        };
    };
    if let Some(inside) = table.get("inside") {
        return Err(inside.error("cannot go with `image`"));
    }
    let kind = kind.named(&ImageKind::ALL.map(|kind| (kind, kind.name())))?;
    let wrong = |item: &Item<'_>, why: String| item.error(format_args!("is wrong: {why}"));
    let (format_item, size_item) = (table.require("format")?, table.require("size")?);
    let format: ImageFormat =
        format_item.text()?.parse().map_err(|why| wrong(&format_item, why))?;
    // With the least size, only the format can be at fault.
    ImageLayout::new(kind, format, &[1; 3][..kind.axes()])
        .map_err(|why| wrong(&format_item, why))?;

    let axis = |item: Item<'_>| {
        let count = item.count()?;
        u32::try_from(count).map_err(|_| item.error(format_args!("holds {count}, past any limit")))
    };
    let size = size_item.list()?.map(axis).collect::<Result<Vec<_>>>()?;
    let mut layout = ImageLayout::new(kind, format, &size).map_err(|why| wrong(&size_item, why))?;
    if let Some(item) = table.get("pitch_bytes") {
        let given = item.list()?.map(|pitch| pitch.count()).collect::<Result<Vec<_>>>()?;
        let (count, wanted) = (given.len(), kind.axes() - 1);
        if count != wanted {
            return Err(item.error(format_args!(
                "takes a number for each axis after the first, so {wanted}, not {count}"
            )));
        }
        if let Some(&row) = given.first() {
            let slice = given.get(1).copied();
            layout.pitches = [row, slice.unwrap_or(row.saturating_mul(layout.size[1].into()))];
        }
        layout.check().map_err(|why| wrong(&item, why))?;
    }
    Ok(Some(layout))
}

/// Checks that the kernel's part of `buffer` holds all of its image, if it is one.
pub(super) fn check_room(table: &Table<'_>, buffer: &Buffer) -> Result<()> {
    let Some(layout) = buffer.image else { return Ok(()) };
    let has = match &buffer.bounds {
        Some(bounds) => buffer.bytes_in(bounds.end) - buffer.pointer_offset(),
        None => buffer.bytes_in(buffer.len - buffer.start),
    };
    match layout.bytes() {
        needs if needs <= has => Ok(()),
        needs => Err(table
            .require("size")?
            .error(format_args!("needs {needs} bytes, and the buffer has {has} for the image"))),
    }
}

pub(super) fn sampler(item: &Item<'_>) -> Result<Sampler> {
    const KEYS: [&str; 3] = ["normalized", "addressing", "filter"];
    let table =
        item.inner_table("a table, as in { addressing = \"clamp\", filter = \"linear\" }")?;
    table.allow_only(&KEYS, |key| format!("unknown key `{key}`; {}", hint(key, &KEYS)))?;
    let modes = Addressing::ALL.map(|mode| (mode, mode.name()));
    let filters = Filter::ALL.map(|filter| (filter, filter.name()));
    Ok(Sampler {
        normalized: table.optional("normalized", Item::switch)?.unwrap_or_default(),
        addressing: table.optional("addressing", |item| item.named(&modes))?.unwrap_or_default(),
        filter: table.optional("filter", |item| item.named(&filters))?.unwrap_or_default(),
    })
}

//! Keeps a Parquet file readable by programs older than the `parquet` crate.

use anyhow::{Result, ensure};

/// The footer's last field gives each column's sort order as a Thrift union of three bytes. These
/// are the first bytes for the order that the column's type defines, and for IEEE 754's.
const TYPE_ORDER: u8 = 0x1C;
const TOTAL_ORDER: u8 = 0x2C;
/// After them come the footer's stop byte, its length and `PAR1`.
const TRAILER: usize = 1 + 4 + 4;

/// The crate always declares the newer order for floats. Polars 1.20 then refuses the file, and
/// pyarrow ignores the bounds. Bounds written here hold under both orders, so the older one is
/// declared instead. `tail` ends where the file does.
pub fn declare_plain_column_orders(tail: &mut [u8], columns: usize) -> Result<()> {
    let start = tail.len().saturating_sub(TRAILER + 3 * columns);
    for order in tail[start..].as_chunks_mut::<3>().0.iter_mut().take(columns) {
        ensure!(
            matches!(order, [TYPE_ORDER | TOTAL_ORDER, 0, 0]),
            "the Parquet footer does not end with column orders"
        );
        order[0] = TYPE_ORDER;
    }
    Ok(())
}

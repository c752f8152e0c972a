use async_trait::async_trait;

use super::SledStore;
use super::table::{Table, owned};
use crate::store::{AuditStore, Block, StoreResult};

/// By shelf and id.
const BLOCKS: Table<Block> = Table::new("audit");

#[async_trait]
impl AuditStore for SledStore {
    async fn put_blocks(&self, blocks: Vec<Block>) -> StoreResult<()> {
        let key = |block: &Block| owned([block.head.shelf as u8], block.head.id);
        self.write_soon(|tx| blocks.iter().try_for_each(|block| tx.put(&BLOCKS, key(block), block))).map(drop)
    }
}

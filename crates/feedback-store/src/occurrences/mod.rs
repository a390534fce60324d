//! What each run saw.
//!
//! Nearly all of a large run repeats the one before. So occurrences are stored in blocks that never
//! change, and a run stores only spans of them.

pub(crate) mod entry;
mod pack;
mod spans;

use feedback_core::finding::Occurrence;
use feedback_core::{Digest, Time};
use foldhash::HashMap;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use self::entry::Entry;
pub use self::entry::OccurrenceState;
pub use self::pack::{Packed, Packing};
pub use self::spans::Spans;
use crate::codec::{entity, from_bytes, micros, parse, time};
use crate::{Error, Reader, Result, RunId, Tx};

/// How many blocks are held as rows at once.
const BLOCKS_IN_HAND: usize = 256;

entity!(spans_row = "run_spans" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub spans: Vec<u8>,
});

entity!(block = "occurrence_blocks" {
    #[sea_orm(primary_key, auto_increment = false)]
    pub digest: String,
    pub org_id: i64,
    pub reusable_until: i64,
    pub entries: Vec<u8>,
});

struct Block {
    reusable_until: Time,
    entries: Vec<Occurrence>,
}

/// The blocks that have been read so far.
#[derive(Default)]
pub struct Blocks(HashMap<Digest, Block>);

impl Blocks {
    pub(crate) fn add(&mut self, row: &block::Model) -> Result<()> {
        let stored: Vec<Entry<'_>> = from_bytes(&row.entries)?;
        let mut entries = Vec::with_capacity(stored.len());
        for entry in stored {
            entries.push(entry.read(entries.last())?);
        }
        self.0.insert(
            parse(&row.digest)?,
            Block { reusable_until: time(row.reusable_until), entries },
        );
        Ok(())
    }

    /// Forgets the blocks that `packed` does not refer to.
    pub(crate) fn keep_only(&mut self, packed: &Packed) -> Result<()> {
        let spans = Spans::from_bytes(&packed.spans.spans)?;
        let used = foldhash::HashSet::from_iter(spans.0.iter().map(|span| span.block));
        self.0.retain(|digest, _| used.contains(digest));
        Ok(())
    }

    fn unpack(&self, spans: &Spans) -> Option<Vec<Occurrence>> {
        let mut all = Vec::with_capacity(spans.count(|_| true));
        for span in &spans.0 {
            let entries = self.0.get(&span.block)?.entries.get(span.entries.clone())?;
            all.extend(entries.iter().map(|entry| {
                let line = entry.line.map(|line| (i64::from(line) + span.shift) as u32);
                span.state.applied_to(Occurrence { line, ..entry.clone() })
            }));
        }
        Some(all)
    }
}

impl Reader {
    /// What the run raised, in the order sent, and then what was absent.
    pub async fn spans(&self, run: RunId) -> Result<Spans> {
        let row = spans_row::Entity::find_by_id(run.0).one(&self.db()).await?;
        row.map_or(Ok(Spans::default()), |row| Spans::from_bytes(&row.spans))
    }

    /// Reads only the blocks that `blocks` lacks, and adds them to it.
    pub async fn unpack(&self, spans: &Spans, blocks: &mut Blocks) -> Result<Vec<Occurrence>> {
        let mut wanted = Vec::from_iter(spans.0.iter().map(|span| span.block));
        wanted.sort_unstable();
        wanted.dedup();
        wanted.retain(|digest| !blocks.0.contains_key(digest));
        for some in wanted.chunks(BLOCKS_IN_HAND) {
            let digests = Vec::from_iter(some.iter().map(Digest::to_string));
            for row in self.among(block::Entity::find(), block::Column::Digest, digests).await? {
                blocks.add(&row)?;
            }
        }
        blocks.unpack(spans).ok_or_else(|| Error::Corrupt("a run's block is missing".to_owned()))
    }

    /// Those of a run's occurrences whose state is `wanted`.
    pub async fn occurrences(
        &self,
        run: RunId,
        wanted: impl Fn(&OccurrenceState) -> bool,
    ) -> Result<Vec<Occurrence>> {
        let spans = self.spans(run).await?.filter(wanted);
        self.unpack(&spans, &mut Blocks::default()).await
    }

    /// The run's first occurrence that is `wanted`. The few that it introduced are searched first.
    pub async fn find_occurrence(
        &self,
        run: RunId,
        wanted: impl Fn(&Occurrence) -> bool,
    ) -> Result<Option<Occurrence>> {
        let (mut spans, mut blocks) = (self.spans(run).await?, Blocks::default());
        spans.sort_by_key(|state| !state.introduced);
        let (mut searched, total) = (0, spans.count(|_| true));
        while searched < total {
            let some = self.unpack(&spans.page(searched, searched.max(256)), &mut blocks).await?;
            searched += some.len();
            if let Some(found) = some.into_iter().find(&wanted) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

impl Tx {
    pub async fn save_occurrences(&self, packed: Packed) -> Result<()> {
        let mut blocks = packed.blocks.into_iter().peekable();
        while blocks.peek().is_some() {
            self.upsert(Vec::from_iter(blocks.by_ref().take(BLOCKS_IN_HAND))).await?;
        }
        self.upsert([packed.spans]).await
    }

    /// Deletes up to `limit` blocks that only runs from before `horizon` can refer to, and says how many.
    pub async fn purge_blocks(&self, horizon: Time, limit: u64) -> Result<u64> {
        let old = block::Entity::find()
            .filter(block::Column::OrgId.eq(self.org_id()))
            .filter(block::Column::ReusableUntil.lt(micros(horizon)));
        let old = old.select_only().column(block::Column::Digest).limit(limit);
        let old: Vec<String> = old.into_tuple().all(&self.db()).await?;
        self.delete_among(block::Entity::delete_many(), block::Column::Digest, old).await
    }
}

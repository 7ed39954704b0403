//! A value for each file that is derived from its text, is kept across restarts, and is never stale.
//!
//! A value holds while the watcher has reported no change to its file. Where nothing watches
//! promptly, after a restart and once a minute, the file's [`Stamp`] is compared instead.

use std::{
    collections::HashMap,
    fs, io,
    ops::Deref,
    path::PathBuf,
    sync::{Arc, OnceLock},
    thread,
    time::{Duration, Instant},
};

use deskgate_files::{Root, guard};
use deskgate_platform::{create_private_dir, give_way, lower_thread_priority};
use parking_lot::{Condvar, Mutex};
use rayon::prelude::*;
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{Entry, Kind, Reader, path_order, reader::Stamp, scan::split_name};

/// Files in a row are mostly in one folder, which a thread then opens once.
pub(crate) const BATCH: usize = 32;
/// The watcher hears of no write through a hard link that was made since a file was last read.
const TRUSTED_FOR: Duration = Duration::from_secs(60);

/// Cloning it has to be cheap.
pub trait Derived: Clone + Send + Sync + Serialize + DeserializeOwned + 'static {
    /// A larger file is given no text.
    const LARGEST: usize;

    /// Differs whenever what is stored would, so that another version's table counts as damaged.
    fn format() -> u64;

    fn is_for(path: &str) -> bool;
}

pub struct Table<T> {
    file: PathBuf,
    state: Mutex<State<T>>,
    is_filling: Mutex<bool>,
    filled: Condvar,
}

struct State<T> {
    /// `None` until the file has been read.
    rows: Option<Arc<Rows<T>>>,
    /// What was derived since, and is not yet checked against a listing.
    fresh: HashMap<Arc<str>, Row<T>>,
    unsaved: usize,
    /// When every stamp was last compared.
    checked_at: Instant,
}

/// One row for each entry of a listing.
pub struct Rows<T> {
    all: Vec<Row<T>>,
    pub wanted: usize,
    /// How many of those have no value yet.
    pub missing: usize,
    /// The hash of each row's last name with its position, sorted.
    by_name: OnceLock<Vec<(u32, u32)>>,
}

#[derive(Clone)]
pub struct Row<T> {
    pub path: Arc<str>,
    /// Whether it is a file that gets a value. A secret file never does.
    pub is_wanted: bool,
    pub value: Option<T>,
    /// That of its entry.
    version: u64,
    /// Whether the version alone vouches for the value.
    is_watched: bool,
    stamp: Option<Stamp>,
}

impl<T: Derived> Table<T> {
    pub fn new(file: PathBuf) -> Arc<Self> {
        let state = Mutex::new(State::with(None));
        Arc::new(Self { file, state, is_filling: Mutex::new(false), filled: Condvar::new() })
    }

    /// `entries` are all of the project's.
    pub fn rows(&self, root: &Root, entries: &[Entry]) -> Arc<Rows<T>> {
        let state = &mut *self.state.lock();
        let old = state
            .rows
            .take()
            .unwrap_or_else(|| Arc::new(Rows::new(self.load().unwrap_or_default())));
        let is_trusted = state.checked_at.elapsed() < TRUSTED_FOR;
        if !is_trusted {
            state.checked_at = Instant::now();
        }
        let is_same = |(row, entry): (&Row<T>, &Entry)| {
            is_trusted && row.is_watched && row.version == entry.version.number
        };
        if state.fresh.is_empty()
            && old.len() == entries.len()
            && old.iter().zip(entries).all(is_same)
        {
            return state.rows.insert(old).clone();
        }
        let (mut fresh, mut earlier) = (std::mem::take(&mut state.fresh), old.iter().peekable());
        let mut doubts = 0;
        let pair = |entry: &Entry| {
            let is_entrys =
                |row: &&Row<T>| row.version == entry.version.number || row.path == entry.path;
            while earlier
                .next_if(|row| !is_entrys(row) && path_order(&row.path, &entry.path).is_lt())
                .is_some()
            {}
            let known = earlier.next_if(is_entrys);
            let newer = (!fresh.is_empty()).then(|| fresh.remove(&entry.path)).flatten();
            let row = newer.or_else(|| known.cloned());
            doubts += usize::from(!row.as_ref().is_some_and(|row| is_same((row, entry))));
            row
        };
        let paired: Vec<_> = entries.iter().map(pair).collect();
        let check = |reader: &mut Reader<'_>, (row, entry): (Option<Row<T>>, &Entry)| match row {
            Some(row) if is_same((&row, entry)) => row,
            row => Row::checked(row, entry, reader),
        };
        let rows = if doubts < 8 * BATCH {
            let mut reader = Reader::new(root);
            paired.into_iter().zip(entries).map(|pair| check(&mut reader, pair)).collect()
        } else {
            paired
                .into_par_iter()
                .zip(entries)
                .with_min_len(BATCH)
                .map_init(|| Reader::new(root), check)
                .collect()
        };
        state.rows.insert(Arc::new(Rows::new(rows))).clone()
    }

    /// Makes a row's value from its text, which is empty for a binary file. `None` if it cannot be read.
    pub fn derive(
        &self,
        reader: &mut Reader<'_>,
        row: &Row<T>,
        make: impl FnOnce(Option<&str>) -> T,
    ) -> Option<T> {
        let (file, found) = reader.open(&row.path).ok()?;
        // Taken before the read, so that a change during it shows.
        let stamp = Stamp::of(&found);
        let text = if found.len() > T::LARGEST as u64 {
            None
        } else {
            Some(reader.read(file, &found).ok()?.unwrap_or_default())
        };
        let value = make(text.as_deref());
        let is_watched = row.is_watched && has_one_name(&found);
        let mut state = self.state.lock();
        state.fresh.insert(
            row.path.clone(),
            Row { value: Some(value.clone()), stamp, is_watched, ..row.clone() },
        );
        state.unsaved += 1;
        Some(value)
    }

    /// Derives the missing values at low priority, and saves them. It stops when the table is dropped.
    pub fn fill(
        self: &Arc<Self>,
        root: Root,
        rows: Arc<Rows<T>>,
        make: impl Fn(&str, Option<&str>) -> T + Send + Sync + 'static,
    ) {
        if std::mem::replace(&mut *self.is_filling.lock(), true) {
            return;
        }
        let table = Arc::downgrade(self);
        thread::spawn(move || {
            let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .start_handler(|_| lower_thread_priority());
            let missing: Vec<_> = rows.iter().filter(|row| row.is_missing()).collect();
            let fill_batch = |batch: &[&Row<T>]| {
                let (table, mut reader) = (table.upgrade()?, Reader::new(&root));
                batch.iter().for_each(|row| {
                    give_way();
                    _ = table.derive(&mut reader, row, |text| make(&row.path, text))
                });
                Some(())
            };
            // Threads that work far apart seldom wait for the same language to be set up.
            let batches = missing.par_chunks(BATCH).with_max_len(1);
            _ = pool.build().map(|pool| pool.install(|| batches.try_for_each(fill_batch)));
            if let Some(table) = table.upgrade() {
                _ = table.save().inspect_err(|error| {
                    deskgate_platform::warn!("An index could not be saved: {error}")
                });
                *table.is_filling.lock() = false;
                table.filled.notify_all();
                deskgate_platform::trim_heap();
            }
        });
    }

    pub fn is_filling(&self) -> bool {
        *self.is_filling.lock()
    }

    pub fn wait_until_filled(&self, patience: Duration) {
        self.filled.wait_while_for(&mut self.is_filling.lock(), |is_filling| *is_filling, patience);
    }

    pub fn clear(&self) {
        *self.state.lock() = State::with(Some(Arc::new(Rows::new(Vec::new()))));
        _ = fs::remove_file(&self.file);
    }

    /// It waits until a fiftieth of the values are new, since deriving fewer again costs less.
    fn save(&self) -> io::Result<()> {
        let mut state = self.state.lock();
        let Some(rows) = state.rows.clone().filter(|rows| state.unsaved * 50 > rows.wanted) else {
            return Ok(());
        };
        let fresh = state.fresh.clone();
        state.unsaved = 0;
        drop(state);
        let latest = rows.iter().map(|row| fresh.get(&row.path).unwrap_or(row));
        let stored: Vec<_> =
            latest.filter_map(|row| Some((&row.path, row.stamp?, row.value.as_ref()?))).collect();
        let mut bytes = postcard::to_vec(&stored).map_err(io::Error::other)?;
        bytes.extend(xxh3_64_with_seed(&bytes, T::format()).to_le_bytes());
        self.file.parent().map(create_private_dir).transpose()?;
        // A torn file fails its checksum, so it needs no flush and no rename.
        fs::write(&self.file, bytes)
    }

    fn load(&self) -> Option<Vec<Row<T>>> {
        let bytes = fs::read(&self.file).ok()?;
        let (body, sum) = bytes.split_last_chunk()?;
        let is_whole = xxh3_64_with_seed(body, T::format()) == u64::from_le_bytes(*sum);
        let stored: Vec<(Arc<str>, Stamp, T)> =
            is_whole.then(|| postcard::from_bytes(body).ok())??;
        let row = |(path, stamp, value)| Row {
            path,
            is_wanted: true,
            value: Some(value),
            version: 0,
            is_watched: false,
            stamp: Some(stamp),
        };
        Some(stored.into_iter().map(row).collect())
    }
}

impl<T> State<T> {
    fn with(rows: Option<Arc<Rows<T>>>) -> Self {
        Self { rows, fresh: HashMap::new(), unsaved: 0, checked_at: Instant::now() }
    }
}

impl<T: Derived> Row<T> {
    /// The row for an entry, with the earlier row's value if the file is as it was.
    fn checked(earlier: Option<Self>, entry: &Entry, reader: &mut Reader<'_>) -> Self {
        let is_wanted =
            entry.kind == Kind::File && T::is_for(&entry.path) && !guard::is_secret(&entry.path);
        let (path, version) = (entry.path.clone(), entry.version);
        let mut row = Self {
            path,
            is_wanted,
            value: None,
            version: version.number,
            is_watched: version.is_prompt || !is_wanted,
            stamp: None,
        };
        // Windows keeps no time that a program cannot set back, so the watcher's word counts too.
        let is_reported =
            |earlier: &Self| cfg!(windows) && version.is_news && earlier.version != version.number;
        if let Some(Self { value: Some(value), stamp: Some(stamp), .. }) =
            earlier.filter(|earlier| is_wanted && !is_reported(earlier))
            && let Some(found) =
                reader.metadata(&row.path).filter(|found| Stamp::of(found) == Some(stamp))
        {
            (row.value, row.stamp) = (Some(value), Some(stamp));
            row.is_watched &= has_one_name(&found);
        }
        row
    }
}

impl<T> Row<T> {
    /// Differs once the file may have changed.
    pub fn version(&self) -> (u64, Option<Stamp>) {
        (self.version, self.stamp.filter(|_| !self.is_watched))
    }

    pub fn is_missing(&self) -> bool {
        self.is_wanted && self.value.is_none()
    }
}

impl<T> Rows<T> {
    fn new(all: Vec<Row<T>>) -> Self {
        let wanted = all.iter().filter(|row| row.is_wanted).count();
        let missing = all.iter().filter(|row| row.is_missing()).count();
        Self { all, wanted, missing, by_name: OnceLock::new() }
    }

    /// The positions of the paths that end in these whole names, in order.
    pub fn ending_in<'r>(&'r self, names: &'r str) -> impl Iterator<Item = usize> + 'r {
        let hash = |path: &str| xxh3_64(split_name(path).1.as_bytes()) as u32;
        let by_name = self.by_name.get_or_init(|| {
            let mut all: Vec<_> = self.all.iter().map(|row| hash(&row.path)).zip(0..).collect();
            all.sort_unstable();
            all
        });
        let wanted = hash(names);
        let first = by_name.partition_point(|(hash, _)| *hash < wanted);
        let alike = by_name[first..].iter().take_while(move |(hash, _)| *hash == wanted);
        alike.map(|(_, position)| *position as usize).filter(move |position| {
            let above = self.all[*position].path.strip_suffix(names);
            above.is_some_and(|above| above.is_empty() || above.ends_with('/'))
        })
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.all.binary_search_by(|row| path_order(&row.path, path)).ok()
    }
}

impl<T> Deref for Rows<T> {
    type Target = [Row<T>];

    fn deref(&self) -> &[Row<T>] {
        &self.all
    }
}

/// A write through another hard link is reported to another folder. Only Linux relies on reports.
fn has_one_name(found: &cap_std::fs::Metadata) -> bool {
    cfg!(target_os = "linux") && cap_fs_ext::MetadataExt::nlink(found) == 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Contents, FileList, walk};

    impl Derived for String {
        const LARGEST: usize = 100;

        fn format() -> u64 {
            1
        }

        fn is_for(_: &str) -> bool {
            true
        }
    }

    #[test]
    fn paths_are_found_by_their_last_whole_names() {
        let row = |path: &str| Row::<String> {
            path: path.into(),
            is_wanted: true,
            value: None,
            version: 0,
            is_watched: true,
            stamp: None,
        };
        let rows =
            Rows::new(["a/io.h", "b/asm/io.h", "b/wasm/io.h", "bio.h", "io.h"].map(row).into());
        let found = |names| rows.ending_in(names).collect::<Vec<_>>();
        assert_eq!(found("io.h"), [0, 1, 2, 4]);
        assert_eq!(found("asm/io.h"), [1]);
        assert!(found("o.h").is_empty());
    }

    #[test]
    fn values_outlive_a_restart_but_no_change_or_damage() {
        let (temp, data) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (root, file) =
            (|| Root::open(temp.path(), data.path()).unwrap(), data.path().join("table"));
        let write = |name: &str, text: &str| fs::write(temp.path().join(name), text).unwrap();
        [".env", "a", "b", "c", "d"].iter().for_each(|name| write(name, name));
        fs::hard_link(temp.path().join("c"), data.path().join("c")).unwrap();
        // Only files that have settled are stored.
        thread::sleep(Duration::from_millis(2100));
        let values = |table: &Table<String>, entries: &[Entry]| {
            let rows = table.rows(&root(), entries);
            rows.iter().map(|row| row.value.as_deref().unwrap_or("-")).collect::<String>()
        };
        let (table, mut list) = (Table::new(file.clone()), FileList::new(Contents::Project));
        let rows = table.rows(&root(), &list.listing(&root(), ""));
        table.fill(root(), rows, |_, text| text.unwrap().to_owned());
        table.wait_until_filled(Duration::from_secs(600));
        assert_eq!(values(&table, &list.listing(&root(), "")), "-abcd");
        fs::write(data.path().join("c"), "C").unwrap();
        assert_eq!(values(&table, &list.listing(&root(), "")), "-ab-d");
        fs::hard_link(temp.path().join("d"), data.path().join("d")).unwrap();
        fs::write(data.path().join("d"), "D").unwrap();
        table.state.lock().checked_at -= TRUSTED_FOR;
        assert_eq!(values(&table, &list.listing(&root(), "")), "-ab--");

        write("a", "A");
        assert_eq!(values(&table, &list.listing(&root(), "")), "--b--");
        let unwatched = walk(&root(), "", None);
        assert_eq!(values(&Table::new(file.clone()), &unwatched), "--b--");
        let damaged: Vec<_> = fs::read(&file)
            .unwrap()
            .iter()
            .map(|byte| if *byte == b'b' { b'x' } else { *byte })
            .collect();
        fs::write(&file, damaged).unwrap();
        assert_eq!(values(&Table::new(file), &unwatched), "-----");
    }
}

-- Kernels' figures. Each level is stored once, by a digest of its content, and goes with its last user.

-- The names or the figures of one source's kernels, as proto/kernels.hpp has them.
CREATE TABLE kernel_texts (
  id      INTEGER PRIMARY KEY,
  digest  TEXT NOT NULL UNIQUE,
  content TEXT NOT NULL
) STRICT;

-- All the kernels of a cell.
CREATE TABLE kernel_sets (
  id     INTEGER PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE kernel_files (
  set_id     INTEGER NOT NULL REFERENCES kernel_sets ON DELETE CASCADE,
  file       TEXT NOT NULL,
  names_id   INTEGER NOT NULL,
  figures_id INTEGER NOT NULL,
  PRIMARY KEY (set_id, file)
) STRICT, WITHOUT ROWID;
CREATE INDEX kernel_files_of_names ON kernel_files (names_id);
CREATE INDEX kernel_files_of_figures ON kernel_files (figures_id);

CREATE TABLE build_kernels (
  build_id INTEGER PRIMARY KEY REFERENCES builds ON DELETE CASCADE,
  set_id   INTEGER NOT NULL,
  totals   TEXT NOT NULL,
  listing  TEXT  -- one kernel's code, in a run that was made for it
) STRICT;
CREATE INDEX builds_of_kernel_set ON build_kernels (set_id);

CREATE TRIGGER drop_unused_kernel_set AFTER DELETE ON build_kernels BEGIN
  DELETE FROM kernel_sets WHERE id = old.set_id AND NOT EXISTS (SELECT 1 FROM build_kernels WHERE set_id = old.set_id);
END;

CREATE TRIGGER drop_unused_kernel_texts AFTER DELETE ON kernel_files BEGIN
  DELETE FROM kernel_texts WHERE id IN (old.names_id, old.figures_id)
    AND NOT EXISTS (SELECT 1 FROM kernel_files WHERE names_id = kernel_texts.id)
    AND NOT EXISTS (SELECT 1 FROM kernel_files WHERE figures_id = kernel_texts.id);
END;

ALTER TABLE builds ADD COLUMN cuda_compiler TEXT NOT NULL DEFAULT 'nvcc';
ALTER TABLE jobs ADD COLUMN cuda_compiler TEXT NOT NULL DEFAULT 'nvcc';

-- A demand's key gets the column too, and SQLite can't change a table's constraint.
CREATE TABLE old_demands AS SELECT * FROM demands;
DROP TABLE demands;
CREATE TABLE demands (
  id            INTEGER PRIMARY KEY,
  platform      TEXT NOT NULL,
  toolkit       TEXT NOT NULL,
  host_compiler TEXT NOT NULL,
  cuda_compiler TEXT NOT NULL,
  scheduled     INTEGER NOT NULL,
  jobs          INTEGER NOT NULL DEFAULT 0,  -- those with queued builds
  UNIQUE (platform, toolkit, host_compiler, cuda_compiler, scheduled)
) STRICT;
INSERT INTO demands SELECT id, platform, toolkit, host_compiler, 'nvcc', scheduled, jobs FROM old_demands;
DROP TABLE old_demands;

DROP TRIGGER place_new_job;
CREATE TRIGGER place_new_job AFTER INSERT ON jobs BEGIN
  INSERT INTO demands (platform, toolkit, host_compiler, cuda_compiler, scheduled)
    SELECT new.platform, new.toolkit, new.host_compiler, new.cuda_compiler, scheduled FROM runs WHERE id = new.run_id
    ON CONFLICT DO NOTHING;
  UPDATE jobs SET (project_id, demand_id) = (
      SELECT r.project_id, d.id FROM runs r CROSS JOIN demands d WHERE r.id = new.run_id
        AND (d.platform, d.toolkit, d.host_compiler, d.cuda_compiler, d.scheduled)
          = (new.platform, new.toolkit, new.host_compiler, new.cuda_compiler, r.scheduled))
    WHERE id = new.id;
END;

DROP TRIGGER move_rescheduled_jobs;
CREATE TRIGGER move_rescheduled_jobs AFTER UPDATE OF scheduled ON runs WHEN new.scheduled != old.scheduled BEGIN
  INSERT INTO demands (platform, toolkit, host_compiler, cuda_compiler, scheduled)
    SELECT platform, toolkit, host_compiler, cuda_compiler, new.scheduled FROM jobs WHERE run_id = new.id
    ON CONFLICT DO NOTHING;
  UPDATE jobs SET demand_id = (
      SELECT d.id FROM demands d WHERE (d.platform, d.toolkit, d.host_compiler, d.cuda_compiler, d.scheduled)
        = (jobs.platform, jobs.toolkit, jobs.host_compiler, jobs.cuda_compiler, new.scheduled))
    WHERE run_id = new.id;
END;

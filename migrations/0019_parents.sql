-- The only parent of the run's commit, where it is known. History offers to bisect unless that commit passed.
ALTER TABLE runs ADD COLUMN parent TEXT;

// Marks as failed the runs of a target that still say "running". Only the lock's holder may ask for all of them.
// Parameters: target, id (or null for all), reason
MATCH (r:KithRun {target: $target, status: 'running'})
WHERE $id IS NULL OR r.id = $id
SET r.status = 'failed', r.reason = $reason

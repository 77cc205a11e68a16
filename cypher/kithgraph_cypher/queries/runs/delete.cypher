// Deletes some of a target's runs.
// Parameters: target, spare (ids), limit. Columns: deleted
MATCH (r:KithRun {target: $target})
WHERE NOT r.id IN $spare
WITH r LIMIT $limit
DETACH DELETE r
RETURN count(*) AS deleted

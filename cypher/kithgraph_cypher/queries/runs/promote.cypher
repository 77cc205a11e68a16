// Makes a run the current one for its people, and drops old runs that trained nothing.
// Parameters: target, labels, id, before (a turn)
MATCH (r:KithRun {target: $target})
WHERE any(label IN r.labels WHERE label IN $labels)
FOREACH (_ IN CASE WHEN r.current OR r.id = $id THEN [1] END | SET r.current = (r.id = $id))
WITH r WHERE r.kind <> 'train' AND r.turn < $before
DETACH DELETE r

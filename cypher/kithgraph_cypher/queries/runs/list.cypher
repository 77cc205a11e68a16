// Runs, the newest first. `abandoned` is true for one that says "running" but no longer holds the lock.
// What is wanted comes as one map, since Neo4j plans a query anew for each mix of null and other parameters.
// Parameters: limit, wanted: target, labels, kind, status (each null for any), current (true for those only)
// Columns: record (JSON), status, reason, abandoned
MATCH (r:KithRun)
WHERE ($wanted.target IS NULL OR r.target = $wanted.target) AND ($wanted.kind IS NULL OR r.kind = $wanted.kind)
  AND ($wanted.status IS NULL OR r.status = $wanted.status) AND (r.current OR NOT $wanted.current)
  AND ($wanted.labels IS NULL OR any(label IN r.labels WHERE label IN $wanted.labels))
WITH r ORDER BY CASE WHEN $wanted.target IS NULL THEN r.started END DESC, r.turn DESC, r.started DESC LIMIT $limit
RETURN r.record AS record, r.status AS status, r.reason AS reason,
  r.status = 'running' AND NOT EXISTS {
    MATCH (t:KithTarget {name: r.target, holder: r.holder}) WHERE t.expires >= datetime.realtime()
  } AS abandoned

// Runs, the newest first. `abandoned` is true for one that says "running" but no longer holds the lock.
// Parameters: target, labels, kind, status (each null for any), current (true for those only), limit
// Columns: record (JSON), status, reason, abandoned
MATCH (r:KithRun)
WHERE ($target IS NULL OR r.target = $target) AND ($kind IS NULL OR r.kind = $kind) AND (r.current OR NOT $current)
  AND ($status IS NULL OR r.status = $status) AND ($labels IS NULL OR any(label IN r.labels WHERE label IN $labels))
WITH r ORDER BY CASE WHEN $target IS NULL THEN r.started END DESC, r.turn DESC, r.started DESC LIMIT $limit
RETURN r.record AS record, r.status AS status, r.reason AS reason,
  r.status = 'running' AND NOT EXISTS {
    MATCH (t:KithTarget {name: r.target, holder: r.holder}) WHERE t.expires >= datetime.realtime()
  } AS abandoned

// A target's runs, the newest first. One that says "running" but no longer holds the lock was killed.
// The map turns the target's quoted name into text.
// Parameters: none. Columns: run, labels, kind, status, reason, current, metric, score, people, ties, written, in_all
MATCH (r:KithRun)
WHERE r.target IN keys({`<target>`: true})
WITH collect(r) AS found
UNWIND found AS r
WITH found, r, r.status = 'running' AND NOT EXISTS {
  MATCH (t:KithTarget {name: r.target, holder: r.holder}) WHERE t.expires >= datetime.realtime()
} AS killed
RETURN r.id AS run, r.labels AS labels, r.kind AS kind, CASE WHEN killed THEN 'failed' ELSE r.status END AS status,
  CASE WHEN killed THEN 'It stopped without finishing.' ELSE r.reason END AS reason, r.current AS current,
  r.metric AS metric, round(r.score, 3) AS score, r.people AS people, r.ties AS ties, r.written AS written,
  size(found) AS in_all
ORDER BY r.started DESC LIMIT 100

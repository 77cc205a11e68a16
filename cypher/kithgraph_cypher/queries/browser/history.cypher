// A target's runs, the newest first. One that says "running" but no longer holds the lock was killed.
// The map turns the target's quoted name into text.
// Parameters: none. Columns: run, kind, status, current, score, people, written, labels, in_all, reason
MATCH (r:KithRun)
WHERE r.target IN keys({`<target>`: true})
WITH collect(r) AS found
UNWIND found AS r
WITH found, r, properties(r) AS it, r.status = 'running' AND NOT EXISTS {
  MATCH (t:KithTarget {name: r.target, holder: r.holder}) WHERE t.expires >= datetime.realtime()
} AS killed
RETURN r.id AS run, r.kind AS kind, CASE WHEN killed THEN 'failed' ELSE r.status END AS status, r.current AS current,
  coalesce(
    'off by ' + CASE WHEN it.mae < 100 THEN it.mae ELSE toInteger(it.mae) END + ' on average',
    'right for ' + toInteger(round(100 * it.top_tenth)) + '% of its likeliest tenth',
    'right for ' + toInteger(round(100 * it.accuracy)) + '%',
    'finds ' + toInteger(round(100 * it.recall_at_10)) + '% of the hidden ties',
    round(r.score, 2) + ' of a perfect 1', ''
  ) AS score,
  r.people AS people, r.written AS written, r.labels AS labels, size(found) AS in_all,
  CASE WHEN killed THEN 'It stopped without finishing.' ELSE r.reason END AS reason
ORDER BY r.started DESC LIMIT 100

// A target's runs, the newest first. The map turns the target's quoted name into text.
// Parameters: none. Columns: run, labels, kind, status, current, metric, score, people, ties, written
MATCH (r:KithRun)
WHERE r.target IN keys({`<target>`: true})
RETURN r.id AS run, r.labels AS labels, r.kind AS kind, r.status AS status, r.current AS current,
  r.metric AS metric, round(r.score, 3) AS score, r.people AS people, r.ties AS ties, r.written AS written
ORDER BY r.started DESC LIMIT 100

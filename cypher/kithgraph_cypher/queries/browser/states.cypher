// One person's history: what changed on each day, and each tie that began.
// With no key given, it is the one with the most states.
// Parameters: none. Columns: history_of, day, change, value
WITH null AS chosen // Put someone's key or name in place of null, in quotes.
MATCH (p:`<labels>`)
WITH chosen, p, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS who
WHERE chosen IS NULL OR toString(chosen) IN [toString(p.`<key>`), who]
WITH p, who ORDER BY COUNT { (p)-[:HAD_STATE]->() } DESC, p.`<key>` LIMIT 1
CALL (p) {
  MATCH (p)-[r:HAD_STATE]->(s)
  UNWIND keys(s) AS name
  RETURN r.since AS day, name AS change, s[name] AS value
  UNION ALL
  MATCH (p)-[r:!HAD_STATE]->(other) WHERE r.since IS NOT NULL OR r.until IS NOT NULL
  RETURN r.since AS day, replace(type(r), 'FORMERLY_', '') AS change,
    coalesce(other.`<name>` + coalesce(' ' + other[head(`<surname>`)], ''), other.name, other.`<key>`) AS value
}
RETURN coalesce(who, p.`<key>`) AS history_of, day, change, value
ORDER BY day IS NOT NULL, day, change

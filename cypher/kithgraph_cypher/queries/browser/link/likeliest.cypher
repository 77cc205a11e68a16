// The likeliest missing ties of all.
// Parameters: none. Columns: key, name, suggested, probability, in_all
MATCH (p:`<labels>`)
UNWIND range(0, size(p.`<value>`) - 1) AS i
WITH collect([p, i]) AS found
UNWIND found AS row
WITH found, row[0] AS p, row[1] AS i
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  p.`<value>`[i] AS suggested, round(p.`<probabilities>`[i], 3) AS probability,
  size(found) AS in_all
ORDER BY probability DESC, key LIMIT 100

// The likeliest items that known lists lack.
// Parameters: none. Columns: key, name, item, probability, in_all
MATCH (p:`<labels>`)
WHERE p.`<new>` <> []
UNWIND range(0, size(p.`<value>`) - 1) AS i
WITH p, p.`<value>`[i] AS item, p.`<probabilities>`[i] AS chance
WHERE item IN p.`<new>`
WITH collect([p, item, chance]) AS found
UNWIND found AS row
WITH found, row[0] AS p, row[1] AS item, row[2] AS chance
RETURN p.`<key>` AS key, p.`<name>` + coalesce(' ' + p[head(`<surname>`)], '') AS name,
  item, round(chance, 3) AS probability,
  size(found) AS in_all
ORDER BY probability DESC, key LIMIT 100

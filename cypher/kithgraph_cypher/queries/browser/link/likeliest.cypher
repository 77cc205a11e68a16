// The likeliest missing ties of all.
// Parameters: none. Columns: key, name, suggested, probability
MATCH (p:`<labels>`)
UNWIND range(0, size(p.`<value>`) - 1) AS i
RETURN p.`<key>` AS key, p.name AS name, p.`<value>`[i] AS suggested, round(p.`<probabilities>`[i], 3) AS probability
ORDER BY probability DESC, key LIMIT 100

// The likeliest items that known lists lack.
// Parameters: none. Columns: key, name, item, probability
MATCH (p:`<labels>`)
WHERE p.`<new>` <> []
UNWIND range(0, size(p.`<value>`) - 1) AS i
WITH p, p.`<value>`[i] AS item, p.`<probabilities>`[i] AS chance
WHERE item IN p.`<new>`
RETURN p.`<key>` AS key, p.name AS name, item, round(chance, 3) AS probability
ORDER BY probability DESC, key LIMIT 100

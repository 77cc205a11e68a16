// The properties of a label's nodes, and the mean length of their texts. It looks at `share` of them, scattered by id.
// Parameters: share. Columns: name, length
MATCH (n:`<label>`)
WHERE id(n) % 10007 * 6181 % 10007 < 10007 * $share
UNWIND keys(n) AS name
WITH name, n[name] AS value
RETURN name, avg(CASE WHEN value IS :: STRING THEN size(value) ELSE 0 END) AS length

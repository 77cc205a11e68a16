// The people of one label who have one of some keys, and some of their properties. Without an index it is one scan.
// Parameters: keys, unless (labels), names. Columns: id, key, values
MATCH (p:`<label>`)
WHERE p.`<key>` IN $keys AND none(label IN $unless WHERE label IN labels(p))
RETURN id(p) AS id, p.`<key>` AS key, [name IN $names | p[name]] AS values

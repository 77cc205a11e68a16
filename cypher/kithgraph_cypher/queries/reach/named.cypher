// Up to two nodes of a label that have a text in one of some properties, whatever its case.
// Parameters: names, text (in lower case). Columns: id
MATCH (n:`<label>`)
WHERE any(name IN $names WHERE toLower(trim(toStringOrNull(n[name]))) = $text)
RETURN id(n) AS id LIMIT 2
